"""Follow every path of a trie from one head, carrying random-walk probability."""

import warnings
from typing import NamedTuple

import numpy as np

from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import prefetch, subroutine
from pyg_dapath.kernels.lookup import GraphArrays, edge_range
from pyg_dapath.kernels.queries import Queries, hidden_target
from pyg_dapath.kernels.scratch import MOST_REACHED, Scratch
from pyg_dapath.kernels.trie import Trie

# How many entities ahead their groups are fetched.
_AHEAD = 8
# The work of starting on a group or an entity, and of recording an entity, in edges crossed.
_START_WORK, _RECORD_WORK = 10, 8


class Frontier(NamedTuple):
    """One thread's working memory. After :func:`follow`, its first four arrays say what each path reached."""

    path: np.ndarray  # [runs]
    ptr: np.ndarray  # [runs + 1] each path's entries
    entity: np.ndarray  # [entries]
    probability: np.ndarray  # [entries, 2] of walking from the head to the entity, and of walking back
    work: np.ndarray  # [nodes, 2] the effort of reaching and of leaving each node so far, in edges crossed
    carried: np.ndarray  # [entities, 2] the probabilities arriving at the current node; zero between nodes
    wanted: np.ndarray  # [edge_types + 1] the current entity's groups that lead to a child
    child_of: np.ndarray  # [edge_types] the current node's child for each edge type, or 0
    last_hop: np.ndarray  # [nodes] the end of each node's list of pending hops, or -1
    hop: np.ndarray  # [hops, 4] (first edge, end of edges, hidden end, previous hop of the list)
    hop_probability: np.ndarray  # [hops, 2] what each edge of the group carries
    is_known: np.ndarray  # [entities] see mark_known
    overflowed: np.ndarray  # [1] whether any question had to drop paths for want of room


def new_frontier(index: Index, trie: Trie, scratch: Scratch) -> Frontier:
    nodes = len(trie.edge_type)
    return Frontier(
        path=np.empty(nodes, np.int32),
        ptr=np.zeros(nodes + 1, np.int32),
        entity=scratch.entity,
        probability=scratch.probability,
        work=np.zeros((nodes, 2)),
        carried=scratch.carried,
        wanted=np.empty(index.num_edge_types + 1, np.uint32),
        child_of=np.zeros(index.num_edge_types, np.int32),
        last_hop=np.empty(nodes, np.int32),
        hop=scratch.hop,
        hop_probability=scratch.hop_probability,
        is_known=scratch.is_known,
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

    A walk picks uniformly among the edges of each edge_type, and is lost if it comes back to the head.
    """
    head, hidden = queries.head[query], queries.hidden[query]
    one_end, other_end = queries.pair[query, 0], queries.pair[query, 1]
    # Unsigned indices spare Numba its check for negative ones, in loops that do little else.
    unsigned = np.uint64
    group_ptr, group_type, edge_ptr, target, inverse = graph.merged
    back_chance = graph.back_chance
    ptr, entity, probability, work, carried, wanted, child_of, last_hop, hop, hop_probability = frontier[1:11]
    last_hop[:] = -1
    entity[0], probability[0, 0], probability[0, 1] = head, 1.0, 1.0
    runs, hops = 0, 0
    for node in range(len(trie.edge_type)):
        pending = last_hop[node]
        if pending < 0 and node > 0:
            continue
        start = np.int64(ptr[runs])
        if start + len(carried) >= len(entity):
            frontier.overflowed[0] = True
            break
        # The loops count matches instead of branching on them, which the processor could not predict.
        stop, spent, carried[head, 0] = start, 0, 1.0
        while pending >= 0:
            low, high, barred = hop[pending, 0], hop[pending, 1], hop[pending, 2]
            forth, back, pending = hop_probability[pending, 0], hop_probability[pending, 1], hop[pending, 3]
            spent += _START_WORK + high - low
            if pending >= 0 and hop[pending, 3] >= 0:
                ahead = hop[unsigned(hop[pending, 3]), 0]
                prefetch(target, ahead)
                prefetch(back_chance, ahead)
            for edge in range(low, high):
                reached = target[unsigned(edge)]
                if reached != barred:
                    before = carried[unsigned(reached), 0]
                    carried[unsigned(reached), 0] = before + forth
                    carried[unsigned(reached), 1] += back * back_chance[unsigned(edge)]
                    entity[unsigned(stop)] = reached
                    stop += before == 0
        carried[head, 0] = carried[head, 1] = 0.0
        for end in (one_end, other_end if other_end != one_end else -1):
            if end >= 0 and carried[end, 0] > 0:
                # A hidden edge must not count among an entity's ways back.
                first, last = edge_range(graph.merged, end, inverse[trie.edge_type[node]])
                if hidden_target(target, hidden, first, last) >= 0:
                    carried[end, 1] *= (last - first) / (last - first - 1)
        for entry in range(start, stop):
            for way in range(2):
                probability[unsigned(entry), way] = carried[entity[unsigned(entry)], way]
                carried[entity[unsigned(entry)], way] = 0.0
        stop += node == 0
        work[node, 0] += spent + _RECORD_WORK * (stop - start)

        # One pass over the groups of the reached entities serves all of the node's children.
        first_child, children_end, spent = trie.child_ptr[node], trie.child_ptr[node + 1], 0
        for child in range(first_child, children_end):
            child_of[trie.edge_type[child]] = child
        for entry in range(start, stop if children_end > first_child else start):
            source, arrived, matches = entity[unsigned(entry)], probability[unsigned(entry), 0], 0
            # On a graph larger than the cache, waiting for these would be most of the work.
            prefetch(group_ptr, entity[unsigned(min(entry + 2 * _AHEAD, int(stop) - 1))])
            ahead = group_ptr[entity[unsigned(min(entry + _AHEAD, int(stop) - 1))]]
            prefetch(group_type, ahead)
            prefetch(edge_ptr, ahead)
            spent += _START_WORK + group_ptr[unsigned(source + 1)] - group_ptr[source]
            for group in range(group_ptr[source], group_ptr[unsigned(source + 1)]):
                wanted[unsigned(matches)] = group
                matches += child_of[unsigned(group_type[unsigned(group)])] != 0
            for match in range(matches):
                chosen = wanted[unsigned(match)]
                edge_type, barred = group_type[chosen], -1
                low, high = edge_ptr[chosen], edge_ptr[unsigned(chosen + 1)]
                if source == one_end or source == other_end:
                    barred = hidden_target(target, hidden, low, high)
                choices = high - low - (barred >= 0)
                if 0 < choices * trie.floor <= arrived:
                    if hops == len(hop):
                        frontier.overflowed[0] = True
                        break
                    owner, row = unsigned(child_of[unsigned(edge_type)]), unsigned(hops)
                    hop[row, 0], hop[row, 1], hop[row, 2], hop[row, 3] = low, high, barred, last_hop[owner]
                    hop_probability[row, 0], last_hop[owner] = arrived / np.float32(choices), hops
                    hop_probability[row, 1] = probability[unsigned(entry), 1]
                    hops += 1
        for child in range(first_child, children_end):
            child_of[trie.edge_type[child]] = 0
        work[node, 1] += spent

        if trie.path[node] >= 0 and stop > start:
            frontier.path[runs] = trie.path[node]
            runs += 1
            ptr[runs] = stop
    return runs
