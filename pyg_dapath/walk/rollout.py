"""Advance a batch of walks together, each until it reaches its target or runs out of hops."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from pyg_dapath.walk.walker import Options, Walker


class Position(NamedTuple):
    """The walks that are still under way."""

    walk: Tensor  # [walks] rows of the batch, rising
    entity: Tensor  # [walks]
    previous: Tensor  # [walks] the step just taken, or -1
    query: Tensor  # [walks] the step of the fact being learned
    target: Tensor  # [walks]
    hidden: Tensor  # [walks, 2] see Walker.hide

    def select(self, rows: Tensor) -> "Position":
        return Position(*(column.index_select(0, rows) for column in self))


class Choice(NamedTuple):
    """One valid step for each walk."""

    option: Tensor  # [walks] rows of the Options
    log_prob: Tensor  # [walks] of that step
    invalid_log_prob: Tensor  # [walks] of an invalid draw that came before it, or 0
    entropy: Tensor  # [walks] of the distribution over valid steps


#: How a model takes part in a walk. It is called once a hop, and may keep a memory of one batch.
Chooser: TypeAlias = Callable[[Position, Options, torch.Generator | None], Choice]


class Walks(NamedTuple):
    """Finished walks. After a walk's end, ids are -1 and the figures of its :class:`Choice` are 0."""

    entities: Tensor  # [walks, depth + 1]
    steps: Tensor  # [walks, depth]
    reached: Tensor  # [walks] whether it ended on its target
    log_prob: Tensor  # [walks, depth]
    invalid_log_prob: Tensor  # [walks, depth]
    entropy: Tensor  # [walks, depth]

    @property
    def taken(self) -> Tensor:
        """``[walks, depth]`` whether each hop was made."""
        return self.steps >= 0


def roll_out(
    walker: Walker, pairs: Tensor, choose: Chooser, depth: int, generator: torch.Generator | None = None
) -> Walks:
    """Walk from the head of each (head, query step, tail) towards its tail, with that fact hidden."""
    head, query, tail = pairs.unbind(1)
    entities = pairs.new_full((len(pairs), depth + 1), -1)
    entities[:, 0] = head
    steps = pairs.new_full((len(pairs), depth), -1)
    figures = pairs.new_zeros(len(pairs), depth, 3, dtype=torch.float32)

    walk = torch.arange(len(pairs), device=pairs.device)
    at = Position(walk, head, torch.full_like(head, -1), query, tail, walker.hide(pairs))
    # Every edge has an inverse, so a walk can be stuck only at its start.
    going = walker.degree(head, at.hidden) > 0
    for hop in range(depth):
        at = at.select(going.nonzero().squeeze(1))
        if not len(at.walk):
            break
        options = walker.options(at.entity, at.hidden)
        choice = choose(at, options, generator)
        entity = walker.move(options.group[choice.option], at.hidden, generator)
        at = at._replace(entity=entity, previous=options.step[choice.option])
        entities[at.walk, hop + 1] = at.entity
        steps[at.walk, hop] = at.previous
        figures[at.walk, hop] = torch.stack(
            [choice.log_prob, choice.invalid_log_prob, choice.entropy], dim=1
        ).float()
        going = at.entity != at.target
    reached = (entities[:, 1:] == tail.unsqueeze(1)).any(dim=1)
    return Walks(entities, steps, reached, *figures.unbind(2))
