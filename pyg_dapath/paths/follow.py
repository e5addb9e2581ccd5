"""Follow every path of a trie from one head, carrying random-walk probability."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph import Index
from pyg_dapath.parallel import prefetch, subroutine
from pyg_dapath.paths.lookup import edge_range
from pyg_dapath.paths.queries import Queries, hidden_end
from pyg_dapath.paths.scratch import Scratch
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.paths.trie import Trie

# How many entities ahead their groups are fetched.
_AHEAD = 8


class Trail(NamedTuple):
    """One thread's working memory. After :func:`follow`, its first four arrays say what each path reached."""

    path: np.ndarray  # [runs]
    ptr: np.ndarray  # [runs + 1] each path's entries
    entity: np.ndarray  # [entries]
    probability: np.ndarray  # [entries, 2] of walking from the head to the entity, and of walking back
    work: np.ndarray  # [nodes, 2] the effort of reaching and of leaving each node so far, in edges crossed
    carried: np.ndarray  # [entities, 2] the probabilities arriving at the current node; zero between nodes
    wanted: np.ndarray  # [steps + 1] the current entity's groups that lead to a child
    child_of: np.ndarray  # [steps] the current node's child for each step, or 0
    last_hop: np.ndarray  # [nodes] the end of each node's list of pending hops, or -1
    hop: np.ndarray  # [hops, 4] (first edge, end of edges, hidden end, previous hop of the list)
    hop_probability: np.ndarray  # [hops, 2] what each edge of the group carries
    is_known: np.ndarray  # [entities] see mark_known


def new_trail(index: Index, trie: Trie, scratch: Scratch) -> Trail:
    nodes = len(trie.step)
    return Trail(
        path=np.empty(nodes, np.int32),
        ptr=np.zeros(nodes + 1, np.int32),
        entity=scratch.entity,
        probability=scratch.probability,
        work=np.zeros((nodes, 2)),
        carried=scratch.carried,
        wanted=np.empty(index.num_steps + 1, np.uint32),
        child_of=np.zeros(index.num_steps, np.int32),
        last_hop=np.empty(nodes, np.int32),
        hop=scratch.hop,
        hop_probability=scratch.hop_probability,
        is_known=scratch.is_known,
    )


@subroutine
def follow(terrain: Terrain, trie: Trie, queries: Queries, query: int, trail: Trail) -> int:
    """Fill the trail for one question, and return the number of paths that reached something.

    A walk picks uniformly among the edges of each step, and is lost if it comes back to the head.
    """
    head, answer, hidden = queries.head[query], queries.answer[query], queries.hidden_walked[query]
    # Unsigned indices spare Numba its check for negative ones, in loops that do little else.
    unsigned = np.uint64
    group_ptr, group_step, edge_ptr, target, inverse = terrain.walked
    back_chance = terrain.back_chance
    _, ptr, entity, probability, work, carried, wanted, child_of, last_hop, hop, hop_probability, _ = trail
    last_hop[:] = -1
    entity[0], probability[0, 0], probability[0, 1] = head, 1.0, 1.0
    runs, hops = 0, 0
    for node in range(len(trie.step)):
        pending = last_hop[node]
        if pending < 0 and node > 0:
            continue
        start = np.int64(ptr[runs])
        if start + len(carried) >= len(entity):
            break
        # The loops count matches instead of branching on them, which the processor could not predict.
        stop, spent, carried[head, 0] = start, 0, 1.0
        while pending >= 0:
            low, high, barred = hop[pending, 0], hop[pending, 1], hop[pending, 2]
            forth, back, pending = hop_probability[pending, 0], hop_probability[pending, 1], hop[pending, 3]
            spent += 10 + high - low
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
        if answer >= 0 and carried[answer, 0] > 0:
            # A hidden edge must not count among the answer's ways back.
            undo = inverse[trie.step[node]]
            if hidden_end(inverse, hidden, head, answer, answer, undo) >= 0:
                first, last = edge_range(terrain.walked, answer, undo)
                carried[answer, 1] *= (last - first) / (last - first - 1)
        for entry in range(start, stop):
            for way in range(2):
                probability[unsigned(entry), way] = carried[entity[unsigned(entry)], way]
                carried[entity[unsigned(entry)], way] = 0.0
        stop += node == 0
        work[node, 0] += spent + 8 * (stop - start)

        # One pass over the groups of the reached entities serves all of the node's children.
        first_child, children_end, spent = trie.child_ptr[node], trie.child_ptr[node + 1], 0
        for child in range(first_child, children_end):
            child_of[trie.step[child]] = child
        for entry in range(start, stop if children_end > first_child else start):
            source, arrived, matches = entity[unsigned(entry)], probability[unsigned(entry), 0], 0
            # On a graph larger than the cache, waiting for these would be most of the work.
            prefetch(group_ptr, entity[unsigned(min(entry + 2 * _AHEAD, int(stop) - 1))])
            ahead = group_ptr[entity[unsigned(min(entry + _AHEAD, int(stop) - 1))]]
            prefetch(group_step, ahead)
            prefetch(edge_ptr, ahead)
            spent += 10 + group_ptr[unsigned(source + 1)] - group_ptr[source]
            for group in range(group_ptr[source], group_ptr[unsigned(source + 1)]):
                wanted[unsigned(matches)] = group
                matches += child_of[unsigned(group_step[unsigned(group)])] != 0
            for match in range(matches):
                chosen = wanted[unsigned(match)]
                step, low, high, barred = (
                    group_step[chosen],
                    edge_ptr[chosen],
                    edge_ptr[unsigned(chosen + 1)],
                    -1,
                )
                if source == head or source == answer:
                    barred = hidden_end(inverse, hidden, head, answer, source, step)
                choices = high - low - (barred >= 0)
                if 0 < choices * trie.floor <= arrived and hops < len(hop):
                    owner, row = unsigned(child_of[unsigned(step)]), unsigned(hops)
                    hop[row, 0], hop[row, 1], hop[row, 2], hop[row, 3] = low, high, barred, last_hop[owner]
                    hop_probability[row, 0], last_hop[owner] = arrived / np.float32(choices), hops
                    hop_probability[row, 1] = probability[unsigned(entry), 1]
                    hops += 1
        for child in range(first_child, children_end):
            child_of[trie.step[child]] = 0
        work[node, 1] += spent

        if trie.path[node] >= 0 and stop > start:
            trail.path[runs] = trie.path[node]
            runs += 1
            ptr[runs] = stop
    return runs


@subroutine
def mark_known(stored: Index, queries: Queries, query: int, is_known: np.ndarray) -> np.ndarray:
    """Move the marks on from the question before to the answers that the graph holds for this one.

    Returns the entities newly marked. Call it once more after the last question, to leave no mark.
    """
    before = queries.head[query - 1] if query > 0 else -1
    head = queries.head[query] if query < len(queries.head) else -1
    start = stop = 0
    for entity, mark in ((before, False), (head, True)):
        if entity >= 0 and before != head:
            start, stop = edge_range(stored, entity, queries.step)
            for edge in range(start, stop):
                is_known[stored.target[edge]] = mark
    return stored.target[start:stop]
