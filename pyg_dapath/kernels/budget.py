"""Choose the paths that give the most for the work of following them."""

import numpy as np

from pyg_dapath.arrays import owners
from pyg_dapath.kernels.compile import kernel
from pyg_dapath.kernels.trie import Trie


def affordable(trie: Trie, work: np.ndarray, merit: np.ndarray, count: int, budget: float) -> np.ndarray:
    """At most ``count`` paths of high merit and little work, whose work together stays within the budget.

    ``work`` is ``[nodes, 2]``: that of reaching each node, and that of leaving it for any of its children.
    """
    parent, node_of = _layout(trie)
    order = np.argsort(
        -merit / np.sqrt(1 + work_of_paths(trie, work, merit > 0) * count / budget), kind="stable"
    )
    order = order[merit[order] > 0]
    return order[_buy(parent, work.copy(), node_of[order], float(budget))][:count]


def work_of_paths(trie: Trie, work: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    """Each path's part of the work of following the used ones."""
    parent, node_of = _layout(trie)
    return _shared_work(parent, work, np.bincount(node_of, is_used, len(parent)))[node_of]


def _layout(trie: Trie) -> tuple[np.ndarray, np.ndarray]:
    """Each node's parent, and each path's node."""
    ends = np.flatnonzero(trie.path >= 0)
    return np.r_[0, owners(trie.child_ptr)], ends[np.argsort(trie.path[ends])]


@kernel
def _shared_work(parent: np.ndarray, work: np.ndarray, users: np.ndarray) -> np.ndarray:
    """The work of getting to each node, if the paths below a node split its work between them."""
    for node in range(len(parent) - 1, 0, -1):
        users[parent[node]] += users[node]
    shared = np.zeros(len(parent))
    for node in range(1, len(parent)):
        above = parent[node]
        shared[node] = (
            shared[above] + work[above, 1] / max(users[above], 1.0) + work[node, 0] / max(users[node], 1.0)
        )
    return shared


@kernel
def _buy(parent: np.ndarray, unpaid: np.ndarray, wanted: np.ndarray, budget: float) -> np.ndarray:
    """Whether the budget covers each node in turn, paying only for what no earlier one paid for."""
    bought = np.zeros(len(wanted), np.bool_)
    for i in range(len(wanted)):
        price, node = 0.0, wanted[i]
        while node > 0:
            price, node = price + unpaid[node, 0] + unpaid[parent[node], 1], parent[node]
        if price <= budget:
            bought[i], budget, node = True, budget - price, wanted[i]
            while node > 0:
                unpaid[node, 0], unpaid[parent[node], 1], node = 0.0, 0.0, parent[node]
    return bought
