"""What is learned about one relation in one direction, whatever graph it is then used on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from pyg_dapath.nn.path_scorer import BinaryPathScorer, Features, PathScorer
from pyg_dapath.paths.evidence import Evidence, Listed, gather_evidence
from pyg_dapath.paths.features import build_features, path_weights
from pyg_dapath.paths.queries import Queries, Terrain
from pyg_dapath.paths.statistics import PathStatistics
from pyg_dapath.paths.trie import StepPath, Trie, build_trie


def new_scorer(binary: bool, num_paths: int, num_profile_steps: int) -> PathScorer | BinaryPathScorer:
    return BinaryPathScorer(num_paths) if binary else PathScorer(num_paths, 1 + num_profile_steps)


@dataclass
class Ranker:
    """The paths of one step, and the scorer that weighs them."""

    step: int
    paths: list[StepPath]  # the empty path comes first
    statistics: PathStatistics
    weights: np.ndarray  # [paths] the mean score that a true answer loses without the path
    floor: float
    profile_steps: np.ndarray
    scorer: PathScorer | BinaryPathScorer
    mean_reached: float  # about how many entities the paths reach for a question
    loops: bool  # whether an entity is ever its own answer
    scale: float = 1.0  # calibrates the softmax of the scores

    @cached_property
    def trie(self) -> Trie:
        return build_trie(self.paths, self.floor)

    @property
    def device(self) -> torch.device:
        return self.scorer.bias.device

    def gather(self, terrain: Terrain, queries: Queries, listed: Listed, extra: int) -> Evidence:
        return gather_evidence(terrain, self.trie, self.statistics, queries, listed, extra)

    def features(self, terrain: Terrain, queries: Queries, evidence: Evidence) -> Features:
        return build_features(terrain.stored, self.profile_steps, queries, evidence, self.device)

    def score(self, terrain: Terrain, queries: Queries, evidence: Evidence) -> np.ndarray:
        """The score of each row of the evidence."""
        with torch.no_grad():
            return self.scale * self.scorer(self.features(terrain, queries, evidence)).cpu().numpy()

    def comparable(self, logit: np.ndarray, log_total: np.ndarray, competes: np.ndarray) -> np.ndarray:
        """Scores that mean the same for every head: a candidate's log-odds against its question's others.

        ``competes`` says whether the candidate is among those summed in ``log_total``.
        """
        if isinstance(self.scorer, BinaryPathScorer):
            return logit  # the paper ranks facts by its classifier's own output
        log_share = logit - log_total
        others = 1 - np.exp(np.minimum(log_share, 0)) * competes
        return (log_share - np.log(np.maximum(others, 1e-13))).astype(np.float32)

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
