"""Turn a relation path back into the facts that it walked over."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph import Index
from pyg_dapath.parallel import kernel, subroutine
from pyg_dapath.paths.lookup import edge_range, position
from pyg_dapath.paths.queries import Queries, Terrain, hidden_end
from pyg_dapath.paths.trie import StepPath

# A chain that comes back to an entity is a poor reason, so it is taken only for want of another.
_LOOP_PENALTY = 1e-12


class Chains(NamedTuple):
    """The likeliest chain of one path to each of several entities."""

    entities: np.ndarray  # [n, hops + 1] from the head on
    steps: np.ndarray  # [n, hops] the stored step of each hop
    number: np.ndarray  # [n] how many chains there are; 0 if the path does not reach the entity


def ground(terrain: Terrain, query: Queries, path: StepPath, floor: float, ends: np.ndarray) -> Chains:
    """Chains from the head of one question, over the edges that :func:`follow` takes."""
    return Chains(*_ground(terrain, query, np.array(path, np.int32), floor, ends.astype(np.int64)))


@kernel
def _ground(
    terrain: Terrain, query: Queries, path: np.ndarray, floor: float, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    index, head, answer, hidden = terrain.walked, query.head[0], query.answer[0], query.hidden_walked[0]
    entities = len(index.group_ptr) - 1
    room = 1 + len(path) * entities
    entity, parent = np.empty(room, np.int32), np.empty(room, np.int32)
    total, best, number = np.empty(room, np.float32), np.empty(room), np.empty(room)
    entry_of = np.zeros(entities, np.int32)
    entity[0], total[0], best[0], number[0] = head, 1.0, 1.0, 1.0
    start, stop = 0, 1
    for step in path:
        sources, start = range(start, stop), stop
        for source in sources:
            low, high = edge_range(index, entity[source], step)
            barred = hidden_end(index.inverse, hidden, head, answer, int(entity[source]), step)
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
    steps, count = np.zeros((len(ends), len(path)), np.int64), np.zeros(len(ends))
    for i in range(len(ends)):
        entry = entry_of[ends[i]]
        if entry >= start and entity[entry] == ends[i]:
            count[i], chain[i, len(path)] = number[entry], ends[i]
            for hop in range(len(path) - 1, -1, -1):
                entry = parent[entry]
                chain[i, hop] = entity[entry]
                steps[i, hop] = _stored_step(terrain.stored, terrain.merged, query, chain[i, hop:], path[hop])
    return chain, steps, count


@subroutine
def _stored_step(stored: Index, merged: np.ndarray, query: Queries, pair: np.ndarray, walked: int) -> int:
    """The visible stored step behind a walked one, preferring a fact that reads forwards."""
    source, target, found = pair[0], pair[1], -1
    for group in range(stored.group_ptr[source], stored.group_ptr[source + 1]):
        step = stored.group_step[group]
        if merged[step] == walked and (found < 0 or found % 2 > step % 2):
            hidden = query.hidden_stored[0]
            barred = hidden_end(stored.inverse, hidden, query.head[0], query.answer[0], source, step)
            edge = position(stored.target, stored.edge_ptr[group], stored.edge_ptr[group + 1], target)
            if edge >= 0 and barred != target:
                found = step
    return found
