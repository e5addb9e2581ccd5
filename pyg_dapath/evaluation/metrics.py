"""Ranking metrics. A tie counts as its expectation over a random order."""

from dataclasses import dataclass

import numpy as np
import torch

from pyg_dapath.arrays import take
from pyg_dapath.kernels.rank import Standing, refuse_nan


@dataclass(frozen=True)
class Metrics:
    """Means over ``count`` true answers; ``map`` is a mean over their questions."""

    mrr: float
    hits_at_1: float
    hits_at_3: float
    hits_at_10: float
    map: float
    count: int

    @staticmethod
    def of(standing: Standing) -> "Metrics":
        rank = standing.rank
        at_1, at_3, at_10 = (float(np.mean(rank <= k)) for k in (1, 3, 10))
        mean_precision = float(average_precision(standing).mean())
        return Metrics(float(np.mean(1 / rank)), at_1, at_3, at_10, mean_precision, len(rank))


def stand(group: np.ndarray, score: np.ndarray, is_true: np.ndarray) -> Standing:
    """Place the true rows of labelled lists."""
    refuse_nan(score)
    levels, level = np.unique(score, return_inverse=True)
    key = group * len(levels) + level
    wrong, key, group = np.sort(key[~is_true]), key[is_true], group[is_true]
    low, high = np.searchsorted(wrong, key, "left"), np.searchsorted(wrong, key, "right")
    return Standing(
        group, score[is_true], np.searchsorted(wrong, (group + 1) * len(levels)) - high, high - low
    )


def average_precision(standing: Standing) -> np.ndarray:
    """The expected average precision of each list that has a true answer."""
    group, score, above, tied = take(standing, np.lexsort((-standing.score, standing.group)))
    opens_list = np.r_[True, group[1:] != group[:-1]]
    block = np.flatnonzero(opens_list | np.r_[True, score[1:] != score[:-1]])
    list_start, list_of = np.flatnonzero(opens_list), np.cumsum(opens_list)[block] - 1
    true = np.diff(block, append=len(group))
    true_before = block - list_start[list_of]
    size, before = true + tied[block], true_before + above[block]
    # Place j of a block of ties is true with chance true / size, and then has first + slope * j true answers
    # up to it. Summing that over before + j for j = 1..size gives a difference of harmonic numbers.
    slope = (true - 1) / np.maximum(size - 1, 1)
    first = true_before + 1 - slope
    total = slope * size + (first - slope * before) * (_harmonic(before + size) - _harmonic(before))
    return np.bincount(list_of, true / size * total) / np.diff(list_start, append=len(group))


def _harmonic(n: np.ndarray) -> np.ndarray:
    """The n-th harmonic number, less a constant."""
    return torch.digamma(torch.from_numpy(n + 1.0)).numpy()
