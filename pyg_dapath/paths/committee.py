"""Several path rankers of one step, each learned from other facts, whose logits are averaged."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyg_dapath.parallel import kernel
from pyg_dapath.paths.evidence import Evidence
from pyg_dapath.paths.path_ranker import PathRanker, grounded
from pyg_dapath.paths.queries import Listed, Queries, open_queries
from pyg_dapath.paths.ranker import Ranker, Reason, Scored
from pyg_dapath.paths.statistics import PathStatistics
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.paths.trie import StepPath


@dataclass
class Committee(Ranker):
    """A path's statistics are those of the first member that has it, and its weight is the mean over all."""

    members: list[PathRanker]

    @classmethod
    def of(cls, members: list[PathRanker]) -> "Committee":
        paths = list(dict.fromkeys(path for member in members for path in member.paths))
        place = np.concatenate(_places(paths, members))
        statistics = PathStatistics(*np.concatenate([member.statistics for member in members], axis=1))
        weights = np.bincount(place, np.concatenate([member.weights for member in members])) / len(members)
        first = np.unique(place, return_index=True)[1]
        return cls(members[0].step, paths, statistics.take(first), weights, members[0].loops, members)

    @cached_property
    def _place_of(self) -> list[np.ndarray]:
        return _places(self.paths, self.members)

    def candidates(self, terrain: Terrain, queries: Queries, listed: Listed) -> Scored:
        parts = [member.candidates(terrain, queries, listed) for member in self.members]
        starts = np.cumsum([0, *(len(part.entity) for part in parts)])
        row_ptrs = np.stack([start + part.row_ptr for start, part in zip(starts, parts, strict=False)])
        with terrain.scratch() as scratch:
            row_ptr, entity, row = _merge(
                row_ptrs, np.concatenate([part.entity for part in parts]), scratch.place
            )
        # Where a member reached nothing, it judges by the profile alone.
        distinct, which = np.unique(entity, return_inverse=True)
        nobody = open_queries(self.step, np.zeros(1)), Evidence.without_paths(distinct)
        total = np.zeros(len(entity))
        for member, part, own in zip(self.members, parts, np.split(row, starts[1:-1]), strict=True):
            score = member.score(terrain, *nobody)[which]
            score[own] = part.score
            total += score
        return Scored(queries, row_ptr, entity, self._mean(total), row[parts[0].listed_row])

    def prior(self, terrain: Terrain) -> np.ndarray:
        return self._mean(sum(member.prior(terrain).astype(np.float64) for member in self.members))

    def reasons(self, terrain: Terrain, query: Queries, listed: Listed, most: int) -> Iterator[Reason]:
        entities, paths, weights = zip(
            *(member.path_weights(terrain, query, listed) for member in self.members), strict=True
        )
        path = np.concatenate([place[own] for place, own in zip(self._place_of, paths, strict=True)])
        pairs, which = np.unique(
            np.concatenate(entities).astype(np.int64) * len(self.paths) + path, return_inverse=True
        )
        entity, path = np.divmod(pairs, len(self.paths))
        weight = self._mean(np.bincount(which, np.concatenate(weights)))
        return grounded(terrain, query, self.paths, self.members[0].floor, (entity, path, weight), most)

    def batch_size(self, memory: int) -> int:
        return min(member.batch_size(memory // len(self.members)) for member in self.members)

    def _mean(self, total: np.ndarray | float) -> np.ndarray:
        return np.asarray(total * self.scale / len(self.members), np.float32)


def _places(paths: list[StepPath], members: list[PathRanker]) -> list[np.ndarray]:
    """Where each member's paths are among all."""
    place = {path: i for i, path in enumerate(paths)}
    return [np.array([place[path] for path in member.paths]) for member in members]


@kernel
def _merge(
    row_ptrs: np.ndarray, entities: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One row for each entity that any member has for a question, and the new row of each of theirs."""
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
