"""What is learned about one relation in one direction, whatever graph it is then used on."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import places
from pyg_dapath.kernels.queries import Candidates, Queries
from pyg_dapath.kernels.statistics import PathStatistics
from pyg_dapath.kernels.trie import RelationPath
from pyg_dapath.rules.path_graph import PathGraph

# A path that weighs less would be shown as +0.00.
_LEAST_WEIGHT = 0.0051


class Scored(NamedTuple):
    """The candidates of a batch of questions that were reached or listed, each question's head among them."""

    row_ptr: np.ndarray  # [questions + 1]
    entity: np.ndarray  # [rows]
    score: np.ndarray  # [rows]
    listed_row: np.ndarray  # [listed] the row of each listed candidate


class Support(NamedTuple):
    """Chains of facts to some candidates of one question. Those of one path to one candidate are adjacent."""

    entities: np.ndarray  # [n, hops + 1] from the head on, padded with -1
    path: np.ndarray  # [n, hops] merged edge types, padded with -1
    probability: np.ndarray  # [n] of a random walk along the path
    number: np.ndarray  # [n] how many chains the path has to the candidate
    weight: np.ndarray  # [n] the logit that the candidate loses without the path

    @classmethod
    def empty(cls, hops: int) -> "Support":
        return cls(
            np.empty((0, hops + 1), np.int64),
            np.empty((0, hops), np.int64),
            np.empty(0),
            np.empty(0),
            np.empty(0),
        )


@dataclass
class RuleModel(ABC):
    """Scores the answers of one edge type, and says why."""

    edge_type: int
    paths: list[RelationPath]  # the empty path comes first
    statistics: PathStatistics
    weights: np.ndarray  # [paths] the mean score that a true answer loses without the path
    loops: bool  # whether an entity is ever its own answer
    scale: float = field(default=1.0, kw_only=True)  # calibrates the softmax of the scores

    @abstractmethod
    def candidates(self, graph: PathGraph, queries: Queries, listed: Candidates) -> Scored:
        """Score every entity that is reached, and the listed ones."""

    @abstractmethod
    def prior(self, graph: PathGraph, count: int) -> np.ndarray:
        """The score of each of the first ``count`` entities when nothing reaches it."""

    @abstractmethod
    def support(
        self, graph: PathGraph, query: Queries, listed: Candidates, paths: int, chains: int
    ) -> Support:
        """Some chains of each of the weightiest paths to each listed candidate of one question."""

    @abstractmethod
    def batch_size(self, memory: int) -> int:
        """How many questions to ask at once, within that many bytes."""

    def comparable(self, logit: np.ndarray, log_total: np.ndarray, competes: np.ndarray) -> np.ndarray:
        """Scores that mean the same for every head: a candidate's log-odds against its question's others.

        ``competes`` says whether the candidate is among those summed in ``log_total``.
        """
        log_share = logit - log_total
        others = 1 - np.exp(np.minimum(log_share, 0)) * competes
        return (log_share - np.log(np.maximum(others, 1e-13))).astype(np.float32)


def weightiest(entity: np.ndarray, weight: np.ndarray, most: int) -> np.ndarray:
    """The places of each entity's ``most`` largest weights, of those worth showing."""
    order = np.lexsort((-weight, entity))
    order = order[weight[order] >= _LEAST_WEIGHT]
    return order[places(entity[order]) < most]
