"""The path scorer's forward and backward pass for the CPU, where they never build one vector per entry.

Each table of weights is flat: ``[rows, WIDTH]``, with a path's or a column's channels side by side.
"""

from typing import NamedTuple

import numpy as np

from pyg_dapath.nn.features import (
    BASE_VOTE,
    BASE_WEIGHT,
    PATH_CHANNELS,
    PROFILE_CHANNELS,
    PROFILE_GATE,
    VOTES,
    Features,
    Runs,
)
from pyg_dapath.nn.vectors import WIDTH, dot, lanes, load, store, tanh
from pyg_dapath.parallel import kernel, subroutine


class Tables(NamedTuple):
    """The scorer's weights, or their gradients."""

    path: np.ndarray
    profile: np.ndarray
    vote: np.ndarray
    readout: np.ndarray  # [1, WIDTH]
    bias: np.ndarray  # [1, at least 1]; only the first counts


@kernel
def pool_paths(runs: Runs, weight: np.ndarray) -> np.ndarray:
    _, path, gate, peak, ptr, row, strength = runs
    pooled = np.zeros((runs.rows, WIDTH), np.float32)
    for run in range(len(path)):
        first, scale = PATH_CHANNELS * path[run], gate[run]
        present = load(weight, first) * scale
        forth = load(weight, first + 1) * scale + load(weight, first + 2) * (scale / peak[run, 0])
        back = load(weight, first + 3) * scale + load(weight, first + 4) * (scale / peak[run, 1])
        for entry in range(np.uint64(ptr[run]), np.uint64(ptr[run + 1])):
            added = present + forth * strength[entry, 0] + back * strength[entry, 1]
            store(pooled, row[entry], load(pooled, row[entry]) + added)
    return pooled


@kernel
def read(pooled: np.ndarray, features: Features, weights: Tables) -> np.ndarray:
    """Each row's logit. ``pooled`` is overwritten with the tanh of each row's sum, for :func:`backward`."""
    _, votes, (ptr, column, strength), profile_of = features
    _, profile_weight, vote_weight, _, bias = weights
    profiles = np.empty((len(ptr) - 1, WIDTH), np.float32)
    for profile in range(len(profiles)):
        total = lanes(0, 0)
        for entry in range(np.uint64(ptr[profile]), np.uint64(ptr[profile + 1])):
            first = PROFILE_CHANNELS * column[entry]
            total = total + (load(profile_weight, first) + load(profile_weight, first + 1) * strength[entry])
        store(profiles, profile, total * PROFILE_GATE)
    logits, readout = np.empty(len(pooled), np.float32), load(weights.readout, 0)
    for row in range(len(pooled)):
        summed = load(pooled, row) + load(profiles, profile_of[row])
        for vote in range(VOTES):
            summed = summed + load(vote_weight, vote) * votes[row, vote]
        squashed = tanh(summed)
        store(pooled, row, squashed)
        logit = dot(squashed * readout + summed * lanes(1, 0), 1)
        logits[row] = logit + np.float32(BASE_WEIGHT) * votes[row, BASE_VOTE] + bias[0, 0]
    return logits


@subroutine
def backward(
    squashed: np.ndarray, pull: np.ndarray, features: Features, weights: Tables, into: Tables
) -> None:
    """Add the gradients of ``pull @ logits`` to ``into``. ``squashed`` is as :func:`read` left it."""
    (_, path, gate, peak, run_ptr, row_of, run_strength), votes, (ptr, column, strength), profile_of = (
        features
    )
    to_path, to_profile, to_vote, to_readout, to_bias = into
    profiles, readout = np.zeros((len(ptr) - 1, WIDTH), np.float32), load(weights.readout, 0)
    for row in range(len(squashed)):
        value = load(squashed, row)
        summed = ((1 - value * value) * readout + lanes(1, 0)) * pull[row]
        store(squashed, row, summed)
        store(profiles, profile_of[row], load(profiles, profile_of[row]) + summed)
        store(to_readout, 0, load(to_readout, 0) + value * pull[row])
        for vote in range(VOTES):
            store(to_vote, vote, load(to_vote, vote) + summed * votes[row, vote])
        to_bias[0, 0] += pull[row]
    for profile in range(len(profiles)):
        total = load(profiles, profile) * PROFILE_GATE
        for entry in range(np.uint64(ptr[profile]), np.uint64(ptr[profile + 1])):
            first = PROFILE_CHANNELS * column[entry]
            store(to_profile, first, load(to_profile, first) + total)
            store(to_profile, first + 1, load(to_profile, first + 1) + total * strength[entry])
    for run in range(len(path)):
        present = forth = back = lanes(0, 0)
        for entry in range(np.uint64(run_ptr[run]), np.uint64(run_ptr[run + 1])):
            summed = load(squashed, row_of[entry])
            present = present + summed
            forth, back = forth + summed * run_strength[entry, 0], back + summed * run_strength[entry, 1]
        first, scale = PATH_CHANNELS * path[run], gate[run]
        store(to_path, first, load(to_path, first) + present * scale)
        store(to_path, first + 1, load(to_path, first + 1) + forth * scale)
        store(to_path, first + 2, load(to_path, first + 2) + forth * (scale / peak[run, 0]))
        store(to_path, first + 3, load(to_path, first + 3) + back * scale)
        store(to_path, first + 4, load(to_path, first + 4) + back * (scale / peak[run, 1]))
