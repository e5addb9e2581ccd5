"""The full-ranking protocol: rank every entity, leaving out the other true answers."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Protocol

import numpy as np
import pandas as pd

from pyg_dapath.evaluation.metrics import Metrics, Standing, refuse_nan
from pyg_dapath.graph import Index, KnowledgeGraph, build_index
from pyg_dapath.parallel import Spread, kernel, slices, spread_locally, subroutine
from pyg_dapath.paths.lookup import edge_range, oriented, position, split_by

Side = Literal["head", "tail", "both"]

_HEADS_A_TASK = 512


class Scores(NamedTuple):
    """Each question's scores of some entities. All the others score the same for every question."""

    row_ptr: np.ndarray  # [questions + 1]
    entity: np.ndarray  # [rows]
    score: np.ndarray  # [rows]
    rest: np.ndarray  # [entities]

    @classmethod
    def dense(cls, table: np.ndarray) -> "Scores":
        """From ``[questions, entities]`` scores."""
        count, size = table.shape
        everyone = np.tile(np.arange(size, dtype=np.int32), count)
        return cls(np.arange(count + 1) * size, everyone, table.ravel(), np.zeros(size, table.dtype))


class Scorer(Protocol):
    """A model, as the evaluator sees it."""

    def batch_size(self, step: int) -> int:
        """How many heads to ask about at once."""

    def scores(self, step: int, heads: np.ndarray) -> Scores:
        """The answers to a step from each head. Their ``rest`` may depend on the step alone."""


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
    directions = {"tail": [0], "head": [1], "both": [0, 1]}[side]
    tasks = []
    for relation, facts in split_by(test[:, 1], test).items():
        for step in (2 * relation + direction for direction in directions):
            pairs = np.unique(oriented(facts, step), axis=0)
            tasks.append([(step, part) for part in _by_heads(pairs, _HEADS_A_TASK)])
    # The largest first, so that no core is left with a long one at the end.
    ordered = [task for parts in sorted(tasks, key=lambda parts: -len(parts[0][1])) for task in parts]
    standing = Standing(*map(np.concatenate, zip(*spread(_place, (scorer, true), ordered), strict=True)))
    step_of = standing.group // graph.num_entities
    tail, head = (Metrics.of(standing.take(step_of % 2 == i)) if i in directions else None for i in (0, 1))
    by_relation = split_by(step_of // 2, np.arange(len(step_of)))
    table = {graph.relations[r]: vars(Metrics.of(standing.take(rows))) for r, rows in by_relation.items()}
    per_relation = pd.DataFrame.from_dict(table, orient="index").rename_axis("relation")
    return Evaluation(**vars(Metrics.of(standing)), head=head, tail=tail, per_relation=per_relation)


def _by_heads(pairs: np.ndarray, size: int) -> list[np.ndarray]:
    """Cut sorted pairs into pieces with at most ``size`` distinct heads."""
    starts = np.r_[np.unique(pairs[:, 0], return_index=True)[1], len(pairs)]
    return [pairs[starts[heads.start] : starts[heads.stop]] for heads in slices(len(starts) - 1, size)]


def _place(shared: tuple[Scorer, Index], task: tuple[int, np.ndarray]) -> Standing:
    (scorer, true), (step, pairs) = shared, task
    parts, ranked = [], None
    for part in _by_heads(pairs, scorer.batch_size(step)):
        heads, question = np.unique(part[:, 0], return_inverse=True)
        scores = scorer.scores(step, heads)
        ranked = np.sort(scores.rest) if ranked is None else ranked
        parts.append(stand_among_all(scores, ranked, question, true, step, part))
    return Standing(*map(np.concatenate, zip(*parts, strict=True)))


def stand_among_all(
    scores: Scores, ranked: np.ndarray, question: np.ndarray, true: Index, step: int, pairs: np.ndarray
) -> Standing:
    """Place each (head, answer) pair among its ``question``'s scores.

    ``ranked`` is ``scores.rest`` in rising order, and ``true`` indexes the pairs too.
    """
    refuse_nan(scores.score)
    refuse_nan(ranked[-1:])
    heads, answers = np.ascontiguousarray(pairs.T)
    own, above, tied = _count_wrong(scores, question, true, step, heads, answers)
    low, high = (np.searchsorted(ranked, own, side) for side in ("left", "right"))  # type: ignore[call-overload]
    return Standing(step * true.num_entities + heads, own, above + len(ranked) - high, tied + high - low)


@subroutine
def _own_score(scores: Scores, question: int, answer: int) -> float:
    for row in range(scores.row_ptr[question], scores.row_ptr[question + 1]):
        if scores.entity[row] == answer:
            return scores.score[row]
    return scores.rest[answer]


@kernel
def _count_wrong(
    scores: Scores, question: np.ndarray, true: Index, step: int, heads: np.ndarray, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each answer's score, and what to add to the counts of ``rest`` above it and tied with it."""
    row_ptr, entity, score, rest = scores
    own = np.empty(len(heads), score.dtype)
    above, tied = np.zeros(len(heads), np.int64), np.zeros(len(heads), np.int64)
    for i in range(len(heads)):
        own[i] = mark = _own_score(scores, question[i], answers[i])
        start, stop = edge_range(true, heads[i], step)
        for edge in range(start, stop):
            above[i] -= rest[true.target[edge]] > mark
            tied[i] -= rest[true.target[edge]] == mark
        for row in range(row_ptr[question[i]], row_ptr[question[i] + 1]):
            now, before = score[row], rest[entity[row]]
            higher, same = int(now > mark) - int(before > mark), int(now == mark) - int(before == mark)
            if (higher or same) and position(true.target, start, stop, entity[row]) < 0:
                above[i] += higher
                tied[i] += same
    return own, above, tied
