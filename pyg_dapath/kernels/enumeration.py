"""Enumerate the relation paths between pairs, from both ends, as deep as a budget allows."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import kernel, subroutine
from pyg_dapath.kernels.lookup import GraphArrays
from pyg_dapath.kernels.queries import Queries, hidden_target
from pyg_dapath.kernels.trie import RelationPath

_LARGEST_TABLE_BITS = 20
# One pair proves little, however likely its walk, so a path's support is discounted by this.
_SUPPORT_DISCOUNT = 0.8
# 2 ** 64 over the golden ratio, as a signed number: Fibonacci hashing.
_HASH_FACTOR = -7046029254386353131
_LARGE_PRIME = 2**31 - 1


class _Half(NamedTuple):
    """The partial walks from one end. A walk's types are the digits of its key, in head-to-answer order."""

    entity: np.ndarray
    previous: np.ndarray  # the entity before it
    key: np.ndarray
    probability: np.ndarray


# A slot of an open-addressing hash table of paths. Its fields are adjacent: each visit misses the cache.
_SLOT = np.dtype(
    [
        ("key", np.int64),  # 0 for a free slot
        ("pair", np.int32),  # the last pair that the path joined
        ("probability", np.float32),  # its random-walk probability for that pair
        ("merit", np.float32),  # the roots of its probabilities, summed over pairs
        ("support", np.float32),
    ]
)


class _Table(NamedTuple):
    slots: np.ndarray
    room: np.ndarray  # [1] how many more paths fit


def enumerate_paths(
    graph: GraphArrays, queries: Queries, max_hops: int, budget: int, floor: float, count: int
) -> dict[RelationPath, float]:
    """The ``count`` paths that join the most heads to their answers most probably, with that merit.

    Each pair is searched one hop deeper at a time. The first depth that costs more than ``budget`` edges
    is sampled, and ends that pair's search: sparse graphs get long paths, and dense ones short paths.
    """
    base = graph.merged.num_edge_types + 1
    max_hops = min(max_hops, int(62 / np.log2(base)))
    most_a_pair = budget * max_hops
    bits = min(_LARGEST_TABLE_BITS, int(np.log2(len(queries.head) * budget / 4 + 1)))
    table, done = _new_table(2 ** max(bits, (4 * most_a_pair).bit_length())), 0
    kinds = np.int32, np.int32, np.int64, np.float32
    halves = tuple(_Half(*(np.empty(budget, kind) for kind in kinds)) for _ in range(4))
    while (done := _search(graph, queries, done, max_hops, floor, halves, table)) < len(queries.head):
        # The table is full. The weakest paths make room, so that the later pairs are heard too.
        full, table = table, _new_table(len(table.slots))
        _copy(full, _strongest(full, len(full.slots) // 4)[0], table)
    slots, merit = _strongest(table, count)
    ranked = sorted(zip(table.slots["key"][slots].tolist(), merit.tolist(), strict=True))
    return {_decode(key, base): value for key, value in ranked}


def _new_table(size: int) -> _Table:
    return _Table(np.zeros(size, _SLOT), np.array([size * 3 // 4], np.int64))


def _strongest(table: _Table, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The slots of at most ``count`` paths, and their merit."""
    used = np.flatnonzero(table.slots["key"])
    merit = table.slots["merit"][used] * (1 - _SUPPORT_DISCOUNT / table.slots["support"][used])
    best = np.argpartition(-merit, count)[:count] if len(used) > count else slice(None)
    return used[best], merit[best]


@subroutine
def _slot(slots: np.ndarray, room: np.ndarray, key: int) -> int:
    """The path's slot, which is taken for it if it is new."""
    mask = len(slots) - 1
    slot = ((key * _HASH_FACTOR) >> 40) & mask
    while slots[slot]["key"] != 0 and slots[slot]["key"] != key:
        slot = (slot + 1) & mask
    room[0] -= slots[slot]["key"] == 0
    slots[slot]["key"] = key
    return slot


@kernel
def _copy(source: _Table, slots: np.ndarray, into: _Table) -> None:
    for old in slots:
        into.slots[_slot(into.slots, into.room, source.slots[old]["key"])] = source.slots[old]


def _decode(key: int, base: int) -> RelationPath:
    edge_types = []
    while key:
        key, digit = divmod(key, base)
        edge_types.append(digit - 1)
    return tuple(reversed(edge_types))


@kernel
def _search(
    graph: GraphArrays,
    queries: Queries,
    first: int,
    max_hops: int,
    floor: float,
    halves: tuple[_Half, ...],
    table: _Table,
) -> int:
    """Search the pairs from ``first`` on while the table has room, and return where that ended."""
    index = graph.merged
    base, budget = len(index.inverse) + 1, len(halves[0].entity)
    last_at = np.full(len(index.group_ptr) - 1, -1, np.int32)
    before = np.empty(budget, np.int32)
    # For the head's end and the answer's: which buffer is current, its walks, and their length.
    buffer, size, hops = np.empty(2, np.int64), np.empty(2, np.int64), np.empty(2, np.int64)
    cost = np.empty(2, np.int64)
    for query in range(first, len(queries.head)):
        if table.room[0] < budget * max_hops:
            return query
        for end in range(2):
            buffer[end], size[end], hops[end] = 2 * end, 1, 0
            half = halves[2 * end]
            half.entity[0] = queries.answer[query] if end else queries.head[query]
            half.previous[0], half.key[0], half.probability[0] = -1, 0, 1.0
            cost[end] = _degree_sum(index, half, size[end])
        is_loop = queries.head[query] == queries.answer[query]
        finished = False
        while hops[0] + hops[1] < max_hops and not finished and size[0] > 0 and size[1] > 0:
            end = 0 if cost[0] <= cost[1] else 1
            # The halves of a closed walk can only meet once both have left the head.
            is_leaving = is_loop and hops[1] == 0
            if is_leaving:
                end = hops[0]
            stride, place = cost[end] // budget + 1, base ** hops[1]
            old, new = halves[buffer[end]], halves[buffer[end] ^ 1]
            size[end] = _extend(graph, queries, query, end == 1, old, size[end], new, stride, place, floor)
            buffer[end] ^= 1
            hops[end] += 1
            cost[end] = _degree_sum(index, new, size[end])
            front, back = halves[buffer[0]], halves[buffer[1]]
            finished = _join(front, back, size, base ** hops[1], query, is_leaving, last_at, before, table)
            finished |= stride > 1
            size[end] = _drop_arrivals(new, size[end], queries.head[query], queries.answer[query])
    return len(queries.head)


@subroutine
def _degree_sum(index: Index, half: _Half, size: int) -> int:
    total = 0
    for i in range(size):
        entity = half.entity[i]
        total += index.edge_ptr[index.group_ptr[entity + 1]] - index.edge_ptr[index.group_ptr[entity]]
    return total


@subroutine
def _extend(
    graph: GraphArrays,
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
    head, answer, hidden = queries.head[query], queries.answer[query], queries.hidden[query]
    index = graph.merged
    origin, base = answer if backward else head, len(index.inverse) + 1
    count, skip = 0, query % stride
    for i in range(size):
        source = old.entity[i]
        for group in range(index.group_ptr[source], index.group_ptr[source + 1]):
            edge_type, start, stop = index.group_type[group], index.edge_ptr[group], index.edge_ptr[group + 1]
            barred = hidden_target(index.target, hidden, start, stop) if source == origin else -1
            for edge in range(start + skip, stop, stride):
                reached = index.target[edge]
                if reached == origin or reached == barred or reached == old.previous[i] or reached == source:
                    continue
                if backward:
                    chance, key = graph.back_chance[edge], (index.inverse[edge_type] + 1) * place + old.key[i]
                else:
                    chance, key = np.float32(1 / (stop - start)), old.key[i] * base + edge_type + 1
                if old.probability[i] * chance >= floor and count < len(new.entity):
                    new.entity[count], new.previous[count], new.key[count] = reached, source, key
                    new.probability[count] = old.probability[i] * chance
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
    may_turn_back: bool,
    last_at: np.ndarray,
    before: np.ndarray,
    table: _Table,
) -> bool:
    """Record the paths of the walks that meet. Return whether there were too many to record them all."""
    for j in range(size[1]):
        before[j], last_at[back.entity[j]] = last_at[back.entity[j]], j
    left = len(before)
    for turn in range(size[0]):
        if left <= 0:
            break
        # A large prime scatters the order, so that running out of budget favours no relation.
        i = (turn * _LARGE_PRIME + pair) % size[0]
        j = last_at[front.entity[i]]
        while j >= 0 and left > 0:
            probability = front.probability[i] * back.probability[j]
            if may_turn_back or front.previous[i] != back.previous[j]:
                path = table.slots[_slot(table.slots, table.room, front.key[i] * place + back.key[j])]
                is_new = (path["pair"] != pair) | (path["support"] == 0)
                earlier = np.float32(0) if is_new else path["probability"]
                path["pair"], path["probability"] = pair, earlier + probability
                path["support"] += is_new
                path["merit"] += np.sqrt(earlier + probability) - np.sqrt(earlier)
            j = before[j]
            left -= 1
    for j in range(size[1]):
        last_at[back.entity[j]] = -1
    return left <= 0
