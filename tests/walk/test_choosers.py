import math

import pytest
import torch

from pyg_dapath.walk import Options
from pyg_dapath.walk.choosers import draw_masked, draw_then_redraw, draw_valid

WALKS = 20_000
# Of four steps with these probabilities, 0 and 2 are valid.
PROBABILITY = torch.tensor([0.1, 0.2, 0.3, 0.4])
STEP = torch.tensor([0, 2]).repeat(WALKS)
OPTIONS = Options(torch.arange(WALKS).repeat_interleave(2), STEP, STEP, torch.ones_like(STEP))


def draw(method):
    choice = method(PROBABILITY.log().expand(WALKS, 4), OPTIONS, torch.Generator().manual_seed(0))
    assert torch.equal(OPTIONS.walk[choice.option], torch.arange(WALKS))
    return choice, STEP[choice.option]


def share(mask):
    return mask.float().mean().item()


def test_a_masked_draw_follows_the_renormalised_probabilities():
    choice, step = draw(draw_masked)
    assert share(step == 0) == pytest.approx(0.25, abs=0.015)
    torch.testing.assert_close(choice.log_prob.exp(), PROBABILITY[step] / 0.4)
    assert choice.entropy[0] == pytest.approx(-0.25 * math.log(0.25) - 0.75 * math.log(0.75))
    assert not choice.invalid_log_prob.any()


def test_an_invalid_draw_is_recorded_and_redrawn_by_the_renormalised_probabilities():
    choice, step = draw(draw_then_redraw)
    first = choice.invalid_log_prob.exp()
    for probability in (0.2, 0.4):
        assert share((first - probability).abs() < 1e-5) == pytest.approx(probability, abs=0.015)
    redrawn = choice.invalid_log_prob != 0
    assert share(redrawn) == pytest.approx(0.6, abs=0.015)
    assert share(step[redrawn] == 0) == pytest.approx(0.25, abs=0.015)
    assert share(step[~redrawn] == 0) == pytest.approx(0.25, abs=0.015)
    torch.testing.assert_close(choice.log_prob.exp(), PROBABILITY[step] / torch.where(redrawn, 0.4, 1))


def test_extreme_logits_stay_finite():
    walk = torch.tensor([0, 0, 1, 1])
    choice = draw_valid(torch.tensor([1e4, -1e4, -2e4, -1e4]), Options(walk, walk, walk, walk), 2, None)
    assert choice.option.tolist() == [0, 3]
    assert choice.log_prob.tolist() == choice.entropy.tolist() == [0, 0]
