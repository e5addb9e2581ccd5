"""A graph as the path engine sees it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch

from pyg_dapath.graph import Index, KnowledgeGraph, build_index
from pyg_dapath.graph.index import frozen
from pyg_dapath.parallel import kernel, parallel_map, slices
from pyg_dapath.paths.lookup import edge_range
from pyg_dapath.paths.scratch import Scratch, new_scratch
from pyg_dapath.walk.walker import Walker

_GROUPS_A_TASK = 2**20


class _Arrays(NamedTuple):
    stored: Index  # the facts as the user gave them
    walked: Index  # the same, with twin steps merged, so that no path is found once per spelling
    merged: np.ndarray  # [steps] the walked step of each stored step
    back_chance: np.ndarray  # [walked edges] the chance that a walk from the edge's target goes back along it


class Terrain(_Arrays):
    """Kernels see the arrays. What is lent out beside them stays in this process."""

    def __init__(self, *_: object) -> None:
        self._spare: list[Scratch] = []
        self._walkers: dict[torch.device, tuple[Walker, Walker]] = {}

    @classmethod
    def of(cls, graph: KnowledgeGraph, merged: np.ndarray | None = None) -> "Terrain":
        steps = np.arange(2 * graph.num_relations, dtype=np.int32)
        if merged is None or np.array_equal(merged, steps):
            return cls(graph.index, graph.index, steps, _back_chance(graph.index))
        walked = build_index(graph.facts, graph.num_entities, graph.num_relations, merged)
        return cls(graph.index, walked, merged.astype(np.int32), _back_chance(walked))

    @contextmanager
    def scratch(self) -> Iterator[Scratch]:
        """Lend working memory. After an error it may be dirty, and is not taken back."""
        try:
            scratch = self._spare.pop()
        except IndexError:
            scratch = new_scratch(self.stored.num_entities)
        yield scratch
        self._spare.append(scratch)

    def walkers(self, device: torch.device) -> tuple[Walker, Walker]:
        """The walked and the stored index as tensors."""
        if device not in self._walkers:
            walked = Walker(self.walked, device)
            stored = walked if self.stored is self.walked else Walker(self.stored, device)
            self._walkers[device] = walked, stored
        return self._walkers[device]

    def __reduce__(self) -> tuple[Any, ...]:
        return Terrain, tuple(self)


def _back_chance(index: Index) -> np.ndarray:
    chance, parts = np.empty(len(index.target), np.float32), slices(len(index.group_step), _GROUPS_A_TASK)
    list(parallel_map(lambda groups: _fill_back_chance(index, groups.start, groups.stop, chance), parts))
    return frozen(chance)


@kernel
def _fill_back_chance(index: Index, first: int, last: int, chance: np.ndarray) -> None:
    for group in range(first, last):
        for edge in range(index.edge_ptr[group], index.edge_ptr[group + 1]):
            start, stop = edge_range(index, index.target[edge], index.inverse[index.group_step[group]])
            chance[edge] = 1 / (stop - start)
