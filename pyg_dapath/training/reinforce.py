"""REINFORCE in one pass, with no supervised start (DAPath, eqs. 8-11)."""

from collections.abc import Iterable, Iterator

import torch
from torch import Tensor

from pyg_dapath.nn import Policy
from pyg_dapath.training.walk_settings import WalkSettings
from pyg_dapath.walk import (
    DistanceAwareReward,
    PolicyChooser,
    Walker,
    Walks,
    choose_uniformly,
    global_reward,
    roll_out,
)
from pyg_dapath.walk.rewards import INVALID_ACTION_REWARD, surrogate


def reinforce(
    policy: Policy,
    walker: Walker,
    batches: Iterable[Tensor],
    settings: WalkSettings,
    generator: torch.Generator,
) -> Iterator[tuple[Walks, float]]:
    """Train on each batch of (head, query step, tail) rows in turn, and yield its walks and its loss.

    A batch holds each pair ``settings.rollouts`` times in a row.
    """
    optimizer = torch.optim.Adam(
        policy.parameters(), lr=settings.policy_learning_rate, weight_decay=settings.policy_l2, fused=True
    )
    for pairs in batches:
        with torch.enable_grad():
            walks = walk_batch(policy, walker, pairs, settings, generator)
            loss = -objective(walks, settings)
        if loss.requires_grad:  # It does not if no walk could leave its head.
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()  # eq. 11
        yield walks, loss.item()


def walk_batch(
    policy: Policy | None, walker: Walker, pairs: Tensor, settings: WalkSettings, generator: torch.Generator
) -> Walks:
    """One walk for each row of ``pairs``, by the policy or, with none, by uniform choices."""
    if policy is None:
        return roll_out(walker, pairs, choose_uniformly, settings.depth, generator)
    choose = PolicyChooser(policy, walker, settings.mask_invalid, settings.attention_neighbours)
    return roll_out(walker, pairs, choose, settings.depth, generator)


def objective(walks: Walks, settings: WalkSettings) -> Tensor:
    """Eq. 8's J, as the mean over walks of eq. 9. Its gradient is eq. 10."""
    distance_aware = DistanceAwareReward(
        settings.reward_k1, settings.reward_b, settings.reward_k2, settings.reward_tau
    )
    reward = (distance_aware if settings.distance_reward else global_reward)(walks.reached, walks.taken)
    penalty = INVALID_ACTION_REWARD * walks.invalid_log_prob.sum(dim=1).mean()
    bonus = settings.entropy_bonus * walks.entropy
    return penalty + surrogate(reward, walks.log_prob, bonus, walks.taken, settings.rollouts)
