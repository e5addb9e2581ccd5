"""Who may be a candidate, and the best of them, with nothing dense in entities for a question."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import kernel, subroutine
from pyg_dapath.kernels.lookup import find_edge
from pyg_dapath.kernels.queries import Queries, mark_known
from pyg_dapath.kernels.rank import Scores
from pyg_dapath.kernels.scratch import Scratch


class TopK(NamedTuple):
    """Each question's best candidates."""

    entity: np.ndarray  # [questions, k] padded with -1
    score: np.ndarray  # [questions, k] padded with -inf
    log_total: np.ndarray  # [questions] the log-sum-exp of all its candidates' scores
    reached: np.ndarray  # [questions] how many candidates the paths make at least twice as likely


class Domain(NamedTuple):
    """The entities that may answer one edge type's questions."""

    allowed: np.ndarray  # [entities] whether each is of a type that may be an answer
    loops: bool  # whether an entity may be its own answer
    settled: Index  # the facts that are no longer open
    order: np.ndarray  # the allowed entities, from the best score without a path down
    mass: float  # the sum of the exponentials of those scores

    @classmethod
    def of(cls, allowed: np.ndarray, loops: bool, settled: Index, prior: np.ndarray) -> "Domain":
        entities = np.flatnonzero(allowed)
        # A stable sort on one integer key: NumPy sorts that several times faster than it orders floats.
        bits = (-prior[entities]).view(np.int32).astype(np.int64)
        order = np.sort(np.where(bits < 0, -(bits & 0x7FFFFFFF), bits) << 32 | entities).astype(np.int32)
        return cls(allowed, loops, settled, order, float(np.exp(prior[entities], dtype=np.float64).sum()))


@subroutine
def _is_candidate(
    is_allowed: bool, loops: bool, is_settled: bool, head: int, answer: int, entity: int
) -> bool:
    return is_allowed and (entity == answer or (not is_settled and (loops or entity != head)))


@kernel
def are_candidates(domain: Domain, queries: Queries, query: np.ndarray, entity: np.ndarray) -> np.ndarray:
    """Whether each entity may answer its question."""
    found = np.empty(len(query), np.bool_)
    for i in range(len(query)):
        head, answer, other = queries.head[query[i]], queries.answer[query[i]], entity[i]
        is_settled = find_edge(domain.settled, head, queries.edge_type[0], other) >= 0
        found[i] = _is_candidate(domain.allowed[other], domain.loops, is_settled, head, answer, other)
    return found


@subroutine
def is_worse(score: float, entity: int, other_score: float, other: int) -> bool:
    return score < other_score or (score == other_score and entity > other)


@subroutine
def offer(entities: np.ndarray, scores: np.ndarray, size: int, entity: int, score: float) -> None:
    """Replace the root of a heap that has its worst on top, and restore the heap."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size:
            child += is_worse(scores[child + 1], entities[child + 1], scores[child], entities[child])
        if not is_worse(scores[child], entities[child], score, entity):
            break
        entities[place], scores[place], place = entities[child], scores[child], child
    entities[place], scores[place] = entity, score


@kernel
def top_k(
    domain: Domain, queries: Queries, scores: Scores, k: int, scratch: Scratch
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The columns of :class:`TopK`. Each question's head must have a row among the scores."""
    row_ptr, entity, score, prior = scores
    allowed, loops, settled, order, total_mass = domain
    count, is_known, is_scored = len(queries.head), scratch.is_known, scratch.place
    best, best_score = np.full((count, k), -1), np.full((count, k), -np.inf, np.float32)
    log_total = np.empty(count)
    reached = np.zeros(count, np.int64)
    known_mass = 0.0
    for query in range(count):
        head, answer = queries.head[query], queries.answer[query]
        heap, heap_score = best[query], best_score[query]
        if query == 0 or queries.head[query - 1] != head:
            known_mass = 0.0
            for other in mark_known(settled, queries, query, is_known):
                known_mass += np.exp(np.float64(prior[other])) * allowed[other]
        reached_mass, unreached_mass = 0.0, total_mass - known_mass
        for row in range(row_ptr[query], row_ptr[query + 1]):
            other = entity[row]
            is_scored[other] = 1
            if allowed[other] and not is_known[other]:
                unreached_mass -= np.exp(np.float64(prior[other]))
            if _is_candidate(allowed[other], loops, is_known[other], head, answer, other):
                reached_mass += np.exp(np.float64(score[row]))
                reached[query] += score[row] > prior[other] + np.log(2)
                if is_worse(heap_score[0], heap[0], score[row], other):
                    offer(heap, heap_score, k, other, score[row])
        for other in order:
            if not is_worse(heap_score[0], heap[0], prior[other], other):
                break
            if not (is_scored[other] or is_known[other]):
                offer(heap, heap_score, k, other, prior[other])
        for row in range(row_ptr[query], row_ptr[query + 1]):
            is_scored[entity[row]] = 0
        # Rounding in the subtraction must not leave the total below what the best alone hold.
        top_mass = 0.0
        for last in range(k - 1, -1, -1):
            worst, worst_score = heap[0], heap_score[0]
            offer(heap, heap_score, last, heap[last], heap_score[last])
            heap[last], heap_score[last] = worst, worst_score
            top_mass += np.exp(np.float64(worst_score))
        log_total[query] = np.log(max(reached_mass + max(unreached_mass, 0.0), top_mass, 1e-300))
    mark_known(settled, queries, count, is_known)
    return best, best_score, log_total, reached
