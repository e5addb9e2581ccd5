"""Several path models of one edge type, each learned from other facts, whose logits are averaged."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyg_dapath.arrays import take
from pyg_dapath.inference.path_model import PathModel, grounded
from pyg_dapath.inference.rule_model import RuleModel, Scored, Support
from pyg_dapath.kernels.matches import PathMatches
from pyg_dapath.kernels.queries import Candidates, Queries, open_queries
from pyg_dapath.kernels.rank import merge_rows
from pyg_dapath.kernels.statistics import PathStatistics
from pyg_dapath.kernels.trie import RelationPath
from pyg_dapath.rules.path_graph import PathGraph


@dataclass
class Ensemble(RuleModel):
    """A path's statistics are those of the first member that has it, and its weight is the mean over all."""

    members: list[PathModel]

    @classmethod
    def of(cls, members: list[PathModel]) -> "Ensemble":
        paths = list(dict.fromkeys(path for member in members for path in member.paths))
        place = np.concatenate(_places(paths, members))
        statistics = PathStatistics(*np.concatenate([member.statistics for member in members], axis=1))
        weights = np.bincount(place, np.concatenate([member.weights for member in members])) / len(members)
        first = np.unique(place, return_index=True)[1]
        return cls(members[0].edge_type, paths, take(statistics, first), weights, members[0].loops, members)

    @cached_property
    def _place_of(self) -> list[np.ndarray]:
        return _places(self.paths, self.members)

    def candidates(self, graph: PathGraph, queries: Queries, listed: Candidates) -> Scored:
        parts = [member.candidates(graph, queries, listed) for member in self.members]
        starts = np.cumsum([0, *(len(part.entity) for part in parts)])
        row_ptrs = np.stack([start + part.row_ptr for start, part in zip(starts, parts, strict=False)])
        with graph.scratch() as scratch:
            row_ptr, entity, row = merge_rows(
                row_ptrs, np.concatenate([part.entity for part in parts]), scratch.place
            )
        # Where a member reached nothing, it judges by the profile alone.
        distinct, which = np.unique(entity, return_inverse=True)
        nobody = open_queries(self.edge_type, np.zeros(1)), PathMatches.without_paths(distinct)
        total = np.zeros(len(entity))
        for member, part, own in zip(self.members, parts, np.split(row, starts[1:-1]), strict=True):
            score = member.score(graph, *nobody)[which]
            score[own] = part.score
            total += score
        return Scored(row_ptr, entity, self._mean(total), row[parts[0].listed_row])

    def prior(self, graph: PathGraph, count: int) -> np.ndarray:
        return self._mean(sum(member.prior(graph, count).astype(np.float64) for member in self.members))

    def support(
        self, graph: PathGraph, query: Queries, listed: Candidates, paths: int, chains: int
    ) -> Support:
        entities, own_paths, weights = zip(
            *(member.path_weights(graph, query, listed) for member in self.members), strict=True
        )
        path = np.concatenate([place[own] for place, own in zip(self._place_of, own_paths, strict=True)])
        pairs, which = np.unique(
            np.concatenate(entities).astype(np.int64) * len(self.paths) + path, return_inverse=True
        )
        entity, path = np.divmod(pairs, len(self.paths))
        weight = self._mean(np.bincount(which, np.concatenate(weights)))
        return grounded(
            graph, query, self.paths, self.members[0].floor, (entity, path, weight), paths, chains
        )

    def batch_size(self, memory: int) -> int:
        return min(member.batch_size(memory // len(self.members)) for member in self.members)

    def _mean(self, total: np.ndarray | float) -> np.ndarray:
        return np.asarray(total * self.scale / len(self.members), np.float32)


def _places(paths: list[RelationPath], members: list[PathModel]) -> list[np.ndarray]:
    """Where each member's paths are among all."""
    place = {path: i for i, path in enumerate(paths)}
    return [np.array([place[path] for path in member.paths]) for member in members]
