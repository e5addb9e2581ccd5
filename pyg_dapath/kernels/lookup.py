"""Look-ups in the CSR index."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import kernel, subroutine


class GraphArrays(NamedTuple):
    """A graph as the path kernels see it."""

    original: Index  # the facts as the user gave them
    merged: Index  # the same, with equivalent edge types as one, so that no path is found once per spelling
    merged_type: np.ndarray  # [edge types] the merged type of each original one
    back_chance: np.ndarray  # [merged edges] the chance that a walk from the edge's target goes back along it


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
def edge_range(index: Index, entity: int, edge_type: int) -> tuple[int, int]:
    """The slice of ``index.target`` that an edge type leads to from an entity."""
    group = position(index.group_type, index.group_ptr[entity], index.group_ptr[entity + 1], edge_type)
    return (0, 0) if group < 0 else (int(index.edge_ptr[group]), int(index.edge_ptr[group + 1]))


@subroutine
def find_edge(index: Index, source: int, edge_type: int, target: int) -> int:
    """The edge's place in ``index.target``, or -1."""
    start, stop = edge_range(index, source, edge_type)
    return position(index.target, start, stop, target)


def type_degree(index: Index, entities: np.ndarray, edge_type: int) -> np.ndarray:
    """How many edges of one type leave each entity."""
    return _type_degree(index, entities.astype(np.int64), int(edge_type))


@kernel
def _type_degree(index: Index, entities: np.ndarray, edge_type: int) -> np.ndarray:
    degree = np.empty(len(entities), np.int64)
    for i in range(len(entities)):
        start, stop = edge_range(index, entities[i], edge_type)
        degree[i] = stop - start
    return degree


def has_edge(index: Index, source: np.ndarray, edge_type: np.ndarray | int, target: np.ndarray) -> np.ndarray:
    """Whether an edge type leads from each source to its target."""
    return find_edges(index, source, edge_type, target) >= 0


def find_edges(
    index: Index, source: np.ndarray, edge_type: np.ndarray | int, target: np.ndarray
) -> np.ndarray:
    return _find_edges(index, np.array(np.broadcast_arrays(source, edge_type, target), np.int64))


@kernel
def _find_edges(index: Index, edges: np.ndarray) -> np.ndarray:
    found = np.empty(edges.shape[1], np.int64)
    for i in range(len(found)):
        found[i] = find_edge(index, edges[0, i], edges[1, i], edges[2, i])
    return found


def types_between(index: Index, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every edge that leads straight from a source to its target: the pair's row, and the edge's type."""
    ends = source.astype(np.int64), target.astype(np.int64)
    found = np.empty((2, _types_between(index, *ends, np.empty((2, 0), np.int64))), np.int64)
    _types_between(index, *ends, found)
    return found[0], found[1]


@kernel
def _types_between(index: Index, source: np.ndarray, target: np.ndarray, found: np.ndarray) -> int:
    count = 0
    for i in range(len(source)):
        for group in range(index.group_ptr[source[i]], index.group_ptr[source[i] + 1]):
            if position(index.target, index.edge_ptr[group], index.edge_ptr[group + 1], target[i]) >= 0:
                if count < found.shape[1]:
                    found[0, count], found[1, count] = i, index.group_type[group]
                count += 1
    return count


@kernel
def fill_back_chance(index: Index, first_group: int, last_group: int, chance: np.ndarray) -> None:
    for group in range(first_group, last_group):
        for edge in range(index.edge_ptr[group], index.edge_ptr[group + 1]):
            start, stop = edge_range(index, index.target[edge], index.inverse[index.group_type[group]])
            chance[edge] = 1 / (stop - start)
