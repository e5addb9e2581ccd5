"""M-Walk's network on a graph: the moves open to each walk, and their logits."""

from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from pyg_dapath.arrays import take
from pyg_dapath.kernels.queries import Queries
from pyg_dapath.nn.search_network import SearchNetwork
from pyg_dapath.walk.ragged import best_first
from pyg_dapath.walk.tree import STOP, NodeOutput, States, Tree
from pyg_dapath.walk.walker import Walker

#: STOP's logit on an answer that is already known. It is a constant, so nothing is learned from it.
KNOWN_LOGIT = -20.0
# Small enough to reorder only the moves whose logits are equal.
_JITTER = 1e-7


class _Weighed(NamedTuple):
    memory: Tensor  # [states, width]
    stop: Tensor  # [states]
    choices: Tensor  # [states] how many moves each has
    state: Tensor  # [moves]
    option: Tensor  # [moves] equal for the moves of one state by one step
    group: Tensor  # [moves]
    target: Tensor  # [moves]
    logit: Tensor  # [moves]


class NodeEvaluator:
    """The :data:`~pyg_dapath.walk.tree.Evaluator` of one batch of questions.

    A walk never comes back to an entity. At a hub, up to ``branching`` edges of each step are sampled, and
    the ``branching`` moves with the best logits are kept.

    Args:
        network: The network.
        walker: The graph to walk.
        known: The facts whose tails are no answers to stop on, except a question's own.
        queries: The batch.
        branching: The most moves of a node.
    """

    def __init__(
        self, network: SearchNetwork, walker: Walker, known: Walker, queries: Queries, branching: int
    ) -> None:
        self.network, self.walker, self.known = network, walker, known
        self.branching = branching
        # The same columns, as tensors.
        self.queries = cast(Any, Queries._make(torch.as_tensor(x, device=walker.device) for x in queries))
        self.known_group = known.find_group(self.queries.head, self.queries.edge_type)

    def __call__(self, states: States) -> NodeOutput:
        weighed = self._weigh(states)
        chance = _scramble(weighed.target + self.queries.head[states.question][weighed.state])
        score = weighed.logit.double() + _JITTER * chance
        order, place = best_first(weighed.option, score)
        # Each further move of one step counts for less, so that a large step does not crowd out the others.
        order, place = best_first(weighed.state, score.index_add(0, order, -place.double().log1p()))
        kept = (place < self.branching).nonzero().squeeze(1)
        move, state = order[kept], weighed.state[kept]
        slot, shape = (state, 1 + place[kept]), (len(weighed.stop), 1 + self.branching)
        logit = weighed.stop.new_full(shape, -torch.inf).index_put_(slot, weighed.logit[move])
        logit[:, STOP] = weighed.stop
        rank = move - (weighed.choices.cumsum(0) - weighed.choices)[state]
        ids = (
            state.new_zeros(shape, dtype=torch.int32).index_put_(slot, column.int())
            for column in (weighed.group[move], weighed.target[move], rank)
        )
        return NodeOutput(weighed.memory, logit, *ids)

    def replay(self, tree: Tree, node: Tensor) -> Tensor:
        """``[nodes, actions]`` logits afresh, with gradients, for whole trees' nodes in order of depth."""
        row_of = torch.empty(tree.size, dtype=torch.long, device=node.device)
        memory, logits = None, []
        for level in node.split(torch.bincount(tree.depth[node]).tolist()):
            if memory is not None:
                memory = memory.index_select(0, row_of[tree.parent_edge[level] // tree.actions])
            place = tree.question[level], tree.entities[level], tree.depth[level], tree.arrival[level]
            weighed = self._weigh(States(*place, memory))
            memory, row_of[level] = weighed.memory, torch.arange(len(level), device=node.device)
            move = len(level) + (weighed.choices.cumsum(0) - weighed.choices).unsqueeze(1) + tree.rank[level]
            absent = tree.logit[level].isinf()
            move[:, STOP] = row_of[level]
            both = torch.cat([weighed.stop, weighed.logit])
            logits.append(both.take(move.masked_fill_(absent, 0)).masked_fill(absent, -torch.inf))
        return torch.cat(logits)

    def _weigh(self, states: States) -> _Weighed:
        network, walker, asked = self.network, self.walker, take(self.queries, states.question)
        entity = states.entities.gather(1, states.depth.unsqueeze(1)).squeeze(1)
        options = walker.options(entity, asked.hidden)
        phase = _scramble(asked.head + entity)[options.walk]
        hidden = asked.hidden.index_select(0, options.walk)
        option, target = walker.targets(options.group, hidden, self.branching, phase)
        state = options.walk[option]
        is_new = (states.entities.index_select(0, state) != target.unsqueeze(1)).all(dim=1)
        kept = is_new.nonzero().squeeze(1)
        option, target, state = option[kept], target[kept], state[kept]
        count = torch.bincount(state, minlength=len(entity))

        owner = torch.cat([torch.arange(len(entity), device=entity.device), state])
        here, there = self._encode(torch.cat([entity, target]), owner, asked).split([len(entity), len(state)])
        moves = network.encode_moves(options.step[option], options.size[option], there)
        summary = network.summarise(moves, count)
        if states.memory is None:
            memory = network.start(asked.edge_type, here)
        else:
            size = walker.group_size(states.group, asked.hidden)
            came = network.encode_moves(walker.group_type[states.group], size, here)
            earlier, offered = states.memory.split([network.gru.hidden_size, summary.size(1)], dim=1)
            memory = network.advance(earlier, offered, came, here)
        stop, logit = network(memory, summary, moves, options.size[option], state)
        is_known = self.known.find_edge(self.known_group[states.question], entity) >= 0
        stop = stop.masked_fill(is_known & (entity != asked.answer), KNOWN_LOGIT)
        # At the horizon the moves still describe the entity, but none may be made.
        logit = logit.masked_fill((states.depth == states.entities.size(1) - 1)[state], -torch.inf)
        return _Weighed(
            torch.cat([memory, summary], dim=1),
            stop,
            count,
            state,
            option,
            options.group[option],
            target,
            logit,
        )

    def _encode(self, entity: Tensor, owner: Tensor, asked: Any) -> Tensor:
        """Entities' vectors, each distinct one once. Only a question's own pair has lost edges to it."""
        is_private = (entity.unsqueeze(1) == asked.ends[owner]).any(dim=1)
        keys, row = (entity + self.walker.num_entities * (1 + owner) * is_private).unique(return_inverse=True)
        hidden = torch.nn.functional.pad(asked.hidden, (0, 0, 1, 0), value=-1)
        options = self.walker.options(
            keys % self.walker.num_entities, hidden[keys // self.walker.num_entities]
        )
        count = torch.bincount(options.walk, minlength=len(keys))
        return self.network.encode_entities(options.step, options.size, count).index_select(0, row)


def _scramble(ids: Tensor) -> Tensor:
    """A number in [0, 1) for each id, which looks random and is the same on every device."""
    return (ids * 2654435761 % 2**32).double() / 2**32
