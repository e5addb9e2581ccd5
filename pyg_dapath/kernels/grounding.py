"""Turn a relation path back into the facts that it walked over."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import kernel
from pyg_dapath.kernels.lookup import GraphArrays, edge_range, position
from pyg_dapath.kernels.queries import Queries, hidden_target
from pyg_dapath.kernels.scratch import Scratch
from pyg_dapath.kernels.trie import RelationPath


class Chains(NamedTuple):
    """Walks along relation paths, one to a row."""

    entities: np.ndarray  # [n, hops + 1] from the head on
    probability: np.ndarray  # [n] of a random walk along the path
    number: np.ndarray  # [n] how many chains of its path end where it does


def ground(
    graph: GraphArrays,
    query: Queries,
    path: RelationPath,
    floor: float,
    ends: np.ndarray,
    most: int,
    scratch: Scratch,
) -> Chains:
    """The chains from one question's head to each end, over the edges that :func:`follow` takes.

    An end with more than ``most`` gets that many, evenly spaced.
    """
    return Chains(
        *_ground(
            graph.merged, query, np.array(path, np.int32), floor, ends.astype(np.int64), most, scratch.place
        )
    )


@kernel
def _ground(
    index: Index,
    query: Queries,
    path: np.ndarray,
    floor: float,
    ends: np.ndarray,
    most: int,
    entry_of: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    head, hidden = query.head[0], query.hidden[0]
    # Every edge that a hop takes carries at least the floor.
    room = 1 + len(path) * int(min(len(index.target), 1.01 / floor + 1))
    # An *entry* is an entity after some hops. The edges into it form a list.
    entity, last_edge = np.empty(room, np.int32), np.empty(room, np.int32)
    total, chance, count = np.empty(room, np.float32), np.empty(room), np.empty(room)
    origin, edge_before = np.empty(room, np.int32), np.empty(room, np.int32)
    entity[0], total[0], count[0] = head, 1.0, 1.0
    start, stop, edges = 0, 1, 0
    for hop, edge_type in enumerate(path):
        is_last = hop == len(path) - 1
        sources, start = range(start, stop), stop
        for source in sources:
            low, high = edge_range(index, entity[source], edge_type)
            barred = hidden_target(index.target, hidden, low, high)
            choices = high - low - (barred >= 0)
            # The margin keeps a hop that `follow` took by adding the same numbers in another order.
            if not 0 < choices * floor <= total[source] * 1.001:
                continue
            chance[source] = 1 / choices
            for reached in index.target[low:high]:
                if (reached == head and not is_last) or reached == barred:
                    continue
                if entry_of[reached] < start:
                    entry_of[reached], entity[stop] = stop, reached
                    total[stop], count[stop], last_edge[stop] = 0.0, 0.0, -1
                    stop += 1
                entry = entry_of[reached]
                total[entry] += total[source] / choices
                count[entry] += count[source]
                origin[edges], edge_before[edges], last_edge[entry] = source, last_edge[entry], edges
                edges += 1

    rows = 0
    for end in ends:
        rows += int(min(count[entry_of[end]], most)) if entry_of[end] >= start else 0
    chain, probability, number = np.empty((rows, len(path) + 1), np.int64), np.ones(rows), np.empty(rows)
    for end in ends:
        taken = int(min(count[entry_of[end]], most)) if entry_of[end] >= start else 0
        for i in range(taken):
            rows, entry = rows - 1, entry_of[end]
            # Count the chains off, edge by edge, down to the wanted one.
            number[rows], place = count[entry], np.floor(i * count[entry] / taken)
            for hop in range(len(path), 0, -1):
                chain[rows, hop], edge = entity[entry], last_edge[entry]
                while place >= count[origin[edge]] and edge_before[edge] >= 0:
                    place, edge = place - count[origin[edge]], edge_before[edge]
                entry = origin[edge]
                probability[rows] *= chance[entry]
            chain[rows, 0] = head
    for reached in entity[1:stop]:
        entry_of[reached] = 0
    return chain, probability, number


@kernel
def original_types(graph: GraphArrays, query: Queries, chain: np.ndarray, path: np.ndarray) -> np.ndarray:
    """The visible original type behind each merged one of a chain, preferring one that reads forwards."""
    original, hidden, found = graph.original, query.hidden_original[0], np.full(len(path), -1)
    for hop in range(len(path)):
        source, target = chain[hop], chain[hop + 1]
        for group in range(original.group_ptr[source], original.group_ptr[source + 1]):
            edge_type = original.group_type[group]
            if graph.merged_type[edge_type] == path[hop] and (
                found[hop] < 0 or found[hop] % 2 > edge_type % 2
            ):
                edge = position(
                    original.target, original.edge_ptr[group], original.edge_ptr[group + 1], target
                )
                if edge >= 0 and hidden_target(original.target, hidden, edge, edge + 1) < 0:
                    found[hop] = edge_type
    return found
