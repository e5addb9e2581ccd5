"""The CSR index that walks and path kernels run on.

A *step* is a relation with a direction: relation ``r`` is step ``2 * r`` from head to tail and step
``2 * r + 1`` from tail to head. A *group* is all the edges that leave one entity by one step.
"""

from typing import NamedTuple

import numpy as np


class Index(NamedTuple):
    """Every fact as an edge in both directions, sorted by source, then step, then target."""

    group_ptr: np.ndarray  # [entities + 1] each entity's groups
    group_step: np.ndarray  # [groups]
    edge_ptr: np.ndarray  # [groups + 1] each group's edges
    target: np.ndarray  # [edges]
    inverse: np.ndarray  # [steps] the step that undoes each step

    @property
    def num_entities(self) -> int:
        return len(self.group_ptr) - 1

    @property
    def num_steps(self) -> int:
        return len(self.inverse)


def build_index(
    facts: np.ndarray, num_entities: int, num_relations: int, merged: np.ndarray | None = None
) -> Index:
    """Index ``[n, 3]`` (head, relation, tail) ids.

    ``merged[step]`` is the step that an edge is filed under, so that a relation and its mirror, or the two
    directions of a symmetric relation, can be walked as one.
    """
    num_steps = 2 * num_relations
    steps = np.arange(num_steps)
    merged = steps if merged is None else merged.astype(np.int64)
    head, relation, tail = facts.astype(np.int64).T
    forward = (head * num_steps + merged[2 * relation]) * num_entities + tail
    backward = (tail * num_steps + merged[2 * relation + 1]) * num_entities + head
    keys = np.sort(np.concatenate([forward, backward]))
    group, target = np.divmod(keys[np.diff(keys, prepend=-1) > 0], max(num_entities, 1))
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    source, step = np.divmod(group[starts], max(num_steps, 1))
    group_ptr = np.r_[0, np.cumsum(np.bincount(source, minlength=num_entities))]
    arrays = group_ptr, step, np.append(starts, len(target)), target, merged[steps ^ 1]
    return Index(*(frozen(array.astype(np.int32)) for array in arrays))


def frozen(array: np.ndarray) -> np.ndarray:
    """Make an array read-only, so that a cluster's workers can share one copy of it."""
    array.flags.writeable = False
    return array
