"""The full-ranking protocol: rank every entity, leaving out the other true answers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from pyg_dapath.evaluation.metrics import Metrics, Standing, refuse_nan
from pyg_dapath.graph import Index, KnowledgeGraph, build_index
from pyg_dapath.parallel import kernel, parallel_map, slices
from pyg_dapath.paths.lookup import edge_range, oriented, split_by

Side = Literal["head", "tail", "both"]
#: Given a step and ``[n]`` entities to start from, the ``[n, entities]`` scores of their answers.
ScoreAll = Callable[[int, np.ndarray], np.ndarray]

_SCORES_AT_ONCE = 2**21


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
    score_all: ScoreAll, graph: KnowledgeGraph, test: np.ndarray, known: np.ndarray, side: Side = "both"
) -> Evaluation:
    """Rank ``[n, 3]`` test ids. The graph's facts, the ``known`` ones and the test's are filtered out."""
    if side not in ("head", "tail", "both"):
        raise ValueError(f"side must be 'head', 'tail' or 'both', not {side!r}.")
    if not len(test):
        raise ValueError("There are no test facts.")
    true = build_index(np.concatenate([graph.facts, known, test]), graph.num_entities, graph.num_relations)
    directions = {"tail": [0], "head": [1], "both": [0, 1]}[side]
    steps, pairs = [], []
    for relation, facts in split_by(test[:, 1], test).items():
        for step in (2 * relation + direction for direction in directions):
            steps.append(step)
            pairs.append(np.unique(oriented(facts, step), axis=0))

    def place(task: tuple[int, np.ndarray]) -> Standing:
        step, part = task
        heads, row = np.unique(part[:, 0], return_inverse=True)
        return stand_among_all(score_all(step, heads), row, true, step, part)

    size = max(_SCORES_AT_ONCE // graph.num_entities, 1)
    tasks = [
        (step, both[rows])
        for step, both in zip(steps, pairs, strict=True)
        for rows in slices(len(both), size)
    ]
    standing = Standing(*map(np.concatenate, zip(*parallel_map(place, tasks), strict=True)))
    step_of = standing.group // graph.num_entities
    tail, head = (Metrics.of(standing.take(step_of % 2 == i)) if i in directions else None for i in (0, 1))
    by_relation = split_by(step_of // 2, np.arange(len(step_of)))
    table = {graph.relations[r]: vars(Metrics.of(standing.take(rows))) for r, rows in by_relation.items()}
    per_relation = pd.DataFrame.from_dict(table, orient="index").rename_axis("relation")
    return Evaluation(**vars(Metrics.of(standing)), head=head, tail=tail, per_relation=per_relation)


def stand_among_all(
    scores: np.ndarray, row: np.ndarray, true: Index, step: int, pairs: np.ndarray
) -> Standing:
    """Place each (head, answer) pair in its ``row`` of dense scores. ``true`` indexes the pairs too."""
    refuse_nan(scores)
    heads, answers = np.ascontiguousarray(pairs.T)
    above, tied = _count_wrong(scores, row, true, step, heads, answers)
    return Standing(step * true.num_entities + heads, scores[row, answers], above, tied)


@kernel
def _count_wrong(
    scores: np.ndarray, row: np.ndarray, true: Index, step: int, heads: np.ndarray, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    above, tied = np.empty(len(row), np.int64), np.empty(len(row), np.int64)
    for i in range(len(row)):
        line = scores[row[i]]
        own, higher, same = line[answers[i]], 0, 0
        for entity in range(len(line)):
            higher += line[entity] > own
            same += line[entity] == own
        start, stop = edge_range(true, heads[i], step)
        for edge in range(start, stop):
            higher -= line[true.target[edge]] > own
            same -= line[true.target[edge]] == own
        above[i], tied[i] = higher, same
    return above, tied
