import math

import pytest
import torch

from pyg_dapath.walk import DistanceAwareReward, global_reward

TAKEN = torch.arange(3) < torch.tensor([[1], [2], [3], [0]])
REACHED = torch.tensor([True, False, True, False])


def test_global_reward():
    assert global_reward(REACHED, TAKEN).tolist() == [[1, 0, 0], [-1, -1, 0], [1, 1, 1], [0, 0, 0]]


def test_distance_aware_reward_with_the_papers_constants():
    expected = torch.tensor([[5, 0, 0], [-2.7594, -4.6721, 0], [1.9529, 3.3065, 4.0983], [0, 0, 0]])
    torch.testing.assert_close(DistanceAwareReward()(REACHED, TAKEN), expected, atol=1e-4, rtol=0)


def test_each_constant_takes_its_place():
    position = [2 * math.log(i) + 3 for i in (1, 2, 3)]
    expected = [p * 0.2 * sum(position) ** 0.8 for p in position]
    reward = DistanceAwareReward(k1=2, b=3, k2=0.2, tau=0.8)(REACHED, TAKEN)
    assert reward[2].tolist() == pytest.approx(expected)
