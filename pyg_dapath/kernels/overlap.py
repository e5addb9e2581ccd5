"""Which edge types link the same pairs."""

import numpy as np

from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import kernel

#: A pair that more edge types link is a placeholder, such as (unknown, n/a), and says nothing about them.
MOST_TYPES_A_PAIR = 64


@kernel
def count_overlaps(index: Index) -> tuple[np.ndarray, np.ndarray]:
    """Keys ``first * edge types + second`` of two distinct types, and how many pairs both link.

    A pair counts in one of its directions only. Self-loops do not count.
    """
    group_ptr, group_type, edge_ptr, target, inverse = index
    last = np.full(len(group_ptr) - 1, -1, np.int64)  # the latest edge into each entity
    linking = np.zeros(len(last), np.int32)  # how many edges the current source has into it
    most = 0
    for source in range(len(last)):
        most = max(most, edge_ptr[group_ptr[source + 1]] - edge_ptr[group_ptr[source]])
    before, type_of = np.empty(most, np.int64), np.empty(most, np.int64)
    counts = {-1: 0}
    for source in range(len(last)):
        first, stop = edge_ptr[group_ptr[source]], edge_ptr[group_ptr[source + 1]]
        for edge in range(first, stop):
            linking[target[edge]] += 1
        for group in range(group_ptr[source], group_ptr[source + 1]):
            for edge in range(edge_ptr[group], edge_ptr[group + 1]):
                if target[edge] > source and 1 < linking[target[edge]] <= MOST_TYPES_A_PAIR:
                    other = last[target[edge]]
                    before[edge - first], type_of[edge - first], last[target[edge]] = (
                        other,
                        group_type[group],
                        edge,
                    )
                    while other >= first:
                        key = type_of[other - first] * len(inverse) + group_type[group]
                        counts[key], other = counts.get(key, 0) + 1, before[other - first]
        for edge in range(first, stop):
            linking[target[edge]] = 0
    del counts[-1]
    keys, shared = np.empty(len(counts), np.int64), np.empty(len(counts), np.int64)
    for i, (key, count) in enumerate(counts.items()):
        keys[i], shared[i] = key, count
    return keys, shared
