"""One ranker on one graph: scores, top answers and normalisers, with nothing dense in entities a question."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from pyg_dapath.graph import Index
from pyg_dapath.parallel import kernel, parallel_map, slices, subroutine
from pyg_dapath.paths.evidence import ALL_REACHED, Evidence, Listed
from pyg_dapath.paths.lookup import edge_range
from pyg_dapath.paths.queries import Queries, Terrain, open_queries
from pyg_dapath.paths.ranker import Ranker

Result = TypeVar("Result")

# Enough rows to hide PyTorch's overhead, and few enough to stay in the processor's cache.
_ROWS_AT_ONCE = 2**15
_MOST_QUERIES_AT_ONCE = 256


class Scored(NamedTuple):
    """The candidates that paths reach, or that were listed, for a batch of questions."""

    queries: Queries
    evidence: Evidence
    score: np.ndarray  # [rows]


class Leaders(NamedTuple):
    """The best candidates that are not known answers."""

    entity: np.ndarray  # [questions, k] padded with -1
    score: np.ndarray  # [questions, k] padded with -inf
    log_total: np.ndarray  # [questions] the log-sum-exp of all such candidates' scores


class Board:
    """Answers questions of one step.

    Args:
        allowed: Whether each entity is of a type that may be an answer.
    """

    def __init__(self, ranker: Ranker, terrain: Terrain, allowed: np.ndarray) -> None:
        self.ranker, self.terrain, self.allowed = ranker, terrain, allowed

    @cached_property
    def prior(self) -> np.ndarray:
        """Each entity's score when no path reaches it."""
        entities, query = np.arange(len(self.allowed)), open_queries(self.ranker.step, np.zeros(1))
        parts = (Evidence.without_paths(entities[rows]) for rows in slices(len(entities), _ROWS_AT_ONCE))
        return np.concatenate([self.ranker.score(self.terrain, query, part) for part in parts])

    @cached_property
    def _unreached(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The allowed entities from the best prior down, every entity's ``exp(prior)``, and their sum."""
        order = np.flatnonzero(self.allowed)
        mass = np.exp(self.prior.astype(np.float64)) * self.allowed
        return order[np.argsort(-self.prior[order], kind="stable")], mass, mass.sum()

    def batches(self, function: Callable[[slice], Result], count: int) -> list[Result]:
        """Map over slices of ``count`` questions, on all cores."""
        size = int(np.clip(_ROWS_AT_ONCE // self.ranker.mean_reached, 4, _MOST_QUERIES_AT_ONCE))
        return list(parallel_map(function, slices(count, size)))

    def score(self, queries: Queries, listed: Listed | None = None) -> Scored:
        """Score every entity that a path reaches, and the listed ones."""
        listed = listed or Listed.table(np.empty((len(queries.head), 0)))
        evidence = self.ranker.gather(self.terrain, queries, listed, ALL_REACHED)
        return Scored(queries, evidence, self.ranker.score(self.terrain, queries, evidence))

    def dense(self, scored: Scored) -> np.ndarray:
        """``[questions, entities]`` scores."""
        evidence, count = scored.evidence, len(scored.queries.head)
        scores = np.tile(self.prior, (count, 1))
        scores[np.repeat(np.arange(count), np.diff(evidence.row_ptr)), evidence.entity] = scored.score
        return scores

    def leaders(self, scored: Scored, k: int) -> Leaders:
        best, best_score, log_total = _lead(
            self.terrain.stored,
            scored.queries,
            scored.evidence,
            scored.score,
            self.prior,
            self._unreached,
            self.allowed,
            self.ranker.loops,
            min(k, len(self.allowed)),
        )
        order = np.lexsort((best, -best_score))
        return Leaders(
            np.take_along_axis(best, order, 1), np.take_along_axis(best_score, order, 1), log_total
        )


@subroutine
def _offer(entities: np.ndarray, scores: np.ndarray, entity: int, score: float) -> None:
    """Replace the root of a min-heap, and restore the heap."""
    place = 0
    while 2 * place + 1 < len(scores):
        child = 2 * place + 1
        child += child + 1 < len(scores) and scores[child + 1] < scores[child]
        if scores[child] >= score:
            break
        entities[place], scores[place], place = entities[child], scores[child], child
    entities[place], scores[place] = entity, score


@kernel
def _lead(
    stored: Index,
    queries: Queries,
    evidence: Evidence,
    score: np.ndarray,
    prior: np.ndarray,
    unreached: tuple[np.ndarray, np.ndarray, float],
    allowed: np.ndarray,
    loops: bool,
    k: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count, row_ptr, entity = len(queries.head), evidence.row_ptr, evidence.entity
    order, mass, total_mass = unreached
    best, best_score = np.full((count, k), -1), np.full((count, k), -np.inf, np.float32)
    log_total = np.empty(count)
    known_for, scored_for = np.zeros(len(prior), np.int32), np.zeros(len(prior), np.int32)
    known_mass = 0.0
    for query in range(count):
        head, answer = queries.head[query], queries.answer[query]
        heap, heap_score = best[query], best_score[query]
        if query == 0 or queries.head[query - 1] != head:
            start, stop = edge_range(stored, head, queries.step)
            known_mass = 0.0
            for edge in range(start, stop):
                known_for[stored.target[edge]] = head + 1
                known_mass += mass[stored.target[edge]]
        reached_mass, unreached_mass = 0.0, total_mass - known_mass
        for row in range(row_ptr[query], row_ptr[query + 1]):
            other = entity[row]
            scored_for[other], is_known = query + 1, known_for[other] == head + 1
            unreached_mass -= 0.0 if is_known else mass[other]
            if other == answer or (allowed[other] and not is_known and (loops or other != head)):
                reached_mass += np.exp(np.float64(score[row]))
                if score[row] > heap_score[0]:
                    _offer(heap, heap_score, other, score[row])
        for other in order:
            if prior[other] <= heap_score[0]:
                break
            if scored_for[other] != query + 1 and known_for[other] != head + 1:
                _offer(heap, heap_score, other, prior[other])
        # Rounding in the subtraction must not leave the total below what the leaders alone hold.
        leaders_mass = 0.0
        for i in range(k):
            leaders_mass += np.exp(np.float64(heap_score[i]))
        log_total[query] = np.log(max(reached_mass + max(unreached_mass, 0.0), leaders_mass, 1e-300))
    return best, best_score, log_total
