"""Rank answers by following a fixed set of relation paths, and weighing them with a scorer."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from pyg_dapath.nn.features import Features
from pyg_dapath.nn.path_scorer import BinaryPathScorer, PathScorer
from pyg_dapath.parallel import slices
from pyg_dapath.paths.evidence import ALL_REACHED, Evidence, gather_evidence
from pyg_dapath.paths.features import build_features, path_weights
from pyg_dapath.paths.grounding import ground
from pyg_dapath.paths.lookup import split_by
from pyg_dapath.paths.queries import Listed, Queries, open_queries
from pyg_dapath.paths.ranker import Ranker, Reason, Scored, weightiest
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.paths.trie import StepPath, Trie, build_trie

# Enough rows to hide PyTorch's overhead, and few enough to stay in the processor's cache.
_ROWS_AT_ONCE = 2**15
_BYTES_A_ROW = 1024
_MOST_QUERIES_AT_ONCE = 256


def new_scorer(binary: bool, num_paths: int, num_profile_steps: int) -> PathScorer | BinaryPathScorer:
    return BinaryPathScorer(num_paths) if binary else PathScorer(num_paths, 1 + num_profile_steps)


@dataclass
class PathRanker(Ranker):
    floor: float  # see Trie
    profile_steps: np.ndarray
    scorer: PathScorer | BinaryPathScorer
    mean_reached: float  # about how many entities the paths reach for a question

    @cached_property
    def trie(self) -> Trie:
        return build_trie(self.paths, self.floor)

    def gather(self, terrain: Terrain, queries: Queries, listed: Listed, extra: int) -> Evidence:
        return gather_evidence(terrain, self.trie, self.statistics, queries, listed, extra)

    def features(self, terrain: Terrain, queries: Queries, evidence: Evidence) -> Features:
        return build_features(terrain, self.profile_steps, queries, evidence)

    def score(self, terrain: Terrain, queries: Queries, evidence: Evidence) -> np.ndarray:
        """The score of each row of the evidence."""
        with torch.no_grad():
            return self.scale * self.scorer(self.features(terrain, queries, evidence)).cpu().numpy()

    def path_weights(
        self, terrain: Terrain, queries: Queries, listed: Listed
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each (entity, path) that meet among the listed candidates, and the score lost without the path."""
        evidence = self.gather(terrain, queries, listed, extra=0)
        everyone = np.ones(len(evidence.entity), bool)
        row, path, weight = path_weights(
            self.scorer, self.features(terrain, queries, evidence), evidence, everyone
        )
        return evidence.entity[row], path, self.scale * weight

    def candidates(self, terrain: Terrain, queries: Queries, listed: Listed) -> Scored:
        evidence = self.gather(terrain, queries, listed, ALL_REACHED)
        score = self.score(terrain, queries, evidence)
        return Scored(queries, evidence.row_ptr, evidence.entity, score, evidence.listed_row)

    def prior(self, terrain: Terrain) -> np.ndarray:
        entities, query = np.arange(terrain.stored.num_entities), open_queries(self.step, np.zeros(1))
        parts = (Evidence.without_paths(entities[rows]) for rows in slices(len(entities), _ROWS_AT_ONCE))
        return np.concatenate([self.score(terrain, query, part) for part in parts])

    def reasons(self, terrain: Terrain, query: Queries, listed: Listed, most: int) -> Iterator[Reason]:
        return grounded(
            terrain, query, self.paths, self.floor, self.path_weights(terrain, query, listed), most
        )

    def batch_size(self, memory: int) -> int:
        cached = np.clip(_ROWS_AT_ONCE // self.mean_reached, 4, _MOST_QUERIES_AT_ONCE)
        return max(int(min(cached, memory // (_BYTES_A_ROW * self.mean_reached))), 1)

    def comparable(self, logit: np.ndarray, log_total: np.ndarray, competes: np.ndarray) -> np.ndarray:
        if isinstance(self.scorer, BinaryPathScorer):
            return logit  # the paper ranks facts by its classifier's own output
        return super().comparable(logit, log_total, competes)


def grounded(
    terrain: Terrain,
    query: Queries,
    paths: list[StepPath],
    floor: float,
    weights: tuple[np.ndarray, np.ndarray, np.ndarray],
    most: int,
) -> Iterator[Reason]:
    """Chains for each entity's ``most`` weightiest paths, given the result of ``path_weights``."""
    entity, path, weight = weights
    shown = weightiest(entity, weight * (path > 0), most)
    for chosen, entries in split_by(path[shown], shown).items():
        chains = ground(terrain, query, paths[chosen], floor, entity[entries])
        columns = chains.entities, chains.steps, weight[entries], chains.number
        for ends, steps, lost, count in zip(*(column.tolist() for column in columns), strict=True):
            yield Reason(ends, steps, lost, int(count))
