"""Enumerate the relation paths between pairs, from both ends, as deep as a budget allows."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph import Index
from pyg_dapath.parallel import kernel, subroutine
from pyg_dapath.paths.lookup import edge_range
from pyg_dapath.paths.queries import Queries, hidden_end
from pyg_dapath.paths.trie import StepPath

_LARGEST_TABLE_BITS = 20


class _Half(NamedTuple):
    """The partial walks from one end. A walk's steps are the digits of its key, in head-to-answer order."""

    entity: np.ndarray
    previous: np.ndarray  # the entity before it
    key: np.ndarray
    probability: np.ndarray


class _Table(NamedTuple):
    """An open-addressing hash table of paths."""

    key: np.ndarray  # 0 for a free slot
    pair: np.ndarray  # the last pair that the path joined
    probability: np.ndarray  # its random-walk probability for that pair
    merit: np.ndarray  # the roots of its probabilities, summed over pairs
    support: np.ndarray
    room: np.ndarray  # [1] how many more paths fit


def enumerate_paths(
    index: Index, queries: Queries, max_hops: int, budget: int, floor: float, count: int
) -> dict[StepPath, float]:
    """The ``count`` paths that join the most heads to their answers most probably, with that merit.

    Each pair is searched one hop deeper at a time. The first depth that costs more than ``budget`` edges
    is sampled, and ends that pair's search: sparse graphs get long paths, and dense ones short paths.
    """
    base = index.num_steps + 1
    max_hops = min(max_hops, int(62 / np.log2(base)))
    size = 2 ** min(_LARGEST_TABLE_BITS, int(np.log2(len(queries.head) * budget / 4 + 1024)))
    probability, merit, support = np.zeros((3, size), np.float32)
    room = np.array([size * 3 // 4])
    table = _Table(np.zeros(size, np.int64), np.zeros(size, np.int32), probability, merit, support, room)
    kinds = np.int32, np.int32, np.int64, np.float32
    halves = tuple(_Half(*(np.empty(budget, kind) for kind in kinds)) for _ in range(4))
    _search(index, queries, max_hops, floor, halves, table)
    used = np.flatnonzero(table.key)
    # One pair proves little, however likely its walk.
    merit = merit[used] * (support[used] - 0.8) / support[used]
    best = np.argpartition(-merit, count)[:count] if len(used) > count else np.arange(len(used))
    ranked = sorted(zip(table.key[used[best]].tolist(), merit[best].tolist(), strict=True))
    return {_decode(key, base): value for key, value in ranked}


def _decode(key: int, base: int) -> StepPath:
    steps = []
    while key:
        key, digit = divmod(key, base)
        steps.append(digit - 1)
    return tuple(reversed(steps))


@kernel
def _search(
    index: Index, queries: Queries, max_hops: int, floor: float, halves: tuple[_Half, ...], table: _Table
) -> None:
    base, budget = len(index.inverse) + 1, len(halves[0].entity)
    last_at = np.full(len(index.group_ptr) - 1, -1, np.int32)
    before = np.empty(budget, np.int32)
    # For the head's end and the answer's: which buffer is current, its walks, and their length.
    buffer, size, hops = np.empty(2, np.int64), np.empty(2, np.int64), np.empty(2, np.int64)
    cost = np.empty(2, np.int64)
    for query in range(len(queries.head)):
        for end in range(2):
            buffer[end], size[end], hops[end] = 2 * end, 1, 0
            half = halves[2 * end]
            half.entity[0] = queries.answer[query] if end else queries.head[query]
            half.previous[0], half.key[0], half.probability[0] = -1, 0, 1.0
            cost[end] = _degree_sum(index, half, size[end])
        finished = queries.head[query] == queries.answer[query]
        while hops[0] + hops[1] < max_hops and not finished and size[0] > 0 and size[1] > 0:
            end = 0 if cost[0] <= cost[1] else 1
            stride, place = cost[end] // budget + 1, base ** hops[1]
            old, new = halves[buffer[end]], halves[buffer[end] ^ 1]
            size[end] = _extend(index, queries, query, end == 1, old, size[end], new, stride, place, floor)
            buffer[end] ^= 1
            hops[end] += 1
            cost[end] = _degree_sum(index, new, size[end])
            front, back = halves[buffer[0]], halves[buffer[1]]
            finished = _join(front, back, size, base ** hops[1], query, last_at, before, table)
            finished |= stride > 1
            size[end] = _drop_arrivals(new, size[end], queries.head[query], queries.answer[query])


@subroutine
def _degree_sum(index: Index, half: _Half, size: int) -> int:
    total = 0
    for i in range(size):
        entity = half.entity[i]
        total += index.edge_ptr[index.group_ptr[entity + 1]] - index.edge_ptr[index.group_ptr[entity]]
    return total


@subroutine
def _extend(
    index: Index,
    queries: Queries,
    query: int,
    backward: bool,
    old: _Half,
    size: int,
    new: _Half,
    stride: int,
    place: int,
    floor: float,
) -> int:
    """Lengthen the walks by one hop, along every ``stride``-th edge."""
    head, answer, hidden = queries.head[query], queries.answer[query], queries.hidden_walked[query]
    origin, base = answer if backward else head, len(index.inverse) + 1
    count, skip = 0, query % stride
    for i in range(size):
        source = old.entity[i]
        for group in range(index.group_ptr[source], index.group_ptr[source + 1]):
            step, start, stop = index.group_step[group], index.edge_ptr[group], index.edge_ptr[group + 1]
            barred = hidden_end(index.inverse, hidden, head, answer, source, step) if source == origin else -1
            for edge in range(start + skip, stop, stride):
                reached = index.target[edge]
                if reached == origin or reached == barred or reached == old.previous[i] or reached == source:
                    continue
                if backward:
                    low, high = edge_range(index, reached, index.inverse[step])
                    choices, key = high - low, (index.inverse[step] + 1) * place + old.key[i]
                else:
                    choices, key = stop - start, old.key[i] * base + step + 1
                if old.probability[i] >= choices * floor and count < len(new.entity):
                    new.entity[count], new.previous[count], new.key[count] = reached, source, key
                    new.probability[count] = old.probability[i] / choices
                    count += 1
            skip = (skip - (stop - start)) % stride
    return count


@subroutine
def _drop_arrivals(half: _Half, size: int, head: int, answer: int) -> int:
    """Remove the walks that have arrived at the other end."""
    count = 0
    for i in range(size):
        if half.entity[i] != head and half.entity[i] != answer:
            half.entity[count], half.previous[count] = half.entity[i], half.previous[i]
            half.key[count], half.probability[count] = half.key[i], half.probability[i]
            count += 1
    return count


@subroutine
def _join(
    front: _Half,
    back: _Half,
    size: np.ndarray,
    place: int,
    pair: int,
    last_at: np.ndarray,
    before: np.ndarray,
    table: _Table,
) -> bool:
    """Record the paths of the walks that meet. Return whether there were too many to record them all."""
    for j in range(size[1]):
        before[j], last_at[back.entity[j]] = last_at[back.entity[j]], j
    left, mask = len(before), len(table.key) - 1
    for turn in range(size[0]):
        if left <= 0:
            break
        # A large prime scatters the order, so that running out of budget favours no relation.
        i = (turn * 2147483647 + pair) % size[0]
        j = last_at[front.entity[i]]
        while j >= 0:
            probability = front.probability[i] * back.probability[j]
            if front.previous[i] != back.previous[j]:
                key = front.key[i] * place + back.key[j]
                slot = ((key * -7046029254386353131) >> 40) & mask
                while table.key[slot] != 0 and table.key[slot] != key:
                    slot = (slot + 1) & mask
                if table.key[slot] == 0 and table.room[0] > 0:
                    table.key[slot], table.pair[slot] = key, -1
                    table.room[0] -= 1
                if table.key[slot] == key:
                    if table.pair[slot] != pair:
                        table.pair[slot], table.probability[slot] = pair, 0.0
                        table.support[slot] += 1
                    earlier = table.probability[slot]
                    table.probability[slot] += probability
                    table.merit[slot] += np.sqrt(table.probability[slot]) - np.sqrt(earlier)
            j = before[j]
            left -= 1
    for j in range(size[1]):
        last_at[back.entity[j]] = -1
    return left <= 0
