"""Whether a fact would make its relation hold both ways, or run in a circle."""

import numpy as np

from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import kernel
from pyg_dapath.kernels.lookup import edge_range, position

OPEN, MUTUAL, CIRCLE = 0, 1, 2
_MOST_VISITED = 64


@kernel
def closed_cycles(index: Index, edge_type: int, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """For each new edge, whether its type leads back from the target in one hop, in more, or not nearby."""
    found, queue = np.full(len(source), OPEN), np.empty(_MOST_VISITED, np.int64)
    for i in range(len(source)):
        first, last = edge_range(index, source[i], index.inverse[edge_type])
        if first == last or source[i] == target[i]:
            continue
        queue[0], size = target[i], 1
        for visited in range(_MOST_VISITED):
            if visited == size:
                break
            if position(index.target, first, last, queue[visited]) >= 0:
                found[i] = CIRCLE if visited else MUTUAL
                break
            start, stop = edge_range(index, queue[visited], edge_type)
            for edge in range(start, min(stop, start + _MOST_VISITED - size)):
                queue[size], size = index.target[edge], size + 1
    return found
