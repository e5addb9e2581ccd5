"""One ranker on one graph: scores, top answers and normalisers, with nothing dense in entities a question."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
import torch

from pyg_dapath.graph import Index
from pyg_dapath.parallel import kernel, parallel_map, slices, subroutine
from pyg_dapath.paths.follow import mark_known
from pyg_dapath.paths.queries import Listed, Queries
from pyg_dapath.paths.ranker import Ranker, Scored
from pyg_dapath.paths.scratch import Scratch
from pyg_dapath.paths.terrain import Terrain

Result = TypeVar("Result")

#: What a board holds for each entity.
BYTES_AN_ENTITY = 9


class Leaders(NamedTuple):
    """The best candidates that are not known answers."""

    entity: np.ndarray  # [questions, k] padded with -1
    score: np.ndarray  # [questions, k] padded with -inf
    log_total: np.ndarray  # [questions] the log-sum-exp of all such candidates' scores


class Background(NamedTuple):
    """How the entities stand when nothing reaches them."""

    prior: np.ndarray  # [entities] their scores
    allowed: np.ndarray  # [entities] whether each is of a type that may be an answer
    order: np.ndarray  # the allowed entities from the best prior down
    mass: float  # the sum of their exp(prior)


class Board:
    """Answers questions of one step.

    Args:
        allowed: Whether each entity is of a type that may be an answer.
        memory: The bytes that the batches of all threads may take together.
    """

    def __init__(self, ranker: Ranker, terrain: Terrain, allowed: np.ndarray, memory: int) -> None:
        self.ranker, self.terrain, self.allowed = ranker, terrain, allowed
        self.batch_size = ranker.batch_size(memory // torch.get_num_threads())
        self.prior = ranker.prior(terrain)
        order = _best_first(self.prior, np.flatnonzero(allowed))
        self.background = Background(
            self.prior, allowed, order, float(np.exp(self.prior[allowed], dtype=np.float64).sum())
        )

    def batches(self, function: Callable[[slice], Result], count: int) -> list[Result]:
        """Map over slices of ``count`` questions, on all cores."""
        return list(parallel_map(function, slices(count, self.batch_size)))

    def score(self, queries: Queries, listed: Listed | None = None) -> Scored:
        """Score every entity that a path reaches, and the listed ones."""
        listed = listed or Listed.table(np.empty((len(queries.head), 0)))
        return self.ranker.candidates(self.terrain, queries, listed)

    def dense(self, scored: Scored) -> np.ndarray:
        """``[questions, entities]`` scores."""
        count = len(scored.queries.head)
        scores = np.tile(self.prior, (count, 1))
        scores[np.repeat(np.arange(count), np.diff(scored.row_ptr)), scored.entity] = scored.score
        return scores

    def leaders(self, scored: Scored, k: int) -> Leaders:
        k = min(k, len(self.allowed))
        with self.terrain.scratch() as scratch:
            return Leaders(
                *_lead(self.terrain.stored, scored, self.background, self.ranker.loops, k, scratch)
            )


def _best_first(score: np.ndarray, entities: np.ndarray) -> np.ndarray:
    """A stable sort, on one integer key: NumPy sorts that several times faster than it orders floats."""
    bits = (-score[entities]).view(np.int32).astype(np.int64)
    return np.sort(np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) << 32 | entities).astype(np.int32)


@subroutine
def _is_worse(score: float, entity: int, other_score: float, other: int) -> bool:
    return score < other_score or (score == other_score and entity > other)


@subroutine
def _offer(entities: np.ndarray, scores: np.ndarray, size: int, entity: int, score: float) -> None:
    """Replace the root of a heap that has its worst on top, and restore the heap."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += _is_worse(scores[child + 1], entities[child + 1], scores[child], entities[child])
        if not _is_worse(scores[child], entities[child], score, entity):
            break
        entities[place], scores[place], place = entities[child], scores[child], child
    entities[place], scores[place] = entity, score


@kernel
def _lead(
    stored: Index, scored: Scored, background: Background, loops: bool, k: int, scratch: Scratch
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    queries, row_ptr, entity, score, _ = scored
    prior, allowed, order, total_mass = background
    count, is_known, is_scored = len(queries.head), scratch.is_known, scratch.place
    best, best_score = np.full((count, k), -1), np.full((count, k), -np.inf, np.float32)
    log_total = np.empty(count)
    known_mass = 0.0
    for query in range(count):
        head, answer = queries.head[query], queries.answer[query]
        heap, heap_score = best[query], best_score[query]
        if query == 0 or queries.head[query - 1] != head:
            known_mass = 0.0
            for other in mark_known(stored, queries, query, is_known):
                known_mass += np.exp(np.float64(prior[other])) * allowed[other]
        reached_mass, unreached_mass = 0.0, total_mass - known_mass
        for row in range(row_ptr[query], row_ptr[query + 1]):
            other = entity[row]
            is_scored[other], is_open = 1, allowed[other] and not is_known[other]
            if is_open:
                unreached_mass -= np.exp(np.float64(prior[other]))
            if other == answer or (is_open and (loops or other != head)):
                reached_mass += np.exp(np.float64(score[row]))
                if _is_worse(heap_score[0], heap[0], score[row], other):
                    _offer(heap, heap_score, k, other, score[row])
        for other in order:
            if not _is_worse(heap_score[0], heap[0], prior[other], other):
                break
            if not (is_scored[other] or is_known[other]):
                _offer(heap, heap_score, k, other, prior[other])
        for row in range(row_ptr[query], row_ptr[query + 1]):
            is_scored[entity[row]] = 0
        # Rounding in the subtraction must not leave the total below what the leaders alone hold.
        leaders_mass = 0.0
        for last in range(k - 1, -1, -1):
            worst, worst_score = heap[0], heap_score[0]
            _offer(heap, heap_score, last, heap[last], heap_score[last])
            heap[last], heap_score[last] = worst, worst_score
            leaders_mass += np.exp(np.float64(worst_score))
        log_total[query] = np.log(max(reached_mass + max(unreached_mass, 0.0), leaders_mass, 1e-300))
    mark_known(stored, queries, count, is_known)
    return best, best_score, log_total
