import pytest
import torch

from pyg_dapath.training.reinforce import objective
from pyg_dapath.training.walk_settings import WalkSettings
from pyg_dapath.walk import Walks


def gradients(**overrides):
    """Of the objective, by each figure of two walks: one succeeds in one hop, and one fails in two."""
    steps = torch.tensor([[0, -1], [0, 0]])
    figures = torch.zeros(3, 2, 2, requires_grad=True)
    walks = Walks(steps, steps, torch.tensor([True, False]), *(figures * (steps >= 0)))
    objective(walks, WalkSettings(**overrides)).backward()
    return (2 * figures.grad).flatten(1).tolist()


def test_equation_10_weighs_each_log_probability_by_its_reward():
    taken, invalid, entropy = gradients(rollouts=1, entropy_bonus=0.25)
    assert taken == pytest.approx([5, 0, -2.7594, -4.6721], abs=1e-4)
    assert invalid == [-1, 0, -1, -1]
    assert entropy == [0.25, 0, 0.25, 0.25]


def test_the_global_reward_can_stand_alone():
    assert gradients(rollouts=1, distance_reward=False)[0] == [1, 0, -1, -1]


def test_the_reward_constants_come_from_the_settings():
    taken, _, _ = gradients(rollouts=1, reward_k1=0, reward_b=2, reward_k2=3, reward_tau=1)
    assert taken == [12, 0, -24, -24]


def test_the_baseline_is_the_mean_over_the_rollouts_that_made_the_hop():
    mean = (5 - 2.7594) / 2
    assert gradients(rollouts=2)[0] == pytest.approx([5 - mean, 0, -2.7594 - mean, 0], abs=1e-4)
