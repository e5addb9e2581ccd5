"""How often each path leads to the answer, and to how much else."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.parallel import kernel, parallel_map, slices
from pyg_dapath.paths.follow import Trail, follow, mark_known, new_trail
from pyg_dapath.paths.queries import Queries, Terrain
from pyg_dapath.paths.trie import Trie

_QUERIES_PER_TASK = 128


class PathStatistics(NamedTuple):
    """Counts for each path over a sample of questions, each with its answer hidden."""

    support: np.ndarray  # questions whose answer the path reached
    reach: np.ndarray  # candidates reached in all, not counting the other known answers
    mass: np.ndarray  # the answer's share of the probability on those candidates, summed over questions
    asked: np.ndarray  # questions for which the path reached a candidate

    def take(self, paths: np.ndarray) -> "PathStatistics":
        return PathStatistics(*(column[paths] for column in self))


def measure_paths(terrain: Terrain, trie: Trie, queries: Queries) -> tuple[PathStatistics, np.ndarray]:
    """The paths' statistics, and the mean work of reaching and of leaving each node of the trie."""
    shape = (len(PathStatistics._fields), int(trie.path.max()) + 1)

    def measure(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        totals, trail = np.zeros(shape), new_trail(terrain.walked, trie)
        _count(terrain, trie, queries.take(rows), trail, totals)
        return totals, trail.work

    totals, work = zip(*parallel_map(measure, slices(len(queries.head), _QUERIES_PER_TASK)), strict=True)
    return PathStatistics(*np.sum(totals, axis=0, dtype=np.float32)), np.sum(work, axis=0) / len(queries.head)


@kernel
def _count(terrain: Terrain, trie: Trie, queries: Queries, trail: Trail, totals: np.ndarray) -> None:
    for query in range(len(queries.head)):
        mark_known(terrain.stored, queries, query, trail.known_for)
        mark, answer = queries.head[query] + 1, queries.answer[query]
        for run in range(follow(terrain.walked, trie, queries, query, trail)):
            reach, total, on_answer = 0, np.float32(0), np.float32(0)
            for entry in range(trail.ptr[run], trail.ptr[run + 1]):
                entity, probability = trail.entity[np.uint64(entry)], trail.probability[np.uint64(entry)]
                is_candidate = (trail.known_for[entity] != mark) | (entity == answer)
                reach += is_candidate
                total += probability * is_candidate
                on_answer += probability * (entity == answer)
            path = trail.path[run]
            totals[0, path] += on_answer > 0
            totals[1, path] += reach
            totals[2, path] += on_answer / total if reach else 0.0
            totals[3, path] += reach > 0
