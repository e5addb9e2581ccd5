"""One posterior over each relation's rate, which turns a density ratio into a probability.

For missing facts the rate is the odds that a true fact is missing, and for wrong ones it is their share.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

#: Model files hold likelihoods on this grid.
LOG_RATES = np.linspace(-12, 8, 201)
# A ratio is an estimate, so the corner of min(1, ratio * rate) is rounded. The surest then keep their order.
_SHARPNESS = 3.5


def probability(log_ratio: np.ndarray, log_rate: np.ndarray) -> np.ndarray:
    """Of a row, if the rate were known."""
    return np.exp(-np.logaddexp(0, -_SHARPNESS * (log_ratio + log_rate)) / _SHARPNESS)


class Chance(NamedTuple):
    """The mean over every rate that is possible, and the same number at the 5% and 95% points of the rate."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Grounds(NamedTuple):
    """What each rate rests on."""

    is_bounded: np.ndarray  # by facts of its own
    has_valid: np.ndarray
    verdicts: np.ndarray
    is_stated: np.ndarray


class Rates:
    """``posterior`` is ``[groups, grid]``. ``group`` has each relation's row, which equivalent ones share."""

    def __init__(self, posterior: np.ndarray, group: np.ndarray, grounds: Grounds) -> None:
        self.posterior = posterior
        self.group = group
        self.grounds = grounds
        below = np.cumsum(posterior, axis=1)
        self.log_low, self.log_median, self.log_high = (
            LOG_RATES[np.argmax(below >= point, axis=1)] for point in (0.05, 0.5, 0.95)
        )

    def chance(self, relation: np.ndarray, log_ratio: np.ndarray) -> Chance:
        """The range is widened to hold the mean, where a far tail has pulled that out of it."""
        group = self.group[relation]
        ratios, log_means = self._table
        within = log_ratio.clip(ratios[0], ratios[-1])
        place = np.searchsorted(ratios, within).clip(1, len(ratios) - 1)
        part = (ratios[place] - within) / (ratios[1] - ratios[0])
        log_mean = part * log_means[group, place - 1] + (1 - part) * log_means[group, place]
        # Below the table, every rate's probability is in proportion to the ratio.
        mean = np.exp(np.minimum(log_mean, 0) + np.minimum(log_ratio - within, 0))
        low = np.minimum(probability(log_ratio, self.log_low[group]), mean)
        high = np.maximum(probability(log_ratio, self.log_high[group]), mean)
        return Chance(mean, low, high)

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spaced log ratios, and each group's log mean probability at those."""
        ratios = np.linspace(-LOG_RATES[-1], 2 * LOG_RATES[-1], 2 * len(LOG_RATES))
        return ratios, np.log(self.posterior @ probability(ratios, LOG_RATES[:, None]))
