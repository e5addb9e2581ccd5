"""The search trees of many questions, in one set of preallocated arrays."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from pyg_dapath.nn.search_network import log_policy

#: The first action of every node.
STOP = 0


class States(NamedTuple):
    """Walks that have just arrived somewhere."""

    question: Tensor  # [n]
    entities: Tensor  # [n, horizon + 1] from the head on, padded with -1
    depth: Tensor  # [n]
    group: Tensor  # [n] the edges that the last move was one of; -1 at a root
    memory: Tensor | None  # [n, width] the model's memory before that move; None at the roots


class NodeOutput(NamedTuple):
    """What a model makes of some states. A row's actions are STOP, then moves, then padding."""

    memory: Tensor  # [n, width]
    logit: Tensor  # [n, actions] padded with -inf
    group: Tensor  # [n, actions]
    target: Tensor  # [n, actions]
    rank: Tensor  # [n, actions] each move's place among all that the model weighed


#: How a model takes part in a search. It is called once for each node.
Evaluator: TypeAlias = Callable[[States], NodeOutput]


class Tree:
    """A node is a walk from a question's head. The first nodes are the roots, and a child follows its parent.

    An *edge* is ``node * actions + action``. Rows from ``size`` on are unwritten.
    """

    def __init__(
        self, evaluate: Evaluator, head: Tensor, horizon: int, nodes_each: int, temperature: float = 1.0
    ) -> None:
        self.evaluate, self.horizon, self.temperature = evaluate, horizon, temperature
        self.questions, self.size, room = len(head), 0, len(head) * nodes_each
        entities = torch.nn.functional.pad(head.unsqueeze(1), (0, horizon), value=-1)
        roots, none = torch.arange(len(head), device=head.device), torch.full_like(head, -1)
        states = States(roots, entities, torch.zeros_like(head), none, None)
        output = evaluate(states)
        self.actions = output.logit.size(1)

        def rows(like: Tensor) -> Tensor:
            return like.new_empty(room, *like.shape[1:])

        self.question, self.entities, self.depth, self.arrival = map(rows, states[:4])  # type: ignore[arg-type]
        self.memory, self.logit, self.group, self.target, self.rank = map(rows, output)
        self.parent_edge = rows(head)  # [nodes] or -1
        self.child = rows(output.target)  # [nodes, actions] or -1
        self.log_policy = rows(output.logit)  # [nodes, actions]
        self.visits = rows(output.logit)  # [nodes, actions] N(s, a)
        self.total = rows(output.logit)  # [nodes, actions] W(s, a)
        self._append(states, output, none)

    def expand(self, edge: Tensor) -> Tensor:
        """Add the nodes that distinct, untried moves lead to, with one call of the model."""
        parent = edge // self.actions
        depth, entities = self.depth[parent] + 1, self.entities.index_select(0, parent)
        entities.scatter_(1, depth.unsqueeze(1), self.target.take(edge).long().unsqueeze(1))
        group, memory = self.group.take(edge).long(), self.memory.index_select(0, parent)
        states = States(self.question[parent], entities, depth, group, memory)
        node = torch.arange(self.size, self.size + len(edge), device=edge.device)
        self._append(states, self.evaluate(states), edge)
        self.child.view(-1)[edge] = node.to(self.child.dtype)
        return node

    def _append(self, states: States, output: NodeOutput, parent_edge: Tensor) -> None:
        new = slice(self.size, self.size + len(parent_edge))
        self.question[new], self.entities[new], self.depth[new], self.arrival[new] = states[:4]
        self.memory[new], self.logit[new], self.group[new], self.target[new], self.rank[new] = output
        self.parent_edge[new], self.log_policy[new] = parent_edge, log_policy(output.logit, self.temperature)
        self.child[new], self.visits[new], self.total[new] = -1, 0.0, 0.0
        self.size = new.stop

    def entity(self, node: Tensor) -> Tensor:
        """Where each node's walk ends."""
        return self.entities[node, self.depth[node]]

    def edges_to(self, node: Tensor) -> Tensor:
        """``[n, horizon]``: the moves of each node's walk, padded with -1."""
        edges = node.new_full((len(node), self.horizon + 1), -1)
        for _ in range(self.horizon):
            edge = self.parent_edge[node]
            edges.scatter_(1, self.depth[node].unsqueeze(1), edge.unsqueeze(1))
            node = torch.where(edge >= 0, edge // self.actions, node)
        return edges[:, 1:]

    def edge_types_to(self, node: Tensor, group_type: Tensor) -> Tensor:
        """``[n, horizon]``: the relation path of each node's walk, padded with -1."""
        edges = self.edges_to(node)
        edge_types = torch.full_like(edges, -1)
        edge_types[edges >= 0] = group_type[self.group.take(edges[edges >= 0])]
        return edge_types


class Leaves(NamedTuple):
    """The nodes where walks stopped, each with what it adds to its entity's score."""

    node: Tensor
    worth: Tensor
