"""Features of each valid step that mean the same for every relation, so that a policy learns them quickly."""

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from pyg_dapath.walk.rollout import Position
from pyg_dapath.walk.walker import Options, Walker

NUM_HINTS = 7
# How many of the entities that a step leads to are checked for an edge to the target.
PROBES = 4


def step_hints(walker: Walker, at: Position, options: Options) -> Tensor:
    """``[options, NUM_HINTS]`` features of the visible graph:

    0. The step undoes the last one.
    1. The log of its number of edges.
    2. The target can be entered by it.
    3. One of its edges ends on the target.
    4. The chance of drawing that edge.
    5. The share of the entities it leads to that have an edge to the target.
    6. The mean over those entities of the best chance of drawing such an edge.
    """
    target, hidden = at.target[options.walk], at.hidden.index_select(0, options.walk)
    back = walker.inverse[options.step]
    undoes = back == at.previous[options.walk]
    enters = walker.group_size(walker.find_group(target, back), hidden) > 0
    edge = walker.find_edge(options.group, target)
    arrives = (edge >= 0) & (edge != hidden[:, 0]) & (edge != hidden[:, 1])
    size = options.size.float()

    option, entity = walker.targets(options.group, hidden, PROBES)
    chance = _arrival_chance(walker, entity, target[option], hidden.index_select(0, option))
    ahead = [scatter(x, option, dim_size=len(size), reduce="mean") for x in (chance.sign(), chance)]
    return torch.stack([undoes, size.log(), enters, arrives, arrives / size, *ahead], dim=1)


def _arrival_chance(walker: Walker, entity: Tensor, target: Tensor, hidden: Tensor) -> Tensor:
    """The chance that the best step from each entity lands on its target."""
    row, group = walker.groups_between(entity, target, hidden)
    chance = 1 / walker.group_size(group, hidden.index_select(0, row)).float()
    return scatter(chance, row, dim_size=len(entity), reduce="max")
