"""How often each path leads to the answer, and to how much else."""

from typing import Any, NamedTuple

import numpy as np

from pyg_dapath.kernels.compile import kernel, subroutine
from pyg_dapath.kernels.follow import Frontier, follow
from pyg_dapath.kernels.lookup import GraphArrays
from pyg_dapath.kernels.queries import Queries, mark_known
from pyg_dapath.kernels.trie import Trie

# Unseen misses added to a path's record, so that two hits in two tries is not certainty.
_PRIOR_MISSES = 4.0


@subroutine
def smoothed_precision(support: Any, reach: Any) -> Any:
    """The share of a path's candidates that are answers. It takes numbers, or arrays outside a kernel."""
    return support / (reach + _PRIOR_MISSES)


class PathStatistics(NamedTuple):
    """Counts for each path over a sample of questions, each with its answer hidden."""

    support: np.ndarray  # questions whose answer the path reached
    reach: np.ndarray  # candidates reached in all, not counting the other known answers

    @property
    def precision(self) -> np.ndarray:
        return smoothed_precision(self.support, self.reach)


@kernel
def count_reached(
    graph: GraphArrays,
    trie: Trie,
    queries: Queries,
    frontier: Frontier,
    counts: np.ndarray,
    share: np.ndarray,
) -> None:
    """Add up each path's candidates and the questions that had any, and write the answers' shares."""
    for query in range(len(queries.head)):
        mark_known(graph.original, queries, query, frontier.is_known)
        answer = queries.answer[query]
        for run in range(follow(graph, trie, queries, query, frontier)):
            candidates, total, on_answer = 0, np.float32(0), np.float32(0)
            for entry in range(frontier.span[run, 0], frontier.span[run, 1]):
                entity, probability = frontier.entity[entry], frontier.probability[entry, 0]
                is_candidate = (not frontier.is_known[entity]) | (entity == answer)
                candidates += is_candidate
                total += probability * is_candidate
                on_answer += probability * (entity == answer)
            counts[0, frontier.path[run]] += candidates
            counts[1, frontier.path[run]] += candidates > 0
            share[query, frontier.path[run]] = on_answer / total if candidates else 0.0
    mark_known(graph.original, queries, len(queries.head), frontier.is_known)
