"""The graph that relation paths run on."""

from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np
import torch

from pyg_dapath.arrays import runs_of, slices
from pyg_dapath.graph import Index, KnowledgeGraph, build_index
from pyg_dapath.graph.directions import all_edge_types
from pyg_dapath.graph.index import frozen
from pyg_dapath.kernels.lookup import GraphArrays, fill_back_chance
from pyg_dapath.kernels.scratch import Scratch, borrowed
from pyg_dapath.parallel import parallel_map
from pyg_dapath.walk.walker import Walker

_GROUPS_A_TASK = 2**20


class PathGraph(GraphArrays):
    """Kernels see the arrays. What is lent out beside them stays in this process."""

    def __init__(self, *_: object) -> None:
        self._spare: list[Scratch] = []
        self._walkers: dict[torch.device, tuple[Walker, Walker]] = {}

    @classmethod
    def of(cls, graph: KnowledgeGraph, merged_type: np.ndarray | None = None) -> "PathGraph":
        types = all_edge_types(graph.num_relations)
        merged_type, merged = types if merged_type is None else merged_type, graph.index
        if not np.array_equal(merged_type, types):
            merged = build_index(graph.facts, graph.num_entities, graph.num_relations, merged_type)
        return cls(graph.index, merged, merged_type.astype(np.int32), _back_chance(merged))

    @cached_property
    def sources(self) -> np.ndarray:
        """How many entities each edge type leaves."""
        return np.bincount(self.original.group_type, minlength=self.original.num_edge_types)

    def scratch(self) -> AbstractContextManager[Scratch]:
        return borrowed(self._spare, self.original.num_entities)

    def walkers(self, device: torch.device) -> tuple[Walker, Walker]:
        """The merged and the original index as tensors."""
        if device not in self._walkers:
            merged = Walker(self.merged, device)
            self._walkers[device] = (
                merged,
                merged if self.original is self.merged else Walker(self.original, device),
            )
        return self._walkers[device]

    def __reduce__(self) -> tuple[Any, ...]:
        return PathGraph, tuple(self)


def common_types(index: Index, entities: np.ndarray, count: int) -> np.ndarray:
    """The edge types that leave the most of these entities."""
    uses = np.bincount(index.group_type[runs_of(index.group_ptr, entities)[0]])
    return np.argsort(-uses, kind="stable")[: min(count, np.count_nonzero(uses))]


def _back_chance(index: Index) -> np.ndarray:
    chance, parts = np.empty(len(index.target), np.float32), slices(len(index.group_type), _GROUPS_A_TASK)
    list(parallel_map(lambda groups: fill_back_chance(index, groups.start, groups.stop, chance), parts))
    return frozen(chance)
