"""Turn a relation path back into the facts that it walked over."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.parallel import kernel
from pyg_dapath.paths.lookup import edge_range, position
from pyg_dapath.paths.queries import Queries, hidden_end
from pyg_dapath.paths.terrain import Terrain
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
    with terrain.scratch() as scratch:
        steps = np.array(path, np.int32)
        return Chains(*_ground(terrain, query, steps, floor, ends.astype(np.int64), scratch.place))


@kernel
def _ground(
    terrain: Terrain, query: Queries, path: np.ndarray, floor: float, ends: np.ndarray, entry_of: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    index, head, answer, hidden = terrain.walked, query.head[0], query.answer[0], query.hidden_walked[0]
    # Every entity that a hop reaches carries at least the floor.
    room = 1 + len(path) * int(min(len(entry_of), 1.01 / floor + 1))
    entity, parent = np.empty(room, np.int32), np.empty(room, np.int32)
    total, best, number = np.empty(room, np.float32), np.empty(room), np.empty(room)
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
            for hop, step in enumerate(stored_steps(terrain, query, chain[i], path)):
                steps[i, hop] = step
    for reached in entity[1:stop]:
        entry_of[reached] = 0
    return chain, steps, count


@kernel
def stored_steps(terrain: Terrain, query: Queries, chain: np.ndarray, path: np.ndarray) -> np.ndarray:
    """The visible stored step behind each walked one of a chain, preferring a fact that reads forwards."""
    stored, hidden, found = terrain.stored, query.hidden_stored[0], np.full(len(path), -1)
    for hop in range(len(path)):
        source, target = chain[hop], chain[hop + 1]
        for group in range(stored.group_ptr[source], stored.group_ptr[source + 1]):
            step = stored.group_step[group]
            if terrain.merged[step] == path[hop] and (found[hop] < 0 or found[hop] % 2 > step % 2):
                barred = hidden_end(stored.inverse, hidden, query.head[0], query.answer[0], source, step)
                edge = position(stored.target, stored.edge_ptr[group], stored.edge_ptr[group + 1], target)
                if edge >= 0 and barred != target:
                    found[hop] = step
    return found
