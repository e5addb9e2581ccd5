"""Where a true answer stands among all entities, leaving out the other true answers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from pyg_dapath.arrays import join, slices
from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import kernel, subroutine
from pyg_dapath.kernels.lookup import edge_range, position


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
        return cls(
            np.arange(count + 1, dtype=np.int64) * size, everyone, table.ravel(), np.zeros(size, table.dtype)
        )

    @classmethod
    def joined(cls, parts: Sequence["Scores"]) -> "Scores":
        row_ptr = np.r_[0, np.cumsum(np.concatenate([np.diff(part.row_ptr) for part in parts]))]
        entity, score = (np.concatenate([part[column] for part in parts]) for column in (1, 2))
        return cls(row_ptr, entity, score, parts[0].rest)


class Scorer(Protocol):
    """A model, as a ranking sees it."""

    def batch_size(self, edge_type: int) -> int:
        """How many heads to ask about at once."""

    def scores(self, edge_type: int, heads: np.ndarray, question: np.ndarray, answer: np.ndarray) -> Scores:
        """Scores for each head, in an order that need only be right around each ``question``'s ``answer``."""


class Standing(NamedTuple):
    """Where true answers stand among the wrong candidates of their lists."""

    group: np.ndarray  # the list that each answer is in
    score: np.ndarray
    above: np.ndarray  # wrong candidates that score higher
    tied: np.ndarray  # wrong candidates that score the same

    @property
    def rank(self) -> np.ndarray:
        """The mean of the best and the worst rank, leaving out the other true answers."""
        return 1 + self.above + self.tied / 2


def refuse_nan(scores: np.ndarray) -> None:
    if np.isnan(scores).any():
        raise ValueError("The model gave a NaN score, which has no rank.")


def by_heads(pairs: np.ndarray, size: int) -> list[np.ndarray]:
    """Cut sorted pairs into pieces with at most ``size`` distinct heads."""
    starts = np.r_[np.unique(pairs[:, 0], return_index=True)[1], len(pairs)]
    return [pairs[starts[heads.start] : starts[heads.stop]] for heads in slices(len(starts) - 1, size)]


def stand_by_heads(scorer: Scorer, true: Index, edge_type: int, pairs: np.ndarray) -> Standing:
    """Ask for the answers to the heads of sorted pairs, and place each pair among them."""
    parts = []
    for part in by_heads(pairs, scorer.batch_size(edge_type)):
        heads, question = np.unique(part[:, 0], return_inverse=True)
        parts.append(
            stand_among_all(
                scorer.scores(edge_type, heads, question, part[:, 1]), question, true, edge_type, part
            )
        )
    return join(parts)


def stand_among_all(
    scores: Scores, question: np.ndarray, true: Index, edge_type: int, pairs: np.ndarray
) -> Standing:
    """Place each (head, answer) pair among its ``question``'s scores. ``true`` indexes the pairs too."""
    ranked = np.sort(scores.rest)
    refuse_nan(scores.score)
    refuse_nan(ranked[-1:])
    heads, answers = np.ascontiguousarray(pairs.T, np.int64)
    own, above, tied = _count_wrong(scores, question.astype(np.int64), true, edge_type, heads, answers)
    low, high = (np.searchsorted(ranked, own, side) for side in ("left", "right"))  # type: ignore[call-overload]
    return Standing(edge_type * true.num_entities + heads, own, above + len(ranked) - high, tied + high - low)


@subroutine
def _own_score(scores: Scores, question: int, answer: int) -> float:
    for row in range(scores.row_ptr[question], scores.row_ptr[question + 1]):
        if scores.entity[row] == answer:
            return scores.score[row]
    return scores.rest[answer]


@kernel
def _count_wrong(
    scores: Scores, question: np.ndarray, true: Index, edge_type: int, heads: np.ndarray, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each answer's score, and what to add to the counts of ``rest`` above it and tied with it."""
    row_ptr, entity, score, rest = scores
    own = np.empty(len(heads), score.dtype)
    above, tied = np.zeros(len(heads), np.int64), np.zeros(len(heads), np.int64)
    for i in range(len(heads)):
        own[i] = mark = _own_score(scores, question[i], answers[i])
        start, stop = edge_range(true, heads[i], edge_type)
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


@kernel
def merge_rows(
    row_ptrs: np.ndarray, entities: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One row for each entity that any of several models has for a question, and each old row's new one."""
    row_ptr, merged = np.zeros(row_ptrs.shape[1], np.int64), np.empty(len(entities), np.int32)
    row, rows = np.empty(len(entities), np.int64), 0
    for question in range(len(row_ptr) - 1):
        for ptr in row_ptrs:
            for old in range(ptr[question], ptr[question + 1]):
                if after[entities[old]] <= row_ptr[question]:
                    merged[rows], after[entities[old]] = entities[old], rows + 1
                    rows += 1
                row[old] = after[entities[old]] - 1
        row_ptr[question + 1] = rows
    for entity in merged[:rows]:
        after[entity] = 0
    return row_ptr, merged[:rows], row


@kernel
def with_scores(
    scores: Scores, entities: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows of the scores, once each question's ``[n, k]`` entities, padded with -1, have these values."""
    row_ptr, room = np.zeros_like(scores.row_ptr), len(scores.entity) + entities.size
    entity, score, rows = np.empty(room, np.int32), np.empty(room, np.float32), 0
    changed_by = np.full(len(scores.rest), -1, np.int32)
    for question in range(len(entities)):
        for place in range(entities.shape[1]):
            if entities[question, place] >= 0:
                entity[rows], score[rows] = entities[question, place], values[question, place]
                changed_by[entity[rows]], rows = question, rows + 1
        for row in range(scores.row_ptr[question], scores.row_ptr[question + 1]):
            if changed_by[scores.entity[row]] != question:
                entity[rows], score[rows], rows = scores.entity[row], scores.score[row], rows + 1
        row_ptr[question + 1] = rows
    return row_ptr, entity[:rows], score[:rows]
