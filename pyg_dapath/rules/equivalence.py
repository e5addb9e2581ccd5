"""Relations that say the same thing: a mirror, a second spelling, the two directions of a symmetric one."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph import Index
from pyg_dapath.graph.directions import opposite
from pyg_dapath.kernels.overlap import count_overlaps

# Two edge types are equivalent when each links at least this share of the other's pairs.
_EQUIVALENT = 0.75
_LEAST_FACTS = 5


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
