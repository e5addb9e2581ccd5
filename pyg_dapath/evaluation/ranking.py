"""The full-ranking protocol: rank every entity, leaving out the other true answers."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.arrays import join, split_by, take
from pyg_dapath.evaluation.metrics import Metrics
from pyg_dapath.graph import Index, KnowledgeGraph, build_index
from pyg_dapath.graph.directions import as_edges, as_facts, is_inverse, relation_of
from pyg_dapath.kernels.rank import Scorer, Scores, Standing, by_heads, stand_by_heads
from pyg_dapath.parallel import Spread, spread_locally
from pyg_dapath.rules.equivalence import Overlaps

Sides = Literal["head", "tail", "both"]

_HEADS_A_TASK = 1024


@dataclass(frozen=True)
class Evaluation(Metrics):
    """Filtered metrics over the sides that were ranked, then for each side and each relation."""

    head: Metrics | None = field(repr=False)
    tail: Metrics | None = field(repr=False)
    per_relation: pd.DataFrame = field(repr=False, compare=False)
    #: How many test facts the graph holds in mirrored form, which makes them easy.
    mirrored: int = 0
    #: The metrics over the other test facts, if there are any.
    without_mirrored: Metrics | None = field(default=None, repr=False)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each side that was ranked, one for both, and one without any mirrored facts."""
        rows = {"head": self.head, "tail": self.tail, "both": self if self.head and self.tail else None}
        if self.mirrored:
            rows["not mirrored"] = self.without_mirrored
        table = pd.DataFrame.from_dict({side: vars(row) for side, row in rows.items() if row}, orient="index")
        return table[list(Metrics.__annotations__)].rename_axis("side")

    def __str__(self) -> str:
        return self.to_pandas().to_string(float_format="{:.3f}".format)

    def _repr_html_(self) -> str:
        return self.to_pandas().to_html(float_format="{:.3f}".format)


def evaluate_ranking(
    scorer: Scorer,
    graph: KnowledgeGraph,
    test: np.ndarray,
    known: np.ndarray,
    side: Sides = "both",
    spread: Spread = spread_locally,
    among: np.ndarray | None = None,
) -> Evaluation:
    """Rank ``[n, 3]`` test ids. The graph's facts, the ``known`` ones and the test's are filtered out.

    ``among`` marks the only entities to rank. A question whose answer is not one of them is left out.
    """
    if side not in ("head", "tail", "both"):
        raise ValueError(f"side must be 'head', 'tail' or 'both', not {side!r}.")
    if not len(test):
        raise ValueError("There are no test facts.")
    facts = np.concatenate(
        [graph.facts[np.isin(graph.facts[:, 1], test[:, 1])], graph.rejected_facts, known, test]
    )
    true = build_index(facts, graph.num_entities, graph.num_relations)
    sides = ("tail", "head") if side == "both" else (side,)
    edges = np.unique(np.concatenate([as_edges(test, end == "head") for end in sides])[:, [1, 0, 2]], axis=0)[
        :, [1, 0, 2]
    ]
    if among is not None:
        scorer, edges = _Among(scorer, among), edges[among[edges[:, 2]]]
        if not len(edges):
            raise ValueError("No test fact has an answer of these types.")
    # The largest first, so that no core is left with a long one at the end.
    by_type = sorted(split_by(edges[:, 1], edges).values(), key=lambda own: -len(own))
    tasks = [(int(own[0, 1]), part) for own in by_type for part in by_heads(own[:, ::2], _HEADS_A_TASK)]
    standing, edges = join(spread(_place, (scorer, true), tasks)), np.concatenate(by_type)
    is_mirrored = Overlaps.of(graph.index).is_mirrored(graph.index, edges)

    def metrics(rows: np.ndarray) -> Metrics | None:
        return Metrics.of(take(standing, rows)) if rows.any() else None

    by_relation = split_by(relation_of(edges[:, 1])).items()
    table = {graph.relations[r]: vars(Metrics.of(take(standing, rows))) for r, rows in by_relation}
    per_relation = pd.DataFrame.from_dict(table, orient="index").rename_axis("relation")
    return Evaluation(
        **vars(Metrics.of(standing)),
        head=metrics(is_inverse(edges[:, 1])),
        tail=metrics(~is_inverse(edges[:, 1])),
        per_relation=per_relation,
        mirrored=len(np.unique(as_facts(*edges[is_mirrored].T), axis=0)),
        without_mirrored=metrics(~is_mirrored),
    )


class _Among(NamedTuple):
    scorer: Scorer
    wanted: np.ndarray

    def batch_size(self, edge_type: int) -> int:
        return self.scorer.batch_size(edge_type)

    def scores(self, edge_type: int, heads: np.ndarray, question: np.ndarray, answer: np.ndarray) -> Scores:
        row_ptr, entity, score, rest = self.scorer.scores(edge_type, heads, question, answer)
        wanted = np.pad(self.wanted, (0, len(rest) - len(self.wanted)))
        return Scores(
            row_ptr, entity, np.where(wanted[entity], score, -np.inf), np.where(wanted, rest, -np.inf)
        )


def _place(shared: tuple[Scorer, Index], task: tuple[int, np.ndarray]) -> Standing:
    return stand_by_heads(*shared, *task)
