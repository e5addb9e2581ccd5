"""Turn a relation path back into the facts that it walked over."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.kernels.compile import kernel
from pyg_dapath.kernels.lookup import GraphArrays, edge_range, position
from pyg_dapath.kernels.queries import Queries, hidden_target
from pyg_dapath.kernels.scratch import Scratch
from pyg_dapath.kernels.trie import RelationPath

# A chain that comes back to an entity is a poor reason, so it is taken only for want of another.
_LOOP_PENALTY = 1e-12


class Chains(NamedTuple):
    """The likeliest chain of one path to each of several entities."""

    entities: np.ndarray  # [n, hops + 1] from the head on
    edge_types: np.ndarray  # [n, hops] the original edge type of each hop
    number: np.ndarray  # [n] how many chains there are; 0 if the path does not reach the entity


def ground(
    graph: GraphArrays, query: Queries, path: RelationPath, floor: float, ends: np.ndarray, scratch: Scratch
) -> Chains:
    """Chains from the head of one question, over the edges that :func:`follow` takes."""
    return Chains(
        *_ground(graph, query, np.array(path, np.int32), floor, ends.astype(np.int64), scratch.place)
    )


@kernel
def _ground(
    graph: GraphArrays, query: Queries, path: np.ndarray, floor: float, ends: np.ndarray, entry_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    index, head, hidden = graph.merged, query.head[0], query.hidden[0]
    # Every entity that a hop reaches carries at least the floor.
    room = 1 + len(path) * int(min(len(entry_of), 1.01 / floor + 1))
    entity, parent = np.empty(room, np.int32), np.empty(room, np.int32)
    total, best, number = np.empty(room, np.float32), np.empty(room), np.empty(room)
    entity[0], total[0], best[0], number[0] = head, 1.0, 1.0, 1.0
    start, stop = 0, 1
    for edge_type in path:
        sources, start = range(start, stop), stop
        for source in sources:
            low, high = edge_range(index, entity[source], edge_type)
            barred = hidden_target(index.target, hidden, low, high)
            choices = high - low - (barred >= 0)
            # The margin keeps a hop that `follow` took by adding the same numbers in another order.
            if not 0 < choices * floor <= total[source] * 1.001:
                continue
            for edge in range(low, high):
                reached = index.target[edge]
                if reached == head or reached == barred:
                    continue
                if entry_of[reached] < start:
                    entry_of[reached], entity[stop] = stop, reached
                    total[stop], best[stop], number[stop] = 0.0, 0.0, 0.0
                    stop += 1
                entry = entry_of[reached]
                total[entry] += total[source] / choices
                number[entry] += number[source]
                likelihood, earlier = best[source] / choices, source
                while likelihood > best[entry] and earlier > 0:
                    likelihood *= _LOOP_PENALTY if entity[earlier] == reached else 1.0
                    earlier = parent[earlier]
                if likelihood > best[entry]:
                    best[entry], parent[entry] = likelihood, source

    chain = np.zeros((len(ends), len(path) + 1), np.int64)
    edge_types, count = np.zeros((len(ends), len(path)), np.int64), np.zeros(len(ends))
    for i in range(len(ends)):
        entry = entry_of[ends[i]]
        if entry >= start and entity[entry] == ends[i]:
            count[i], chain[i, len(path)] = number[entry], ends[i]
            for hop in range(len(path) - 1, -1, -1):
                entry = parent[entry]
                chain[i, hop] = entity[entry]
            for hop, edge_type in enumerate(original_types(graph, query, chain[i], path)):
                edge_types[i, hop] = edge_type
    for reached in entity[1:stop]:
        entry_of[reached] = 0
    return chain, edge_types, count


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
