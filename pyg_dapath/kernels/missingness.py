"""Look up how many answers each head is likely to lack."""

import numpy as np

from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import kernel
from pyg_dapath.kernels.queries import hidden_target


@kernel
def log_rates(
    original: Index,
    table: np.ndarray,
    first_link: int,
    heads: np.ndarray,
    hidden: np.ndarray,
    bucket: np.ndarray,
) -> np.ndarray:
    """``[n, 3]``: the mean, least and greatest of ``table[other, bucket]`` over each head's visible types.

    NaN marks a type to pass over. Links say far less than facts, and count only for a head with no fact. One
    with neither gets the table's last row.
    """
    found = np.empty((len(heads), 3))
    for i in range(len(heads)):
        total, count, least, most, has_facts = 0.0, 0, np.inf, -np.inf, False
        for group in range(original.group_ptr[heads[i]], original.group_ptr[heads[i] + 1]):
            if original.group_type[group] >= first_link and has_facts:
                break
            rate, start, stop = (
                table[original.group_type[group], bucket[i]],
                original.edge_ptr[group],
                original.edge_ptr[group + 1],
            )
            if rate == rate and (
                stop - start > 1 or hidden_target(original.target, hidden[i], start, stop) < 0
            ):
                total, count, least, most = total + rate, count + 1, min(least, rate), max(most, rate)
                has_facts = original.group_type[group] < first_link
        if count == 0:
            total = least = most = table[-1, bucket[i]]
        found[i, 0], found[i, 1], found[i, 2] = total / max(count, 1), least, most
    return found
