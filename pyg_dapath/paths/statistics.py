"""How often each path leads to the answer, and to how much else."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.parallel import kernel, parallel_map, slices
from pyg_dapath.paths.follow import Trail, follow, mark_known, new_trail
from pyg_dapath.paths.queries import Queries
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.paths.trie import Trie

_QUERIES_PER_TASK = 128


class PathStatistics(NamedTuple):
    """Counts for each path over a sample of questions, each with its answer hidden."""

    support: np.ndarray  # questions whose answer the path reached
    reach: np.ndarray  # candidates reached in all, not counting the other known answers

    def take(self, paths: np.ndarray) -> "PathStatistics":
        return PathStatistics(self.support[paths], self.reach[paths])


class Measures(NamedTuple):
    statistics: PathStatistics
    fired: np.ndarray  # [paths] the questions for which the path reached a candidate
    share: np.ndarray  # [questions, paths] the answer's share of the probability on the candidates
    work: np.ndarray  # [nodes, 2] the mean work of reaching and of leaving each node of the trie


def measure_paths(terrain: Terrain, trie: Trie, queries: Queries) -> Measures:
    share = np.zeros((len(queries.head), int(trie.path.max()) + 1), np.float32)

    def measure(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        with terrain.scratch() as scratch:
            counts, trail = (
                np.zeros((2, share.shape[1]), np.float32),
                new_trail(terrain.walked, trie, scratch),
            )
            _count(terrain, trie, queries.take(rows), trail, counts, share[rows])
        return counts, trail.work

    counts, work = zip(*parallel_map(measure, slices(len(share), _QUERIES_PER_TASK)), strict=True)
    reach, fired = np.sum(counts, axis=0)
    statistics = PathStatistics((share > 0).sum(axis=0, dtype=np.float32), reach)
    return Measures(statistics, fired, share, np.sum(work, axis=0) / len(share))


@kernel
def _count(
    terrain: Terrain, trie: Trie, queries: Queries, trail: Trail, counts: np.ndarray, share: np.ndarray
) -> None:
    for query in range(len(queries.head)):
        mark_known(terrain.stored, queries, query, trail.is_known)
        answer = queries.answer[query]
        for run in range(follow(terrain, trie, queries, query, trail)):
            candidates, total, on_answer = 0, np.float32(0), np.float32(0)
            for entry in range(trail.ptr[run], trail.ptr[run + 1]):
                entity, probability = trail.entity[np.uint64(entry)], trail.probability[np.uint64(entry), 0]
                is_candidate = (not trail.is_known[entity]) | (entity == answer)
                candidates += is_candidate
                total += probability * is_candidate
                on_answer += probability * (entity == answer)
            counts[0, trail.path[run]] += candidates
            counts[1, trail.path[run]] += candidates > 0
            share[query, trail.path[run]] = on_answer / total if candidates else 0.0
    mark_known(terrain.stored, queries, len(queries.head), trail.is_known)
