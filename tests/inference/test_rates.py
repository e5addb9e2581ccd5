import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_dapath.inference.fact_model import PRIORS
from pyg_dapath.inference.posterior import NO_VERDICTS, Bounds, Verdicts, infer_rates
from pyg_dapath.inference.rates import LOG_RATES, Rates, probability
from pyg_dapath.shrinkage import pooled


@given(st.integers(0, 1000), st.floats(-40, 16))
def test_a_chance_is_the_mean_over_the_posterior(seed, log_ratio):
    posterior = np.random.default_rng(seed).dirichlet(np.full(len(LOG_RATES), 0.02))
    mean, low, high = Rates(posterior[None], np.zeros(1, int), None).chance(
        np.zeros(1, int), np.array([log_ratio])
    )
    each = [1 / (1 + np.exp(log_ratio + rate) ** -3.5) ** (1 / 3.5) for rate in LOG_RATES]
    assert mean[0] == pytest.approx(posterior @ each, abs=1e-3)
    points = np.quantile(each, [0.05, 0.95], weights=posterior, method="inverted_cdf")
    assert (low[0], high[0]) == pytest.approx((min(points[0], mean[0]), max(points[1], mean[0])))


@given(st.integers(0, 1000))
def test_pooling_equals_summing_the_joint_distribution(seed):
    rng = np.random.default_rng(seed)
    likelihood, prior, given_state = (
        rng.random((3, 4)),
        rng.dirichlet(np.ones(2)),
        rng.dirichlet(np.ones(4), 2),
    )
    joint = np.einsum("s,sa,sb,sc,a,b,c->abc", prior, *[given_state] * 3, *likelihood)
    expected = [np.moveaxis(joint, group, 0).sum(axis=(1, 2)) / joint.sum() for group in range(3)]
    assert pooled(likelihood, given_state, np.log(prior)) == pytest.approx(np.array(expected))


def rates(odds, verdicts=NO_VERDICTS, least=0.0, stated=np.nan):
    """Of relations whose surest patterns allow these odds."""
    count = len(odds)
    bounds = Bounds(
        -(((LOG_RATES - np.log(odds)[:, None]) / 0.2) ** 2), np.ones(count), np.full(count, least)
    )
    return infer_rates(PRIORS.missing, bounds, verdicts, np.full(count, stated), np.arange(count))


def surest(found, odds=0.1):
    return [column[0] for column in found.chance(np.zeros(1, int), -np.log([odds]) + 0.3)]


def test_one_relation_alone_leaves_everything_below_its_bound_possible():
    mean, low, high = surest(rates([0.1]))
    assert low < 0.05 < 0.3 < mean < 0.65 < 0.9 < high
    assert rates([0.1]).log_high[0] < np.log(0.2)


def test_relations_that_agree_settle_the_rate():
    assert surest(rates([0.1] * 10))[1] > 0.7
    assert surest(rates([0.1] + [1e-5] * 10))[0] < 0.3


@pytest.mark.parametrize("right", [0, 15, 30])
def test_thirty_verdicts_settle_it_either_way(right):
    verdicts = Verdicts(np.zeros(30, int), np.full(30, np.log(10) + 0.3), np.arange(30) < right)
    for others in ([], [0.1] * 10, [1e-5] * 10):
        mean, low, high = surest(rates([0.1, *others], verdicts))
        assert mean == pytest.approx(right / 30, abs=0.25)
        assert high - low < 0.5


def test_validation_facts_and_a_stated_figure_narrow_it():
    assert np.exp(rates([0.1], least=0.05).log_low[0]) >= 0.05
    stated = rates([0.1], stated=0.01)
    assert np.exp([stated.log_low[0], stated.log_high[0]]) == pytest.approx(0.01, rel=0.4)


def test_no_ceiling_flattens_the_order():
    log_ratio = np.linspace(-20, 12, 100)
    assert (np.diff(rates([0.1]).chance(np.zeros(100, int), log_ratio).mean) > 0).all()
    assert (
        probability(np.array(-np.inf), 0.0)
        == rates([0.1]).chance(np.zeros(1, int), np.array([-np.inf])).mean
        == 0
    )
