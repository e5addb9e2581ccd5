"""Three ways to grow a tree: Monte Carlo tree search, sampling from the policy, and beam search."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import torch
from torch import Tensor

from pyg_dapath.nn.search_network import action_value
from pyg_dapath.walk.ragged import best_first
from pyg_dapath.walk.tree import STOP, Leaves, Tree

#: Picks an action at each of some nodes.
Selector: TypeAlias = Callable[[Tree, Tensor], Tensor]

# Keeps the priors' order at a node with no visit, and makes W / N zero for an untried action.
_TINY = 1e-12


@dataclass(frozen=True)
class PUCT:
    r"""Picks the action with the largest of the poster's values:

    .. math:: c\,\pi(a|s)^\beta \frac{\sqrt{\sum_{a'} N(s,a')}}{1 + N(s,a)} + \frac{W(s,a)}{N(s,a)}
    """

    c: float
    beta: float

    def __call__(self, tree: Tree, node: Tensor) -> Tensor:
        log_policy, visits, total = (
            x.index_select(0, node) for x in (tree.log_policy, tree.visits, tree.total)
        )
        urge = self.c * visits.sum(dim=1, keepdim=True).add_(_TINY).sqrt_()
        value = (self.beta * log_policy).exp_().mul_(urge).div_(1 + visits).addcdiv_(total, visits + _TINY)
        return value.masked_fill_(log_policy.isinf(), -1.0).argmax(dim=1)


@dataclass(frozen=True)
class Sampler:
    """Draws from the policy, with no regard to earlier walks."""

    generator: torch.Generator | None = None

    def __call__(self, tree: Tree, node: Tensor) -> Tensor:
        policy = tree.log_policy.index_select(0, node).exp()
        return torch.multinomial(policy, 1, generator=self.generator).squeeze(1)


def simulate(tree: Tree, select: Selector, simulations: int, discount: float) -> Tensor:
    r"""Walk from each root to STOP that many times, and return the ``[questions, simulations]`` last nodes.

    In a round every tree takes one action, and the model is called once for all the new nodes. A walk that
    stops at step :math:`T` adds :math:`\gamma^{T-t}` to :math:`N`, and that times :math:`Q(s_T, STOP)` to
    :math:`W`, at each step :math:`t`.
    """
    node = torch.arange(tree.questions, device=tree.depth.device)
    question, done = node.clone(), torch.zeros_like(node)
    last = node.new_empty(tree.questions, simulations)
    trail = node.new_zeros(tree.questions, tree.horizon + 1)  # the edges of each walk under way
    hops = torch.arange(tree.horizon + 1, device=node.device)
    credit = torch.where(
        hops <= hops.unsqueeze(1), discount ** (hops.unsqueeze(1) - hops).to(tree.logit.dtype), 0.0
    )
    while len(node):
        action, depth = select(tree, node), tree.depth[node]
        edge = node * tree.actions + action
        trail[question, depth] = edge
        onward = tree.child.take(edge).long()
        fresh = ((onward < 0) & (action != STOP)).nonzero().squeeze(1)
        if len(fresh):
            onward[fresh] = tree.expand(edge[fresh])
        stopped = (action == STOP).nonzero().squeeze(1)
        if len(stopped):
            root, share = question[stopped], credit[depth[stopped]]
            value = action_value(tree.logit.take(edge[stopped]))
            edges = trail[root].flatten()
            tree.visits.view(-1).index_add_(0, edges, share.flatten())
            tree.total.view(-1).index_add_(0, edges, (share * value.unsqueeze(1)).flatten())
            last[root, done[root]] = node[stopped]
            done[root] += 1
            onward[stopped] = root
            going = (done[question] < simulations).nonzero().squeeze(1)
            question, onward = question[going], onward[going]
        node = onward
    return last


def search_leaves(tree: Tree, simulations: int) -> Leaves:
    """After :func:`simulate`, a leaf is worth its share of the simulations times its ``Q(leaf, STOP)``."""
    node = tree.visits[: tree.size, STOP].nonzero().squeeze(1)
    return Leaves(node, tree.total[node, STOP] / simulations)


def beam_search(tree: Tree, width: int) -> Leaves:
    """Keep each question's ``width`` likeliest walks at each hop. A leaf is worth the chance of its walk."""
    node = torch.arange(tree.questions, device=tree.depth.device)
    log_chance, worth = tree.logit.new_zeros(tree.questions), []
    while len(node):
        onward = log_chance.unsqueeze(1) + tree.log_policy[node]
        worth.append(onward[:, STOP].exp())
        onward[:, STOP] = -torch.inf
        row, action = onward.isfinite().nonzero().unbind(1)
        order, place = best_first(tree.question[node[row]], onward[row, action])
        row, action = row[order[place < width]], action[order[place < width]]
        log_chance = onward[row, action]
        node = tree.expand(node[row] * tree.actions + action) if len(row) else row
    return Leaves(torch.arange(tree.size, device=node.device), torch.cat(worth))
