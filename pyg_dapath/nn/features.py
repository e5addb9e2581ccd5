"""The path scorer's input: arrays, or tensors once moved to a device."""

from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

Record = TypeVar("Record", bound=tuple)

#: How many ways the precisions of a candidate's paths are summed up.
VOTES = 4
#: A path has a vector for being present, then for each way one for its strength and one for its relative one.
PATH_CHANNELS = 5
#: A column of a profile has a vector for being present and one for its strength.
PROFILE_CHANNELS = 2
#: Profiles are many and dense, and would be overfitted at full strength.
PROFILE_GATE = 0.2
#: The vote of squared precisions decides until training knows better, so a rare relation acts like rules.
BASE_VOTE, BASE_WEIGHT = 1, 4.0


class Runs(NamedTuple):
    """A run gives one path to several rows, with the strengths of walking from the head to each, and back."""

    rows: int
    path: Any  # [runs]
    gate: Any  # [runs] scales all that the run adds
    peak: Any  # [runs, 2] a relative strength is the strength over this
    ptr: Any  # [runs + 1] each run's entries
    row: Any  # [entries]
    strength: Any  # [entries, 2]


class Profiles(NamedTuple):
    """The relations that some entities take part in."""

    ptr: Any  # [profiles + 1] each one's entries
    column: Any  # [entries]
    strength: Any  # [entries] half the log of the entity's degree in that column


class Features(NamedTuple):
    """A batch of candidates, one to a row."""

    paths: Runs
    votes: Any  # [rows, VOTES] log-scaled sums of the precisions of the row's paths
    profiles: Profiles
    profile_of: Any  # [rows]


def as_tensors(record: Record, device: torch.device) -> Record:
    """A named tuple with every array in it as a tensor."""

    def moved(value: object) -> object:
        if isinstance(value, tuple):
            return as_tensors(value, device)
        return torch.as_tensor(value, device=device) if isinstance(value, np.ndarray) else value

    return type(record)(*map(moved, record))  # type: ignore[arg-type]
