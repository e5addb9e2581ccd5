"""Number a graph in the order of its names, so that the order of a file's rows cannot change a fit."""

from typing import NamedTuple

import numpy as np
import torch

from pyg_dapath.graph import KnowledgeGraph, Names
from pyg_dapath.graph.directions import edge_type_of, is_inverse, relation_of
from pyg_dapath.graph.nodes import NodeTable
from pyg_dapath.rules.links import Links
from pyg_dapath.training.embeddings import Embeddings
from pyg_dapath.training.split import Supervision


class NameOrder(NamedTuple):
    """The user's ids of the entities and of the relations, in their new order."""

    entities: np.ndarray
    relations: np.ndarray

    @classmethod
    def of(cls, graph: KnowledgeGraph) -> "NameOrder":
        return cls(_in_order(graph.entities), _in_order(graph.relations))

    def graph(self, graph: KnowledgeGraph) -> KnowledgeGraph:
        """With all that a fit reads, which leaves out the verdicts."""
        facts = torch.from_numpy(self._facts(graph.facts))
        return KnowledgeGraph(
            facts[:, ::2].T,
            facts[:, 1],
            [graph.entities[i] for i in self.entities.tolist()],
            [graph.relations[i] for i in self.relations.tolist()],
            graph.entity_types and [graph.entity_types[i] for i in self.entities.tolist()],
            nodes=None if graph.nodes is None else self._nodes(graph.nodes),
        )

    def supervision(self, given: Supervision) -> Supervision:
        edge_types = np.array(given.edge_types)
        edge_types = edge_type_of(np.argsort(self.relations)[relation_of(edge_types)], is_inverse(edge_types))
        valid = None if given.valid is None else self._facts(given.valid)
        return Supervision(
            sorted(edge_types.tolist()), self._facts(given.true), self._facts(given.false), valid
        )

    def embeddings(self, given: Embeddings) -> Embeddings:
        return Embeddings(*(vectors[order] for vectors, order in zip(given, self, strict=True)))

    def restored(self, links: Links) -> Links:
        """The links in the user's ids."""
        values = len(self.entities) + np.arange(len(links.values))
        edges = links.edges.copy()
        edges[:, ::2] = np.r_[self.entities, values].astype(edges.dtype)[edges[:, ::2]]
        return links._replace(edges=edges)

    def _facts(self, facts: np.ndarray) -> np.ndarray:
        entity, relation = np.argsort(self.entities), np.argsort(self.relations)
        shape = len(entity), len(relation), len(entity)
        keys = np.ravel_multi_index((entity[facts[:, 0]], relation[facts[:, 1]], entity[facts[:, 2]]), shape)
        return np.column_stack(np.unravel_index(np.sort(keys), shape)).astype(np.int64, copy=False)

    def _nodes(self, table: NodeTable) -> NodeTable:
        entity = np.argsort(self.entities).astype(np.int32)
        columns = {
            name: column._replace(rows=entity[column.rows]).take(
                np.argsort(entity[column.rows], kind="stable")
            )
            for name, column in table.columns.items()
        }
        return NodeTable(len(table), columns)


def _in_order(names: Names) -> np.ndarray:
    """Shorter names come first, so that numbers keep their order."""
    return np.array(sorted(range(len(names)), key=lambda i: (len(names[i]), names[i])), np.int64)
