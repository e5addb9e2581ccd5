"""The CSR index that walks and path kernels run on. A *group* is one entity's edges of one edge type."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph.directions import all_edge_types, edge_type_of, opposite, relation_of


class Index(NamedTuple):
    """Every fact as an edge in both directions, sorted by source, then edge type, then target."""

    group_ptr: np.ndarray  # [entities + 1] each entity's groups
    group_type: np.ndarray  # [groups]
    edge_ptr: np.ndarray  # [groups + 1] each group's edges
    target: np.ndarray  # [edges]
    inverse: np.ndarray  # [edge types] the type that undoes each type

    @property
    def num_entities(self) -> int:
        return len(self.group_ptr) - 1

    @property
    def num_edge_types(self) -> int:
        return len(self.inverse)

    @property
    def num_relations(self) -> int:
        return relation_of(len(self.inverse))

    def degrees(self) -> np.ndarray:
        """How many edges leave each entity."""
        return np.diff(self.edge_ptr[self.group_ptr])


def build_index(
    facts: np.ndarray, num_entities: int, num_relations: int, merged_type: np.ndarray | None = None
) -> Index:
    """Index ``[n, 3]`` (head, relation, tail) ids.

    ``merged_type`` gives the type that each edge type is filed under, so that a relation and its mirror, or
    the two directions of a symmetric relation, can be walked as one.
    """
    types = all_edge_types(num_relations)
    merged_type = types if merged_type is None else merged_type.astype(np.int64)
    head, relation, tail = facts.astype(np.int64).T
    forward = (head * len(types) + merged_type[edge_type_of(relation)]) * num_entities + tail
    backward = (tail * len(types) + merged_type[edge_type_of(relation, True)]) * num_entities + head
    keys = np.sort(np.concatenate([forward, backward]))
    group, target = np.divmod(keys[np.diff(keys, prepend=-1) > 0], max(num_entities, 1))
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    source, group_type = np.divmod(group[starts], max(len(types), 1))
    group_ptr = np.r_[0, np.cumsum(np.bincount(source, minlength=num_entities))]
    arrays = group_ptr, group_type, np.append(starts, len(target)), target, merged_type[opposite(types)]
    return Index(*(frozen(array.astype(np.int32)) for array in arrays))


def frozen(array: np.ndarray) -> np.ndarray:
    """Make an array read-only, so that a cluster's workers can share one copy of it."""
    array.flags.writeable = False
    return array
