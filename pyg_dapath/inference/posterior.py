"""Infer the rates.

The graph only bounds a rate. No probability can pass 1, so a pattern with 99 facts for each non-fact refutes
"a tenth is missing". The rate is at that bound if the pattern is an exact rule, and anywhere below if it has
true exceptions. Other relations, validation facts, verdicts and the user's own figure tell the two apart.
"""

from typing import NamedTuple

import numpy as np

from pyg_dapath.inference.rates import LOG_RATES, Grounds, Rates, probability
from pyg_dapath.shrinkage import bell, log_evidence, pooled, softmax


class Bell(NamedTuple):
    centre: float
    spread: float


# The log of a rate that a graph's relations share, and of a bound that is not the rate.
_SHARED, _BOUND = Bell(-3.5, 3), Bell(-3, 4)
#: How far the logs of two rates or ratios may be apart, and still count as the same.
TOLERANCE = 0.3
# Where the relations share a rate, the chance that one has its own all the same.
_ODD_ONE = 0.03
# Relations are not independent witnesses. However many there are, they count as at most this many.
_WITNESSES = 10
# The chance that a verdict goes either way, whatever was said.
_SLIP = 0.1
# The chance that a bound or a stated figure does not hold, so that enough verdicts overrule it.
_OVERRULED = 1e-3


class Prior(NamedTuple):
    """What differs between the kinds of rate."""

    largest: float
    #: The log of a rate that is a relation's own.
    own: Bell
    #: The chance that a surest pattern is an exact rule: where the relations share a rate, and where not.
    exact: tuple[float, float]
    #: The chance that there are no such rows at all, however much the graph looks as if there were.
    none: float


class Bounds(NamedTuple):
    """What a fit found out about one kind of rate, for each relation that it learned."""

    log_likelihood: np.ndarray  # [relations, grid] that the surest pattern allows each rate and no higher
    may_be_exact: np.ndarray  # [relations] from 0 for a pattern that singles no answer out, to 1
    least: np.ndarray  # [relations] the rate that the validation facts prove

    @property
    def is_known(self) -> np.ndarray:
        return np.count_nonzero(self.log_likelihood, axis=1) > 0


class Verdicts(NamedTuple):
    """People's word on rows of one kind."""

    relation: np.ndarray
    log_ratio: np.ndarray
    was_right: np.ndarray  # whether the suggestion was true, or the doubted fact wrong


NO_VERDICTS = Verdicts(np.empty(0, np.int64), np.empty(0), np.empty(0, bool))


def infer_rates(
    prior: Prior,
    bounds: Bounds,
    verdicts: Verdicts,
    stated: np.ndarray,
    group: np.ndarray,
    like: Rates | None = None,
) -> Rates:
    """``stated`` has the user's own rate for each relation, or NaN. ``group`` is as in :class:`Rates`.

    If the relations share a rate, it is expected to be ``like`` some others.
    """
    count = group.max() + 1

    def by_group(combine: np.ufunc, values: np.ndarray, start: float = 0) -> np.ndarray:
        found = np.full((count, *values.shape[1:]), start, float)
        combine.at(found, group[group >= 0], values)
        return found

    members = by_group(np.add, bounds.is_known)
    least = by_group(np.maximum, bounds.least)
    stated = by_group(np.fmax, stated[group >= 0], np.nan)
    grounds = Grounds(
        is_bounded=members > 0,
        has_valid=least > 0,
        verdicts=np.bincount(group[verdicts.relation], minlength=count),
        is_stated=stated >= 0,
    )

    # Likelihoods are [groups, whether the surest pattern is exact, rates], with the last two as one grid.
    by_graph = _of_bound(
        by_group(np.add, bounds.log_likelihood) / members.clip(1)[:, None],
        by_group(np.maximum, bounds.may_be_exact),
    )
    by_graph[~grounds.is_bounded] = 1
    by_valid = np.where(np.exp(LOG_RATES) >= least[:, None], 1, _OVERRULED)
    by_verdicts = _of_verdicts(verdicts, group, count)
    given, log_prior = _states(
        prior, bell(LOG_RATES, *_SHARED) if like is None else like.posterior.mean(axis=0)
    )

    # The graph's evidence for the states is discounted, so what pooling would add of it is taken off first.
    evidence = log_evidence(by_graph, given)
    weight = _WITNESSES / max(grounds.is_bounded.sum(), _WITNESSES)
    by_graph_alone = log_prior + weight * evidence[:-1]
    by_graph_alone -= np.logaddexp.reduce(by_graph_alone)
    log_state = np.append(by_graph_alone + np.log1p(-prior.none), np.log(prior.none))
    posterior = pooled(by_graph * np.tile(by_valid * by_verdicts, 2), given, log_state - evidence)
    posterior = posterior.reshape(count, 2, -1).sum(axis=1)

    rows = grounds.is_stated
    figure = bell(LOG_RATES, np.log(stated[rows].clip(np.exp(LOG_RATES[0]))), TOLERANCE / 2)
    posterior[rows] = figure * by_verdicts[rows] + _OVERRULED * posterior[rows]
    return Rates(posterior / posterior.sum(axis=1, keepdims=True), group, grounds)


def _states(prior: Prior, shared_rate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A relation's prior in each state of the graph, and the log priors of all states but the last.

    The relations share each of many rates; or, as likely, each has its own; or the graph has no such rows.
    """
    is_possible = np.exp(LOG_RATES) <= prior.largest
    own = bell(LOG_RATES, *prior.own) * is_possible
    own /= own.sum()
    rates = LOG_RATES[is_possible]
    shared = (1 - _ODD_ONE) * bell(LOG_RATES, rates, TOLERANCE) + _ODD_ONE * own
    rate = np.vstack([shared, own, bell(LOG_RATES, LOG_RATES[0], TOLERANCE)])
    weight = np.append(shared_rate[is_possible] / shared_rate[is_possible].sum(), 1)
    if_shared, if_own = prior.exact
    exact = np.repeat([if_shared, if_own, if_shared], [len(rates), 1, 1])[:, None]
    return np.hstack([exact * rate, (1 - exact) * rate]), np.log(weight + np.finfo(float).tiny)


def _of_bound(log_likelihood: np.ndarray, may_be_exact: np.ndarray) -> np.ndarray:
    bound = softmax(log_likelihood)
    at_the_rate = bell(LOG_RATES, LOG_RATES, TOLERANCE)
    above_the_rate = bell(LOG_RATES, *_BOUND) * (LOG_RATES[:, None] <= LOG_RATES)
    if_not = bound @ above_the_rate.T
    if_exact = if_not + may_be_exact[:, None] * (bound @ at_the_rate.T - if_not)
    likelihood = np.hstack([if_exact, if_not])
    return likelihood + _OVERRULED * likelihood.mean(axis=1, keepdims=True)


def _of_verdicts(verdicts: Verdicts, group: np.ndarray, count: int) -> np.ndarray:
    """``[groups, rates]``, of which each group's largest is 1."""
    right = _SLIP + (1 - 2 * _SLIP) * probability(verdicts.log_ratio[:, None], LOG_RATES)
    total = np.zeros((count, len(LOG_RATES)))
    likelihood = np.where(verdicts.was_right[:, None], right, 1 - right)
    np.add.at(total, group[verdicts.relation], np.log(likelihood))
    return np.exp(total - total.max(axis=1, keepdims=True))
