"""DAPath's rewards (eqs. 3-7)."""

from dataclasses import dataclass

import torch
from torch import Tensor

INVALID_ACTION_REWARD = -1.0


def global_reward(reached: Tensor, taken: Tensor) -> Tensor:
    """Eq. 7 at each hop taken: +1 if the walk reached its target, and -1 if not.

    Args:
        reached: ``[walks]`` whether each walk reached its target.
        taken: ``[walks, depth]`` whether each hop was made.
    """
    return torch.where(reached, 1.0, -1.0).unsqueeze(1) * taken


@dataclass(frozen=True)
class DistanceAwareReward:
    """Weighs the global reward more on short walks, and more on their later hops.

    It is called as :func:`global_reward` is. The default constants are the paper's.
    """

    k1: float = 1.0
    b: float = 1.0
    k2: float = 5.0
    tau: float = -0.6

    def position_factor(self, hop: Tensor) -> Tensor:
        """Eq. 5's p(i), with hops counted from 1."""
        return self.k1 * hop.log() + self.b

    def length_factor(self, position_total: Tensor) -> Tensor:
        """Eq. 6's g(n), from the sum of p(i) over the walk's n hops."""
        return self.k2 * position_total**self.tau

    def factor(self, taken: Tensor) -> Tensor:
        """Eq. 4's f(i, n) at each hop taken, and 0 at the others."""
        position = self.position_factor(torch.arange(1, taken.size(1) + 1, device=taken.device)) * taken
        return torch.where(taken, position * self.length_factor(position.sum(dim=1, keepdim=True)), 0.0)

    def __call__(self, reached: Tensor, taken: Tensor) -> Tensor:
        """Eq. 3."""
        return self.factor(taken) * global_reward(reached, taken)


def surrogate(reward: Tensor, log_prob: Tensor, bonus: Tensor, taken: Tensor, rollouts: int) -> Tensor:
    """The mean over ``[walks, depth]`` of what REINFORCE differentiates, with a ``bonus`` at each hop.

    With several ``rollouts`` of each pair in a row, the baseline at a hop is the mean of those that made it.
    """
    if rollouts > 1:
        total, count = (column.unflatten(0, (-1, rollouts)).sum(dim=1) for column in (reward, taken))
        reward = reward - (total / count.clamp(min=1)).repeat_interleave(rollouts, dim=0)
    return ((reward * log_prob + bonus) * taken).sum(dim=1).mean()
