"""The graph that relation paths run on: the facts, and the links derived from the node table."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import numpy as np
import torch

from pyg_dapath.arrays import runs_of, slices, split_by
from pyg_dapath.graph import Index, KnowledgeGraph, build_index
from pyg_dapath.graph.directions import all_edge_types, as_facts, edge_type_of
from pyg_dapath.graph.index import frozen
from pyg_dapath.kernels.lookup import GraphArrays, fill_back_chance
from pyg_dapath.kernels.scratch import Scratch, borrowed
from pyg_dapath.parallel import parallel_map
from pyg_dapath.rules.links import Links
from pyg_dapath.walk.walker import Walker

_GROUPS_A_TASK = 2**20
NO_LINKS = Links([], [], [], np.empty((0, 3), np.int32))


class PathGraph(GraphArrays):
    """Kernels see the arrays. What is lent out beside them stays in this process."""

    def __init__(self, *_: object) -> None:
        self._spare: list[Scratch] = []
        self._walkers: dict[torch.device, tuple[Walker, Walker]] = {}

    @classmethod
    def of(
        cls,
        graph: KnowledgeGraph,
        merged_type: np.ndarray | None = None,
        links: Links = NO_LINKS,
        copies: Sequence[KnowledgeGraph] = (),
    ) -> "PathGraph":
        """The facts with the links. ``copies`` of the graph are added beside it, each with ids of its own."""
        nodes = graph.num_entities + len(links.values)
        relations = graph.num_relations + len(links.types)
        size = nodes * (1 + len(copies)), relations
        if links.types or copies:
            parts = enumerate([graph, *copies])
            facts = np.concatenate(
                [with_links(each, links) + i * np.array([nodes, 0, nodes]) for i, each in parts]
            )
            original = build_index(facts, *size)
        else:
            facts = graph.facts
            original = graph.index
        types = all_edge_types(relations)
        merged_type = types if merged_type is None else merged_type
        merged = original if np.array_equal(merged_type, types) else build_index(facts, *size, merged_type)
        return cls(original, merged, merged_type.astype(np.int32), _back_chance(merged))

    @cached_property
    def sources(self) -> np.ndarray:
        """How many entities each edge type leaves."""
        return np.bincount(self.original.group_type, minlength=self.original.num_edge_types)

    @cached_property
    def sizes(self) -> np.ndarray:
        """How many edges each edge type has."""
        index = self.original
        return np.bincount(index.group_type, np.diff(index.edge_ptr), index.num_edge_types)

    def scratch(self) -> AbstractContextManager[Scratch]:
        return borrowed(self._spare, self.merged)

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


def with_links(graph: KnowledgeGraph, links: Links) -> np.ndarray:
    """``[n, 3]`` facts, then links, whose types are numbered after the relations."""
    return np.r_[graph.facts, links.edges + np.array([0, graph.num_relations, 0], np.int64)]


def links_of_types(links: Links, types: list[str]) -> Links:
    """Only the links of these types, numbered in their order."""
    number = np.array([types.index(name) if name in types else -1 for name in links.types], np.int32)
    edges = links.edges[number[links.edges[:, 1]] >= 0]
    edges[:, 1] = number[edges[:, 1]]
    columns = dict(zip(links.types, links.columns, strict=True))
    return Links(types, [columns.get(name, ()) for name in types], links.values, edges)


def settled_facts(graph: KnowledgeGraph, paths: PathGraph) -> Index:
    """The graph's facts and its rejected ones, in every equivalent spelling."""
    if not len(graph.rejected_facts):
        return paths.original
    alike, rejected = split_by(paths.merged_type), [graph.facts]
    for edge_type, (head, _, tail) in (
        (t, own.T)
        for t, own in split_by(edge_type_of(graph.rejected_facts[:, 1]), graph.rejected_facts).items()
    ):
        rejected += [as_facts(head, other, tail) for other in alike[paths.merged_type[edge_type]]]
    return build_index(np.concatenate(rejected), paths.original.num_entities, paths.original.num_relations)


def common_types(index: Index, entities: np.ndarray, count: int) -> np.ndarray:
    """The edge types that leave the most of these entities."""
    uses = np.bincount(index.group_type[runs_of(index.group_ptr, entities)[0]])
    return np.argsort(-uses, kind="stable")[: min(count, np.count_nonzero(uses))]


def _back_chance(index: Index) -> np.ndarray:
    chance, parts = np.empty(len(index.target), np.float32), slices(len(index.group_type), _GROUPS_A_TASK)
    list(parallel_map(lambda groups: fill_back_chance(index, groups.start, groups.stop, chance), parts))
    return frozen(chance)
