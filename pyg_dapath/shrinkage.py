"""Let groups with little data of their own lean on the others, in a hierarchical model on a grid.

All groups share one of some *states*. ``given`` is ``[states, grid]``: a group's prior in each state.
``likelihood`` is ``[groups, grid]``: that of each group's own data, up to a factor.
"""

import numpy as np


def softmax(logs: np.ndarray) -> np.ndarray:
    """Along the last axis."""
    weight = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return weight / weight.sum(axis=-1, keepdims=True)


def bell(grid: np.ndarray, centre: np.ndarray | float, spread: float) -> np.ndarray:
    """A normal distribution over a grid, for each centre."""
    return softmax(-(((grid - np.asarray(centre)[..., None]) / spread) ** 2) / 2)


def log_evidence(likelihood: np.ndarray, given: np.ndarray) -> np.ndarray:
    """``[states]`` of all the groups' data."""
    return np.log(_evidence(likelihood, given)).sum(axis=0)


def pooled(likelihood: np.ndarray, given: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
    """``[groups, grid]`` posteriors, from the states' prior."""
    state = softmax(log_prior + log_evidence(likelihood, given))
    return likelihood * ((state / _evidence(likelihood, given)) @ given)


def _evidence(likelihood: np.ndarray, given: np.ndarray) -> np.ndarray:
    return likelihood @ given.T + np.finfo(float).tiny
