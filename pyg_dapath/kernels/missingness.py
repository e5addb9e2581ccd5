"""Look up how many answers each head is likely to lack."""

import numpy as np

from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import kernel


@kernel
def log_rates(
    original: Index, table: np.ndarray, edge_type: int, heads: np.ndarray, bucket: np.ndarray
) -> np.ndarray:
    """``[n, 3]``: the mean, least and greatest of ``table[other, bucket]`` over each head's other types.

    A head with no other edge type gets the table's last row.
    """
    found = np.empty((len(heads), 3))
    for i in range(len(heads)):
        total, count, least, most = 0.0, 0, np.inf, -np.inf
        for group in range(original.group_ptr[heads[i]], original.group_ptr[heads[i] + 1]):
            if original.group_type[group] != edge_type:
                rate = table[original.group_type[group], bucket[i]]
                total, count, least, most = total + rate, count + 1, min(least, rate), max(most, rate)
        if count == 0:
            total = least = most = table[-1, bucket[i]]
        found[i, 0], found[i, 1], found[i, 2] = total / max(count, 1), least, most
    return found
