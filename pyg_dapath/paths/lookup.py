"""Look-ups in the CSR index."""

import numpy as np

from pyg_dapath.graph import Index
from pyg_dapath.parallel import kernel, subroutine


@subroutine
def position(values: np.ndarray, start: int, stop: int, wanted: int) -> int:
    """Where ``wanted`` is in the sorted ``values[start:stop]``, or -1."""
    low, high = np.int64(start), np.int64(stop)
    while low < high:
        middle = (low + high) >> 1
        if values[middle] < wanted:
            low = middle + 1
        else:
            high = middle
    return int(low) if low < stop and values[low] == wanted else -1


@subroutine
def edge_range(index: Index, entity: int, step: int) -> tuple[int, int]:
    """The slice of ``index.target`` that a step leads to from an entity."""
    group = position(index.group_step, index.group_ptr[entity], index.group_ptr[entity + 1], step)
    return (0, 0) if group < 0 else (int(index.edge_ptr[group]), int(index.edge_ptr[group + 1]))


@kernel
def step_degree(index: Index, entities: np.ndarray, step: int) -> np.ndarray:
    """How many edges of one step leave each entity."""
    degree = np.empty(len(entities), np.int64)
    for i in range(len(entities)):
        start, stop = edge_range(index, entities[i], step)
        degree[i] = stop - start
    return degree


@kernel
def has_edge(index: Index, source: np.ndarray, step: int, target: np.ndarray) -> np.ndarray:
    """Whether one step leads from each source to its target."""
    found = np.empty(len(source), np.bool_)
    for i in range(len(source)):
        start, stop = edge_range(index, source[i], step)
        found[i] = position(index.target, start, stop, target[i]) >= 0
    return found


@kernel
def _fill_links(index: Index, source: np.ndarray, target: np.ndarray, found: np.ndarray) -> int:
    most = 0
    for i in range(len(source)):
        count = 0
        for group in range(index.group_ptr[source[i]], index.group_ptr[source[i] + 1]):
            if position(index.target, index.edge_ptr[group], index.edge_ptr[group + 1], target[i]) >= 0:
                if count < found.shape[1]:
                    found[i, count] = index.group_step[group]
                count += 1
        most = max(most, count)
    return most


def links(index: Index, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """``[n, most]``: the steps that lead straight from each source to its target, padded with -1."""
    source, target = source.astype(np.int64), target.astype(np.int64)
    width = _fill_links(index, source, target, np.empty((len(source), 0), np.int32))
    found = np.full((len(source), width), -1, np.int32)
    _fill_links(index, source, target, found)
    return found


def runs_of(ptr: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows from ``ptr[i]`` to ``ptr[i + 1]`` for each chosen ``i``, and which choice each row is for."""
    starts = ptr[chosen]
    sizes = ptr[chosen + 1] - starts
    owner = np.repeat(np.arange(len(chosen)), sizes)
    rows = np.arange(len(owner))
    rows += np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    return rows, owner


def common_steps(index: Index, entities: np.ndarray, count: int) -> np.ndarray:
    """The steps that leave the most of these entities."""
    uses = np.bincount(index.group_step[runs_of(index.group_ptr, entities)[0]], minlength=index.num_steps)
    return np.argsort(-uses, kind="stable")[: min(count, np.count_nonzero(uses))]


def degrees(index: Index) -> np.ndarray:
    """How many edges leave each entity."""
    return np.diff(index.edge_ptr[index.group_ptr])


def oriented(facts: np.ndarray, step: int) -> np.ndarray:
    """The facts of one relation as ``[n, 2]`` (head, answer) pairs of one of its steps."""
    return facts[:, [2, 0]] if step % 2 else facts[:, [0, 2]]


def split_by(key: np.ndarray, rows: np.ndarray) -> dict[int, np.ndarray]:
    """The rows of each key, in their order."""
    order = np.argsort(key, kind="stable")
    keys, starts = np.unique(key[order], return_index=True)
    return dict(zip(keys.tolist(), np.split(rows[order], starts[1:]), strict=False))
