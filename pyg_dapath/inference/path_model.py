"""Rank answers by following a fixed set of relation paths, and weighing them with a scorer."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from pyg_dapath.arrays import join, owners, slices, split_by
from pyg_dapath.inference.rule_model import RuleModel, Scored, Support, weightiest
from pyg_dapath.kernels.features import Features, build_features, leave_each_out
from pyg_dapath.kernels.grounding import ground
from pyg_dapath.kernels.matches import ALL_REACHED, PathMatches, dilution, match_paths
from pyg_dapath.kernels.queries import Candidates, Queries, open_queries
from pyg_dapath.kernels.trie import RelationPath, Trie, build_trie
from pyg_dapath.nn.path_scorer import BinaryPathScorer, PathScorer
from pyg_dapath.rules.path_graph import PathGraph

# Enough rows to hide PyTorch's overhead, and few enough to stay in the processor's cache.
_ROWS_AT_ONCE = 2**15
_BYTES_A_ROW = 1024
_QUERIES_AT_ONCE = 4, 256


def new_scorer(binary: bool, num_paths: int, num_degree_types: int) -> PathScorer | BinaryPathScorer:
    return BinaryPathScorer(num_paths) if binary else PathScorer(num_paths, 1 + num_degree_types)


@dataclass
class PathModel(RuleModel):
    floor: float  # see Trie
    closed_walks: bool
    degree_types: np.ndarray
    scorer: PathScorer | BinaryPathScorer
    mean_reached: float  # about how many entities the paths reach for a question

    @cached_property
    def trie(self) -> Trie:
        return build_trie(self.paths, self.floor, self.closed_walks)

    @property
    def is_binary(self) -> bool:
        return isinstance(self.scorer, BinaryPathScorer)

    def gather(
        self, graph: PathGraph, queries: Queries, listed: Candidates, extra: int, *training: np.ndarray
    ) -> PathMatches:
        """See :func:`~pyg_dapath.kernels.matches.match_paths`."""
        with graph.scratch() as scratch:
            return match_paths(graph, scratch, self.trie, self.statistics, queries, listed, extra, *training)

    def features(self, graph: PathGraph, queries: Queries, matches: PathMatches) -> Features:
        with graph.scratch() as scratch:
            return build_features(graph.original, scratch, self.degree_types, queries, matches)

    def score(self, graph: PathGraph, queries: Queries, matches: PathMatches) -> np.ndarray:
        """The score of each row of the matches."""
        with torch.no_grad():
            return self.scale * self.scorer(self.features(graph, queries, matches)).numpy()

    def path_weights(
        self, graph: PathGraph, queries: Queries, listed: Candidates
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each (entity, path) that meet among the listed candidates, and the score lost without the path."""
        matches = self.gather(graph, queries, listed, extra=0)
        row, path, weight = self.lost_without(self.features(graph, queries, matches), matches)
        return matches.entity[row], path, self.scale * weight

    def lost_without(
        self, features: Features, matches: PathMatches, wanted: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each path to each ``wanted`` row: the row, the path, and the logit lost without it."""
        entries = np.arange(len(matches.row)) if wanted is None else np.flatnonzero(wanted[matches.row])
        row, path = matches.row[entries], matches.path[owners(matches.entry_ptr)[entries]]
        return row, path, self.scorer.lost_without(features, row, leave_each_out(features, matches, entries))

    def candidates(
        self, graph: PathGraph, queries: Queries, listed: Candidates, growth: float = 1.0
    ) -> Scored:
        matches = self.gather(graph, queries, listed, ALL_REACHED)
        score = self.score(graph, queries, matches)
        if growth > 1:
            score -= np.log(dilution(matches, growth))
        return Scored(matches.row_ptr, matches.entity, score, matches.listed_row)

    def prior(self, graph: PathGraph, count: int) -> np.ndarray:
        entities, query = np.arange(count), open_queries(self.edge_type, np.zeros(1))
        parts = (PathMatches.without_paths(entities[rows]) for rows in slices(len(entities), _ROWS_AT_ONCE))
        return np.concatenate([self.score(graph, query, part) for part in parts])

    def support(
        self, graph: PathGraph, query: Queries, listed: Candidates, paths: int, chains: int
    ) -> Support:
        return grounded(
            graph, query, self.paths, self.floor, self.path_weights(graph, query, listed), paths, chains
        )

    def batch_size(self, memory: int) -> int:
        cached = np.clip(_ROWS_AT_ONCE // self.mean_reached, *_QUERIES_AT_ONCE)
        return max(int(min(cached, memory // (_BYTES_A_ROW * self.mean_reached))), 1)

    def comparable(self, logit: np.ndarray, log_total: np.ndarray, competes: np.ndarray) -> np.ndarray:
        if self.is_binary:
            return logit  # the paper ranks facts by its classifier's own output
        return super().comparable(logit, log_total, competes)


def grounded(
    graph: PathGraph,
    query: Queries,
    paths: list[RelationPath],
    floor: float,
    weights: tuple[np.ndarray, np.ndarray, np.ndarray],
    most: int,
    chains: int,
) -> Support:
    """Chains for each entity's ``most`` weightiest paths, given the result of ``path_weights``."""
    entity, path, weight = weights
    shown = weightiest(entity, weight * (path > 0), most)
    by_path = split_by(path[shown], shown)
    hops = max((len(paths[chosen]) for chosen in by_path), default=1)
    parts = [Support.empty(hops)]
    with graph.scratch() as scratch:
        for chosen, entries in by_path.items():
            found, length = (
                ground(graph, query, paths[chosen], floor, entity[entries], chains, scratch),
                len(paths[chosen]),
            )
            stops, types = np.full((len(found.number), hops + 1), -1), np.full((len(found.number), hops), -1)
            stops[:, : length + 1], types[:, :length] = found.entities, paths[chosen]
            # The entries are in order of their entities.
            own = weight[entries][np.searchsorted(entity[entries], found.entities[:, -1])]
            parts.append(Support(stops, types, found.probability, found.number, own))
    return join(parts)
