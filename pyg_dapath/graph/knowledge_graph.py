"""A set of facts, with the names of their entities and relations."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_dapath.graph.index import Index, build_index
from pyg_dapath.graph.limits import check_edges, check_names
from pyg_dapath.graph.names import Names, name_of

# The readers and converters import this module, so its methods import them when they are called.
if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data, HeteroData

    from pyg_dapath.graph.io.graphs import Files, Nodes, ReadOptions
    from pyg_dapath.graph.io.table import Table
    from pyg_dapath.graph.nodes import NodeTable

#: (head, relation, tail) names.
Triple: TypeAlias = tuple[str, str, str]

#: Facts in any form that the library takes: rows of names, ``[n, 3]`` ids, another graph, or a PyG split.
Facts: TypeAlias = (
    "Iterable[Sequence[object]] | pd.DataFrame | Tensor | KnowledgeGraph | Table | Data | HeteroData"
)


class KnowledgeGraph:
    """Facts (head, relation, tail). A repeated fact is kept once; inverse edges stay internal.

    Args:
        edge_index: ``[2, n]`` head and tail ids.
        edge_type: ``[n]`` relation ids.
        entities: The entities' names, indexed by id.
        relations: The relations' names, indexed by id.
        entity_types: The name of each entity's type. With types, a relation's answers are only of the types
            that it is seen with. An empty name is an unknown type.
        nodes: The entities' labels, descriptions and attributes.
        rejected_facts: ``[n, 3]`` ids of facts that are known to be false.
        confirmed_facts: ``[n, 3]`` ids of facts that a person has vouched for.
        reviewed: ``[n, 4]`` ids of those of both that a person judged, in order. The fourth column is 1 if
            the graph held the fact at its first verdict, and 0 if it lacked it.
    """

    def __init__(
        self,
        edge_index: Tensor,
        edge_type: Tensor,
        entities: Iterable[object],
        relations: Iterable[object],
        entity_types: Iterable[object] | None = None,
        *,
        nodes: NodeTable | None = None,
        rejected_facts: np.ndarray | None = None,
        confirmed_facts: np.ndarray | None = None,
        reviewed: np.ndarray | None = None,
    ) -> None:
        check_names(entities, relations)
        self.entities = Names(entities, "entity")
        self.relations = Names(relations, "relation")
        self.entity_types = None if entity_types is None else list(map(str, entity_types))
        if self.entity_types is not None and len(self.entity_types) != self.num_entities:
            raise ValueError(f"Got {len(self.entity_types)} entity types for {self.num_entities} entities.")
        if nodes is not None and len(nodes) != self.num_entities:
            raise ValueError(f"Got {len(nodes)} rows of nodes for {self.num_entities} entities.")
        check_edges(edge_index, edge_type, self.num_entities, self.num_relations)
        self.nodes = nodes
        self.rejected_facts = self.confirmed_facts = np.empty((0, 3), dtype=np.int64)
        self.reviewed = np.empty((0, 4), dtype=np.int64)
        facts = torch.stack([edge_index[0], edge_type, edge_index[1]], dim=1)
        self._store(facts, rejected_facts, confirmed_facts, reviewed)

    def _store(
        self,
        facts: np.ndarray | Tensor,
        rejected: np.ndarray | None,
        confirmed: np.ndarray | None,
        reviewed: np.ndarray | None,
    ) -> None:
        #: ``[n, 3]`` (head, relation, tail) ids.
        self.facts = self._distinct(facts)
        self.edge_index = torch.from_numpy(self.facts.T[::2].copy())
        self.edge_type = torch.from_numpy(self.facts[:, 1].copy())
        if rejected is not None:
            self.rejected_facts = self._distinct(rejected)
        if confirmed is not None:
            self.confirmed_facts = self._distinct(confirmed)
        reviewed = self.reviewed if reviewed is None else reviewed.astype(np.int64)
        decided = np.r_[self.rejected_facts, self.confirmed_facts]
        keys = self.keys(self._checked(torch.from_numpy(reviewed[:, :3])))
        self.reviewed = reviewed[np.isin(keys, self.keys(decided)) & ~pd.Index(keys).duplicated()]

    def _distinct(self, ids: np.ndarray | Tensor) -> np.ndarray:
        facts = self._checked(torch.as_tensor(ids))
        # Sorting shows that nothing is repeated several times faster than hashing finds what is.
        keys = self.keys(facts)
        keys.sort()
        has_repeats = (keys[1:] == keys[:-1]).any()
        return facts[~pd.Index(self.keys(facts)).duplicated()] if has_repeats else facts.copy()

    @classmethod
    def from_triples(
        cls, triples: Iterable[Sequence[object]], entities: Iterable[object] | None = None
    ) -> KnowledgeGraph:
        """Build a graph from (head, relation, tail) names.

        ``entities`` fixes the order of ids and may add entities with no fact; names that it lacks follow it.
        """
        from pyg_dapath.graph.fact_rows import fact_table
        from pyg_dapath.graph.numbering import number_tables

        listed = Names([] if entities is None else entities, "entity")
        return number_tables([fact_table(triples)], listed)[0]

    @staticmethod
    def from_file(path: Files, nodes: Nodes = None, **options: Unpack[ReadOptions]) -> KnowledgeGraph:
        """Read one or more files of facts, or a folder's training facts, and any tables of nodes.

        The header, delimiter and columns are found from each file unless :class:`ReadOptions` give them.
        """
        from pyg_dapath.graph.io.graphs import read_splits

        return read_splits(path, nodes, **options).graph

    @staticmethod
    def from_pandas(frame: pd.DataFrame, nodes: Nodes = None, **options: Any) -> KnowledgeGraph:
        """Read rows of facts as :meth:`from_file` does. A column is given by its label."""
        from pyg_dapath.graph.frames import from_pandas

        return from_pandas(frame, nodes, **options)

    @staticmethod
    def from_networkx(
        network: nx.Graph,
        relation: str | None = None,
        entity_type: str | None = None,
        relation_name: str | None = None,
    ) -> KnowledgeGraph:
        """Read edges, and the nodes' attributes. An undirected edge is a fact in each direction."""
        from pyg_dapath.graph.networks import from_networkx

        return from_networkx(network, relation, entity_type, relation_name)

    @staticmethod
    def from_pyg(
        data: Data | HeteroData,
        entities: Iterable[object] | None = None,
        relations: Iterable[object] | None = None,
    ) -> KnowledgeGraph:
        """Read the training edges, keeping node ids. Names default to the data's own, or else to its ids."""
        from pyg_dapath.graph.pyg import from_pyg

        return from_pyg(data, entities, relations)

    def to_pandas(self) -> pd.DataFrame:
        """The facts, as categorical columns whose categories are all the names."""
        from pyg_dapath.graph.frames import to_pandas

        return to_pandas(self)

    def to_networkx(self) -> nx.MultiDiGraph:
        """A multigraph whose edges have the relation as their key and as their ``relation`` attribute."""
        from pyg_dapath.graph.networks import to_networkx

        return to_networkx(self)

    def to_pyg(self) -> Data:
        """``edge_index`` and ``edge_type``, with the names as ``entities`` and ``relations``."""
        from pyg_dapath.graph.pyg_export import to_pyg

        return to_pyg(self)

    def to_hetero_data(self) -> HeteroData:
        """A node type for each entity type, with its names as ``entities``."""
        from pyg_dapath.graph.pyg_export import to_hetero_data

        return to_hetero_data(self)

    @property
    def num_entities(self) -> int:
        return len(self.entities)

    @property
    def num_relations(self) -> int:
        return len(self.relations)

    @cached_property
    def index(self) -> Index:
        """The CSR index of the facts and their inverses."""
        return build_index(self.facts, self.num_entities, self.num_relations)

    def triples(self) -> list[Triple]:
        """The facts as (head, relation, tail) names."""
        return self.names(self.facts)

    @property
    def rejected(self) -> list[Triple]:
        """The facts that are known to be false."""
        return self.names(self.rejected_facts)

    @property
    def confirmed(self) -> list[Triple]:
        """The facts that a person has accepted."""
        return self.names(self.confirmed_facts)

    @property
    def labels(self) -> dict[str, str]:
        """The label of each entity that has one."""
        labels = () if self.nodes is None else self.nodes.labels
        return {name: label for name, label in zip(self.entities, labels, strict=False) if label}

    def names(self, facts: np.ndarray) -> list[Triple]:
        """The names of ``[n, 3]`` ids."""
        return [(self.entities[h], self.relations[r], self.entities[t]) for h, r, t in facts.tolist()]

    def ids(self, facts: Facts, strict: bool = True) -> np.ndarray:
        """``[n, 3]`` ids of facts given as names or as a tensor of ids.

        An unknown name raises an error or, unless ``strict``, gets the id -1.
        """
        if isinstance(facts, Tensor):
            return self._checked(facts)
        names = name_table(facts, self)
        look_up = Names.ids if strict else Names.find
        columns = zip((self.entities, self.relations, self.entities), names.T, strict=True)
        return np.stack([look_up(known, column) for known, column in columns], axis=1)

    def keys(self, facts: np.ndarray) -> np.ndarray:
        """One integer for each row of ``[n, 3]`` ids, equal only for equal facts."""
        return (facts[:, 0] * self.num_relations + facts[:, 1]) * self.num_entities + facts[:, 2]

    def contains(self, facts: np.ndarray) -> np.ndarray:
        """Whether each row of ``[n, 3]`` ids is a fact of this graph."""
        return self._key_index.get_indexer(pd.Index(self.keys(facts))) >= 0

    def with_facts(
        self,
        facts: np.ndarray,
        *,
        rejected: np.ndarray | None = None,
        confirmed: np.ndarray | None = None,
        reviewed: np.ndarray | None = None,
    ) -> KnowledgeGraph:
        """A graph whose facts are these ``[n, 3]`` ids. Whatever is not given stays as it is."""
        other = copy(self)
        for cached in ("index", "_key_index"):
            vars(other).pop(cached, None)
        other._store(facts, rejected, confirmed, reviewed)
        return other

    def with_nodes(self, table: Nodes = None, *, encoder: str | None = None) -> KnowledgeGraph:
        """A graph that also has these labels, descriptions, types and attributes.

        Args:
            table: One or more DataFrames or files, with a column ``id``. A new id adds an entity. With no
                table, each entity that has no label takes its name as one.
            encoder: A sentence-transformers model, by name or folder, to turn the text into vectors.
        """
        from pyg_dapath.graph.updates import with_nodes

        return with_nodes(self, table, encoder)

    def extended(self, entities: Iterable[object] = (), relations: Iterable[object] = ()) -> KnowledgeGraph:
        """A graph that also has these names. New ones come last, so every id keeps its meaning."""
        entities = list(dict.fromkeys([*self.entities, *map(name_of, entities)]))
        unknown = [""] * (len(entities) - self.num_entities)
        return KnowledgeGraph(
            self.edge_index,
            self.edge_type,
            entities,
            dict.fromkeys([*self.relations, *map(name_of, relations)]),
            None if self.entity_types is None else self.entity_types + unknown,
            nodes=None if self.nodes is None else self.nodes.resized(len(entities)),
            rejected_facts=self.rejected_facts,
            confirmed_facts=self.confirmed_facts,
            reviewed=self.reviewed,
        )

    def updated(
        self, add: Facts = (), remove: Facts = (), reject: Facts = (), accept: Facts = ()
    ) -> KnowledgeGraph:
        """A graph with these changes, in which every id keeps its meaning.

        Args:
            add: New facts, with no verdict on them. They may have new names.
            remove: Facts to forget, with no verdict on them.
            reject: False facts. They leave the graph, and are listed in :attr:`rejected`.
            accept: True facts. They join the graph or stay in it, and are listed in :attr:`confirmed`.
        """
        from pyg_dapath.graph.updates import updated

        return updated(self, add, remove, reject, accept)

    @cached_property
    def _key_index(self) -> pd.Index:
        return pd.Index(self.keys(self.facts))

    def _checked(self, facts: Tensor) -> np.ndarray:
        if facts.dim() != 2 or facts.size(1) != 3 or facts.is_floating_point():
            raise ValueError(f"Ids must be integers of shape [n, 3], not {facts.dtype} {list(facts.shape)}.")
        for known, column in zip((self.entities, self.relations, self.entities), facts.T, strict=True):
            known.checked(column)
        return facts.cpu().long().numpy()

    def __len__(self) -> int:
        return len(self.facts)

    def __repr__(self) -> str:
        return (
            f"KnowledgeGraph({self.num_entities} entities, {self.num_relations} relations, {len(self)} facts)"
        )


def as_graph(graph: KnowledgeGraph | Data | HeteroData) -> KnowledgeGraph:
    """The graph itself, or the training facts of a PyG graph."""
    return graph if isinstance(graph, KnowledgeGraph) else KnowledgeGraph.from_pyg(graph)


def name_table(rows: Facts, graph: KnowledgeGraph | None = None) -> np.ndarray:
    """Each row's (head, relation, tail) as an ``[n, 3]`` array of text, under ``graph``'s names if given."""
    from pyg_dapath.graph.fact_rows import fact_table, names_of

    return names_of(fact_table(rows), graph)
