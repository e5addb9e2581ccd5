"""Relations that say the same thing: a mirror, a second spelling, the two directions of a symmetric one."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph import Index
from pyg_dapath.graph.directions import opposite
from pyg_dapath.kernels.lookup import find_edges, types_between
from pyg_dapath.kernels.overlap import count_overlaps

# Two edge types are equivalent when each links at least this share of the other's pairs.
_EQUIVALENT = 0.75
_LEAST_FACTS = 5
# From this share on, they are taken to go missing together more and more often.
_ALIKE = 0.5
# The odds that a fact is missing, before anything is learned.
_USUAL_ODDS = 1 / 9


class Overlaps(NamedTuple):
    """A row for each edge type and each other one that links some of its pairs, sorted by both."""

    edge_type: np.ndarray
    other: np.ndarray
    shared: np.ndarray  # the pairs that both link
    size: np.ndarray  # the pairs of ``edge_type``
    other_size: np.ndarray

    @classmethod
    def of(cls, index: Index) -> "Overlaps":
        count = max(index.num_edge_types, 1)
        keys, shared = count_overlaps(index)
        one, two = np.divmod(keys, count)
        orders = (one, two), (two, one), (opposite(one), opposite(two)), (opposite(two), opposite(one))
        keys, row = np.unique(np.concatenate([a * count + b for a, b in orders]), return_inverse=True)
        one, two = np.divmod(keys, count)
        size = np.bincount(index.group_type, np.diff(index.edge_ptr), count)
        return cls(one, two, np.bincount(row, np.tile(shared, len(orders))), size[one], size[two])

    @property
    def mutual(self) -> np.ndarray:
        """The share of the larger one's pairs that both link, or 0 with too few facts to tell."""
        is_known = np.minimum(self.size, self.other_size) >= _LEAST_FACTS
        return is_known * self.shared / np.maximum(self.size, self.other_size)

    @property
    def missing_together(self) -> np.ndarray:
        """The chance that the other edge is missing too, where a fact is.

        A near copy mostly is. So is any edge that is hardly ever seen without the fact, or it would be.
        """
        alike = (self.mutual - _ALIKE) / (_EQUIVALENT - _ALIKE)
        never_alone = 1 - (self.other_size - self.shared + 1) / (_USUAL_ODDS * self.shared)
        return np.maximum(alike, never_alone).clip(0, 1)

    def is_mirrored(self, index: Index, edges: np.ndarray) -> np.ndarray:
        """Whether the index holds each (source, edge type, target) under another, much overlapping type."""
        return PairTable.of(self.edge_type, self.other, self.mutual).largest(index, edges) >= _ALIKE


class PairTable(NamedTuple):
    """A number for some ordered pairs of edge types."""

    key: np.ndarray  # sorted
    value: np.ndarray

    @classmethod
    def of(
        cls, edge_type: np.ndarray, other: np.ndarray, value: np.ndarray, default: float = 0.0
    ) -> "PairTable":
        kept = value != default
        return cls(edge_type[kept].astype(np.int64) << 32 | other[kept], value[kept])

    def look_up(self, edge_type: np.ndarray, other: np.ndarray, default: float = 0.0) -> np.ndarray:
        key = edge_type.astype(np.int64) << 32 | other
        place = np.searchsorted(self.key, key)
        return np.where(np.append(self.key, -1)[place] == key, np.append(self.value, default)[place], default)

    def largest(self, index: Index, edges: np.ndarray, hidden: np.ndarray | None = None) -> np.ndarray:
        """For each (source, edge type, target), the largest number of any edge between the two, or 0.

        ``hidden`` has the edges that each may not see.
        """
        found = np.zeros(len(edges))
        rows = np.flatnonzero(np.isin(edges[:, 1], self.key >> 32))
        if not len(rows):
            return found
        row, other = types_between(index, edges[rows, 0], edges[rows, 2])
        if hidden is not None and hidden.shape[1]:
            edge = find_edges(index, edges[rows[row], 0], other, edges[rows[row], 2])
            is_visible = (hidden[rows[row]] != edge[:, None]).all(axis=1)
            row, other = row[is_visible], other[is_visible]
        np.maximum.at(found, rows[row], self.look_up(edges[rows[row], 1], other))
        return found


def merge_equivalent(overlaps: Overlaps, edge_types: np.ndarray) -> np.ndarray:
    """For each of all edge types, the first that is equivalent to it, which may be itself."""
    merged, is_equivalent = edge_types.copy(), overlaps.mutual >= _EQUIVALENT
    for one, two in zip(overlaps.edge_type[is_equivalent], overlaps.other[is_equivalent], strict=True):
        first, last = sorted((merged[one], merged[two]))
        merged[merged == last] = first
    return merged


def merged_keys(edges: np.ndarray, merged_type: np.ndarray, num_entities: int) -> np.ndarray:
    """One integer for each (source, edge type, target), which its inverse and its equivalents share."""
    source, edge_type, target = edges.T
    forward = (source * len(merged_type) + merged_type[edge_type]) * num_entities + target
    backward = (target * len(merged_type) + merged_type[opposite(edge_type)]) * num_entities + source
    return np.minimum(forward, backward)
