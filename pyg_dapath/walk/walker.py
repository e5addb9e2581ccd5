"""The graph as a batch of walks sees it: each with its own fact hidden.

Every method takes one row for each walk. ``hidden`` holds each walk's hidden edges in rising order, after a
padding of -1, as :meth:`Walker.hide` gives them. The answer is the one that a graph without those would give.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pyg_dapath.graph import Index, KnowledgeGraph
from pyg_dapath.walk.ragged import enumerate_rows


class Options(NamedTuple):
    """The valid steps of a batch of walks, sorted by walk and then by step."""

    walk: Tensor  # [options]
    step: Tensor  # [options]
    group: Tensor  # [options] the edges that take this step
    size: Tensor  # [options] how many of them are visible


class Walker:
    """An :class:`~pyg_dapath.graph.Index` as tensors on one device. A step costs no more at a hub."""

    def __init__(self, index: Index, device: torch.device | str = "cpu") -> None:
        self.device = torch.device(device)
        self.num_entities = index.num_entities
        self.num_steps = index.num_edge_types
        self.group_ptr, self.group_type, self.edge_ptr, target, self.inverse = (
            torch.from_numpy(array.astype(np.int64)).to(self.device) for array in index
        )
        # Sorted keys, so that a group or an edge is found by bisection.
        self.group_key = torch.repeat_interleave(self.group_ptr.diff()) * self.num_steps + self.group_type
        self.edge_key = torch.repeat_interleave(self.edge_ptr.diff()).mul_(self.num_entities).add_(target)

    @classmethod
    def from_edges(
        cls, edge_index: Tensor, edge_type: Tensor, num_entities: int, num_relations: int
    ) -> Walker:
        """A walker on the device of ``edge_index``. Give each fact once: inverse edges are added."""
        graph = KnowledgeGraph(edge_index, edge_type, range(num_entities), range(num_relations))
        return cls(graph.index, edge_index.device)

    def find_group(self, entity: Tensor, step: Tensor) -> Tensor:
        """The group that leaves each entity by each step, or -1."""
        return _find(self.group_key, entity * self.num_steps + step)

    def find_edge(self, group: Tensor, target: Tensor) -> Tensor:
        """The edge of each group that ends on each target, or -1."""
        return _find(self.edge_key, group * self.num_entities + target)

    def hide(self, pairs: Tensor) -> Tensor:
        """The edge of each (head, step, tail) and its inverse edge, in rising order; -1 where absent."""
        head, tail, back = pairs[:, 0], pairs[:, 2], self.inverse[pairs[:, 1]]
        # Two inversions give the step that a merged one is filed under.
        forward = self.find_edge(self.find_group(head, self.inverse[back]), tail)
        backward = self.find_edge(self.find_group(tail, back), head)
        # A symmetric self-loop is its own inverse.
        return torch.stack([forward, backward.masked_fill(backward == forward, -1)], dim=1).sort().values

    def edge_range(self, entity: Tensor) -> tuple[Tensor, Tensor]:
        """Where each entity's edges start and stop, hidden ones included."""
        return self.edge_ptr[self.group_ptr[entity]], self.edge_ptr[self.group_ptr[entity + 1]]

    def degree(self, entity: Tensor, hidden: Tensor) -> Tensor:
        """How many visible edges leave each entity."""
        return _count_visible(*self.edge_range(entity), hidden)

    def group_size(self, group: Tensor, hidden: Tensor) -> Tensor:
        """How many visible edges each group has. The group -1 has none."""
        return _count_visible(self.edge_ptr[group.clamp(min=0)], self.edge_ptr[group + 1], hidden)

    def options(self, entity: Tensor, hidden: Tensor) -> Options:
        """The steps by which a visible edge leaves each entity."""
        first = self.group_ptr[entity]
        walk, rank = enumerate_rows(self.group_ptr[entity + 1] - first)
        group = first[walk] + rank
        size = self.group_size(group, hidden.index_select(0, walk))
        valid = size.nonzero().squeeze(1)
        group = group[valid]
        return Options(walk[valid], self.group_type[group], group, size[valid])

    def move(self, group: Tensor, hidden: Tensor, generator: torch.Generator | None = None) -> Tensor:
        """An entity drawn uniformly among those that each group's visible edges lead to."""
        chance = torch.rand(len(group), dtype=torch.float64, device=self.device, generator=generator)
        rank = (chance * self.group_size(group, hidden)).long()
        return self.edge_key[_nth_visible(self.edge_ptr[group], rank, hidden)] % self.num_entities

    def neighbours(
        self, entity: Tensor, hidden: Tensor, limit: int | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The visible edges of each entity, as (row of ``entity``, step, neighbour).

        An entity with more than ``limit`` gives that many, evenly spaced, so each step keeps its share.
        """
        row, edge = _spread(*self.edge_range(entity), hidden, limit)
        key = self.edge_key[edge]
        return row, self.group_type[key // self.num_entities], key % self.num_entities

    def targets(
        self, group: Tensor, hidden: Tensor, limit: int | None = None, phase: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Where each group's visible edges end, as (row of ``group``, entity).

        ``limit`` is as above. Each group's ``phase``, from 0 up to 1, shifts its sample.
        """
        row, edge = _spread(self.edge_ptr[group], self.edge_ptr[group + 1], hidden, limit, phase)
        return row, self.edge_key[edge] % self.num_entities

    def groups_between(self, entity: Tensor, target: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The groups with a visible edge from each entity to each target, as (row of ``entity``, group)."""
        ends, edges = self._edges_by_ends
        wanted = entity * self.num_entities + target
        joined = (_find(ends, wanted) >= 0).nonzero().squeeze(1)
        start, stop = (torch.searchsorted(ends, wanted[joined], right=right) for right in (False, True))
        row, rank = enumerate_rows(stop - start)
        row, edge = joined[row], edges[start[row] + rank]
        visible = (hidden.index_select(0, row) != edge.unsqueeze(1)).all(dim=1).nonzero().squeeze(1)
        return row[visible], self.edge_key[edge[visible]] // self.num_entities

    @cached_property
    def _edges_by_ends(self) -> tuple[Tensor, Tensor]:
        """A sorted key of every edge's source and target, and the edge that each one belongs to."""
        source = self.group_key[self.edge_key // self.num_entities] // self.num_steps
        return source.mul_(self.num_entities).add_(self.edge_key % self.num_entities).sort(stable=True)


def _spread(
    start: Tensor, stop: Tensor, hidden: Tensor, limit: int | None, phase: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """At most ``limit`` evenly spaced visible edges of each range, as (row, edge)."""
    count = _count_visible(start, stop, hidden)
    kept = count if limit is None else count.clamp(max=limit)
    row, rank = enumerate_rows(kept)
    if limit is not None:
        shift = count // 2 if phase is None else (phase * count).long()
        rank = (rank * count[row] + shift[row]) // kept[row]
    return row, _nth_visible(start[row], rank, hidden.index_select(0, row))


def _find(keys: Tensor, wanted: Tensor) -> Tensor:
    if not len(keys):
        return torch.full_like(wanted, -1)
    position = torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)
    return position.masked_fill(keys[position] != wanted, -1)


def _count_visible(start: Tensor, stop: Tensor, hidden: Tensor) -> Tensor:
    count = stop - start
    for edge in hidden.unbind(1):
        count -= ((start <= edge) & (edge < stop)).long()
    return count


def _nth_visible(start: Tensor, rank: Tensor, hidden: Tensor) -> Tensor:
    position = start + rank
    for edge in hidden.unbind(1):
        position += (start <= edge) & (edge <= position)
    return position
