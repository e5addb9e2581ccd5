"""The fact model: two log density ratios for a fact, from the questions of both its ends.

The head for missing facts says: for each non-fact that looks like this one, how many of the graph's facts
look so when they are hidden. The head for wrong facts says: how much commoner is this look among errors than
among the graph's facts. Times a rate, either is a probability.
"""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from pyg_dapath.arrays import slices, take
from pyg_dapath.graph.directions import edge_type_of, is_inverse, opposite, relation_of
from pyg_dapath.inference.evidence import EndFeatures, Evidence, PairFeatures
from pyg_dapath.inference.posterior import Bell, Bounds, Prior
from pyg_dapath.inference.rates import LOG_RATES
from pyg_dapath.inference.regularities import Regularities
from pyg_dapath.nn.fact_network import FactNetwork
from pyg_dapath.rules.equivalence import PairTable

#: The heads.
MISSING, WRONG = 0, 1
#: Each set of weights is trained without one of this many parts of the facts.
FOLDS = 3
# The features that are logs are about this large.
_TYPICAL_LOG = 4.0
_ROWS_AT_ONCE = 2048


Item = TypeVar("Item")


class ByKind(NamedTuple, Generic[Item]):
    """One for each kind of rate."""

    missing: Item
    #: Of missing facts that the graph holds a copy of. Facts may go missing with their copies, or alone.
    copied: Item
    wrong: Item


PRIORS = ByKind(
    missing=Prior(largest=50, own=Bell(-5, 6), exact=(0.3, 0.75), none=0.01),
    copied=Prior(largest=50, own=Bell(-5, 6), exact=(0.8, 0.8), none=0.06),
    # Every real graph has true facts that look just like errors, so a clean one can never be ruled out.
    wrong=Prior(largest=0.6, own=Bell(-3.5, 1.5), exact=(0.9, 0.9), none=0.37),
)


def is_near_copy(copy_likeness: np.ndarray) -> np.ndarray:
    return copy_likeness > 0.5


class Inputs(NamedTuple):
    """Evidence as the network takes it."""

    x: Tensor  # [n, 2, features]
    edge_type: Tensor  # [n, 2]
    base: Tensor  # [n, heads] the log ratios by counts alone

    @classmethod
    def of(cls, evidence: Evidence, relations: np.ndarray) -> "Inputs":
        """The network has weights for the edge types of the learned ``relations`` alone."""
        ends, pair = evidence.ends, evidence.pair
        by_end = np.where(ends.is_asked, ends.share + ends.missing, np.nan)
        # Growth can crowd one end's question but not flatter it, so the better end then counts more.
        even = np.exp(-pair.growth)
        estimate = even * np.nanmean(by_end, axis=1) + (1 - even) * np.nanmax(by_end, axis=1) + pair.copy
        missing = estimate + pair.cycle + 3 * pair.experience
        wrong = -estimate / _TYPICAL_LOG - pair.cycle + pair.experience

        at_each_end = evidence.pair_table[:, None] * ends.is_asked[:, :, None]
        x = np.concatenate([evidence.end_table, at_each_end], axis=2) / _SCALES
        asked = evidence.edges[:, 1]
        edge_type = edge_type_of(np.searchsorted(relations, relation_of(asked)), is_inverse(asked))
        columns = x, np.column_stack([edge_type, opposite(edge_type)]), np.column_stack([missing, wrong])
        return cls(*map(torch.from_numpy, columns))


_NAMES = [*EndFeatures._fields, *PairFeatures._fields]
_SCALES = np.where(
    np.isin(_NAMES, ["votes", "nearest_votes", "is_unanswered", "is_asked", "copy_likeness"]), 1, _TYPICAL_LOG
).astype(np.float32)


def new_network(relations: np.ndarray) -> FactNetwork:
    return FactNetwork(len(_NAMES), len([MISSING, WRONG]), 2 * len(relations), FOLDS)


def log_ratios(network: FactNetwork, inputs: Inputs) -> Tensor:
    """``[folds, n, heads]``"""
    return inputs.base + network(inputs.x, inputs.edge_type)


class FactModel(NamedTuple):
    relations: np.ndarray  # those that were learned, in order
    regularities: Regularities
    network: FactNetwork
    bounds: ByKind[Bounds]

    @classmethod
    def blank(cls, edge_types: Iterable[int], num_relations: int) -> "FactModel":
        """One that knows nothing beyond a fact's shares and its ends' Good-Turing counts."""
        no_pairs = PairTable(np.empty(0, np.int64), np.empty(0))
        zeros = np.zeros(num_relations)
        regularities = Regularities(no_pairs, no_pairs, np.zeros((num_relations, 3)), zeros, zeros + 1)
        relations = np.unique(relation_of(np.fromiter(edge_types, np.int64)))
        unbounded = Bounds(
            np.zeros((len(relations), len(LOG_RATES)), np.float16), zeros[relations], zeros[relations]
        )
        return cls(relations, regularities, new_network(relations), ByKind(unbounded, unbounded, unbounded))

    def place(self, edge_type: np.ndarray) -> np.ndarray:
        """Of each one's relation, among the learned."""
        return np.searchsorted(self.relations, relation_of(edge_type))

    def is_copied(self, edge_type: np.ndarray, copy_likeness: np.ndarray) -> np.ndarray:
        """Whether each missing fact falls under the rate of those with a copy."""
        relations, row = np.unique(self.place(edge_type), return_inverse=True)
        return is_near_copy(copy_likeness) & take(self.bounds.copied, relations).is_known[row]

    @torch.no_grad()
    def log_ratio(self, evidence: Evidence, head: int, fold: np.ndarray | None = None) -> np.ndarray:
        """The mean over the folds, or each row's by the weights that were trained without its ``fold``."""
        found = np.empty((FOLDS, len(evidence.edges)))
        for rows in slices(len(evidence.edges), _ROWS_AT_ONCE):
            found[:, rows] = log_ratios(self.network, Inputs.of(take(evidence, rows), self.relations))[
                :, :, head
            ].numpy()
        return found.mean(axis=0) if fold is None else found[fold, np.arange(len(fold))]
