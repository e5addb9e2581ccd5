"""Follow every path of a trie from one head, carrying random-walk probability.

Most groups hold a few edges, so a loop over each would end where the processor cannot predict. Each hop is
instead a few flat passes, which count their matches instead of branching on them.
"""

import warnings
from typing import NamedTuple

import numpy as np

from pyg_dapath.kernels.compile import signed, subroutine, unsigned
from pyg_dapath.kernels.lookup import GraphArrays, edge_range
from pyg_dapath.kernels.queries import Queries, count_hidden, mark_ends, next_hidden
from pyg_dapath.kernels.scratch import MOST_REACHED, Scratch
from pyg_dapath.kernels.simd import BLOCK, first_equal
from pyg_dapath.kernels.trie import Trie

# Edges are listed this many at a time, and crossed once about the second number wait.
_STRIDE, _WAITING = 8, 1024
# The work of starting on a group or an entity, and of recording an entity, in edges crossed.
_START_WORK, _RECORD_WORK = 10, 8
_LEAVE_WORK, _LOOK_WORK = 4, 3
_LOW_HALF = 2**32 - 1


class Frontier(NamedTuple):
    """One thread's working memory. After :func:`follow`, its first five arrays say what each path reached."""

    path: np.ndarray  # [runs]
    span: np.ndarray  # [runs, 2] where each path's entries start and stop
    peak: np.ndarray  # [runs, 2] their largest probabilities
    entity: np.ndarray  # [entries]
    probability: np.ndarray  # [entries, 2] of walking from the head to the entity, and of walking back
    work: np.ndarray  # [nodes, 2] the effort of reaching and of leaving each node so far, in edges crossed
    node_span: np.ndarray  # [nodes, 2] as ``span``, for every node of the trie
    carried: np.ndarray  # [entities, 2] the probabilities arriving at the current node; zero between nodes
    block: np.ndarray  # [blocks, 3] (entry, first group, groups): the groups of the current node's entities
    hop: np.ndarray  # [hops, 2] (entry, group): those of the current child's edge type
    hop_probability: np.ndarray  # [hops, 2] what each edge of the group carries
    waiting: np.ndarray  # a hop in the high half, and one of its edges in the low half
    is_known: np.ndarray  # [entities] see mark_known
    is_end: np.ndarray  # [entities] see mark_ends
    overflowed: np.ndarray  # [1] whether any question had to drop paths for want of room


def new_frontier(trie: Trie, scratch: Scratch) -> Frontier:
    nodes = len(trie.edge_type)
    return Frontier(
        path=np.empty(nodes, np.int32),
        span=np.empty((nodes, 2), np.uint32),
        peak=np.empty((nodes, 2), np.float32),
        entity=scratch.entity,
        probability=scratch.probability,
        work=np.zeros((nodes, 2)),
        node_span=np.empty((nodes, 2), np.uint32),
        carried=scratch.carried,
        block=scratch.block,
        hop=scratch.hop,
        hop_probability=scratch.hop_probability,
        waiting=np.empty(_WAITING + _STRIDE, np.int64),
        is_known=scratch.is_known,
        is_end=scratch.is_end,
        overflowed=np.zeros(1, bool),
    )


def warn_of_overflow(frontier: Frontier) -> None:
    if frontier.overflowed[0]:
        warnings.warn(
            f"A question's paths reached over {MOST_REACHED:,} entities in all, so its longest paths were "
            "dropped. A higher probability_floor or a lower work_budget avoids this.",
            stacklevel=1,
        )


@subroutine
def follow(graph: GraphArrays, trie: Trie, queries: Queries, query: int, frontier: Frontier) -> int:
    """Fill the frontier for one question, and return the number of paths that reached something.

    A walk picks uniformly among the edges of each type, and goes no further if it comes back to the head.
    """
    head, hidden, ends = queries.head[query], queries.hidden[query], queries.ends[query]
    group_ptr, group_type, edge_ptr, target, inverse = graph.merged
    path, span, peak, entity, probability, work, node_span, carried, block, hop = frontier[:10]
    hop_probability, waiting, is_end = frontier.hop_probability, frontier.waiting, frontier.is_end
    crossing, floor = (
        (target, graph.back_chance, waiting, hop_probability, carried, entity),
        np.float32(trie.floor),
    )
    mark_ends(queries, query, is_end, True)
    entity[0], probability[0], node_span[:, 1] = head, 1.0, 0
    path[0], span[0, 0], span[0, 1], peak[0] = trie.path[0], 0, 1, 1.0
    node_span[0, 0], node_span[0, 1] = 0, 1
    runs, stop = int(trie.path[0] >= 0), 1
    for parent in range(len(trie.edge_type)):
        if node_span[parent, 1] == 0 or trie.child_ptr[parent] == trie.child_ptr[parent + 1]:
            continue
        blocks = 0
        for entry in range(node_span[parent, 0], node_span[parent, 1]):
            if parent > 0 and entity[entry] == head:
                continue
            first, last = signed(group_ptr[entity[entry]]), group_ptr[unsigned(entity[entry] + 1)]
            while True:
                row = unsigned(blocks)
                block[row, 0], block[row, 1], block[row, 2] = entry, first, min(last - first, BLOCK)
                blocks, first = blocks + 1, first + BLOCK
                if first >= last:
                    break
        work[parent, 1] += _LEAVE_WORK * blocks

        for node in range(trie.child_ptr[parent], trie.child_ptr[parent + 1]):
            if stop + len(carried) >= len(entity):
                frontier.overflowed[0] = True
                work[node, 0] += _RECORD_WORK * MOST_REACHED  # or it would look free
                continue
            hops, edge_type = 0, trie.edge_type[node]
            for row in range(unsigned(blocks)):
                place = first_equal(group_type, block[row, 1], edge_type)
                hop[unsigned(hops), 0], hop[unsigned(hops), 1] = block[row, 0], block[row, 1] + place
                hops += place < block[row, 2]
            work[node, 0] += _LOOK_WORK * blocks
            if hops == 0:
                continue

            start, filled, edges = stop, 0, 0
            if not trie.closed_walks:
                carried[head, 0] = 1.0  # so that it is never newly reached
            for row in range(unsigned(hops)):
                entry, group = hop[row, 0], hop[row, 1]
                low, high = signed(edge_ptr[group]), signed(edge_ptr[unsigned(group + 1)])
                choices, until = high - low, high
                if is_end[entity[entry]]:
                    choices, until = choices - count_hidden(hidden, low, high), next_hidden(hidden, low, high)
                if np.float32(choices) * floor > probability[entry, 0]:
                    continue
                hop_probability[row, 0] = probability[entry, 0] / np.float32(choices)
                hop_probability[row, 1], edges = probability[entry, 1], edges + choices
                while True:
                    for lane in range(_STRIDE):
                        waiting[unsigned(filled + lane)] = (signed(row) << 32) + low + lane
                    filled, low = filled + min(until - low, _STRIDE), low + _STRIDE
                    if filled >= _WAITING:
                        stop, filled = _cross(*crossing, filled, stop), 0
                    if low >= until:
                        if until == high:
                            break
                        low, until = until + 1, next_hidden(hidden, until + 1, high)
            stop = _cross(*crossing, filled, stop)
            if not trie.closed_walks:
                carried[head, 0] = carried[head, 1] = 0.0
            work[node, 0] += _START_WORK * hops + edges + _RECORD_WORK * (stop - start)
            if stop == start:
                continue

            for i in range(len(ends)):
                if ends[i] >= 0 and carried[ends[i], 0] > 0 and (i == 0 or ends[i] != ends[0]):
                    # A hidden edge must not count among an entity's ways back.
                    low, high = edge_range(graph.merged, ends[i], inverse[edge_type])
                    carried[ends[i], 1] *= (high - low) / (high - low - count_hidden(hidden, low, high))
            most_forth = most_back = np.float32(1e-30)
            for row in range(unsigned(start), unsigned(stop)):
                reached = entity[row]
                forth, back = carried[reached, 0], carried[reached, 1]
                carried[reached, 0] = carried[reached, 1] = 0.0
                probability[row, 0], probability[row, 1] = forth, back
                most_forth, most_back = max(most_forth, forth), max(most_back, back)
            node_span[node, 0], node_span[node, 1] = start, stop
            if trie.path[node] >= 0:
                path[runs], span[runs, 0], span[runs, 1] = trie.path[node], start, stop
                peak[runs, 0], peak[runs, 1] = most_forth, most_back
                runs += 1
            elif trie.child_ptr[node] == trie.child_ptr[node + 1]:
                stop = start  # only its work was wanted
    mark_ends(queries, query, is_end, False)
    return runs


@subroutine
def _cross(
    target: np.ndarray,
    back_chance: np.ndarray,
    waiting: np.ndarray,
    hop_probability: np.ndarray,
    carried: np.ndarray,
    entity: np.ndarray,
    count: int,
    stop: int,
) -> int:
    """Carry probability over the waiting edges, and list the entities that are newly reached."""
    for i in range(unsigned(count)):
        hop, edge = unsigned(waiting[i] >> 32), unsigned(waiting[i] & _LOW_HALF)
        reached = np.uint32(target[edge])
        before = carried[reached, 0]
        carried[reached, 0] = before + hop_probability[hop, 0]
        carried[reached, 1] += hop_probability[hop, 1] * back_chance[edge]
        entity[unsigned(stop)] = reached
        stop += before == 0
    return stop
