"""The full-ranking protocol: rank every entity, leaving out the other true answers."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from pyg_dapath.arrays import join, split_by, take
from pyg_dapath.evaluation.metrics import Metrics
from pyg_dapath.graph import Index, KnowledgeGraph, build_index
from pyg_dapath.graph.directions import edge_type_of, is_inverse, oriented, relation_of
from pyg_dapath.kernels.rank import Scorer, Standing, by_heads, stand_by_heads
from pyg_dapath.parallel import Spread, spread_locally

Side = Literal["head", "tail", "both"]

_HEADS_A_TASK = 512


@dataclass(frozen=True)
class Evaluation(Metrics):
    """Filtered metrics over the sides that were ranked, then for each side and each relation."""

    head: Metrics | None = field(repr=False)
    tail: Metrics | None = field(repr=False)
    per_relation: pd.DataFrame = field(repr=False, compare=False)

    def to_pandas(self) -> pd.DataFrame:
        """A row for each side that was ranked, and one for both."""
        rows = {"head": self.head, "tail": self.tail, "both": self if self.head and self.tail else None}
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
    side: Side = "both",
    spread: Spread = spread_locally,
) -> Evaluation:
    """Rank ``[n, 3]`` test ids. The graph's facts, the ``known`` ones and the test's are filtered out."""
    if side not in ("head", "tail", "both"):
        raise ValueError(f"side must be 'head', 'tail' or 'both', not {side!r}.")
    if not len(test):
        raise ValueError("There are no test facts.")
    facts = np.concatenate([graph.facts[np.isin(graph.facts[:, 1], test[:, 1])], known, test])
    true = build_index(facts, graph.num_entities, graph.num_relations)
    sides = ("tail", "head") if side == "both" else (side,)
    tasks = [
        [(edge_type, part) for part in by_heads(np.unique(oriented(facts, edge_type), axis=0), _HEADS_A_TASK)]
        for relation, facts in split_by(test[:, 1], test).items()
        for edge_type in (edge_type_of(relation, end == "head") for end in sides)
    ]
    # The largest first, so that no core is left with a long one at the end.
    ordered = [task for parts in sorted(tasks, key=lambda parts: -len(parts[0][1])) for task in parts]
    standing = join(spread(_place, (scorer, true), ordered))
    type_of = standing.group // graph.num_entities
    tail, head = (
        Metrics.of(take(standing, is_inverse(type_of) == (end == "head"))) if end in sides else None
        for end in ("tail", "head")
    )
    by_relation = split_by(relation_of(type_of)).items()
    table = {graph.relations[r]: vars(Metrics.of(take(standing, rows))) for r, rows in by_relation}
    per_relation = pd.DataFrame.from_dict(table, orient="index").rename_axis("relation")
    return Evaluation(**vars(Metrics.of(standing)), head=head, tail=tail, per_relation=per_relation)


def _place(shared: tuple[Scorer, Index], task: tuple[int, np.ndarray]) -> Standing:
    return stand_by_heads(*shared, *task)
