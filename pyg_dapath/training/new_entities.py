"""Training questions about entities that have no fact of a relation, or no fact at all."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import split_by
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import oriented, relation_of
from pyg_dapath.rules.links import Links
from pyg_dapath.training.split import DataSplit, RelationData, without_facts

# Each copy of the graph hides one entity in this many. Copies are made while they have few enough edges.
_FOLDS, _MOST_COPIED_FACTS = 8, 10_000_000
# The share of training questions that are about new entities: where those are asked for, and where text is.
_ASKED_FOR_SHARE, _TEXT_SHARE = 0.8, 0.12


class NewPairs(NamedTuple):
    """One edge type's training pairs whose facts a copy of the graph hides, in the ids of that copy."""

    pairs: np.ndarray
    share: float  # of the training questions that they are to make up


class Copies(NamedTuple):
    """Graphs in which some entities have lost facts. In their union, they come after the graph itself."""

    graphs: list[KnowledgeGraph]
    hidden: list[dict[int, np.ndarray]]  # the facts that each has lost, by relation
    nodes: int  # of one copy
    new_end: dict[int, int]

    def pairs(self, data: RelationData) -> NewPairs:
        relation, parts = relation_of(data.edge_type), [data.true[:0]]
        for i, hidden in enumerate(self.hidden, 1):
            if relation in hidden:
                pairs = oriented(hidden[relation], data.edge_type)
                is_learned = np.isin(pairs @ [self.nodes, 1], data.true @ [self.nodes, 1])
                parts.append(pairs[is_learned] + i * self.nodes)
        return NewPairs(np.concatenate(parts), _ASKED_FOR_SHARE if relation in self.new_end else _TEXT_SHARE)


def hide_entities(split: DataSplit, merged_type: np.ndarray, links: Links, seed: int) -> Copies:
    """Copies for the relations that are asked about new entities, or one for entities with text alone."""
    graph = split.graph
    fold = np.random.default_rng(seed).permutation(graph.num_entities) % _FOLDS
    if split.new_end:
        column = np.zeros(graph.num_relations, np.int64)
        column[list(split.new_end)] = list(split.new_end.values())
        own = graph.facts[np.isin(graph.facts[:, 1], list(split.new_end))]
        fold_of = fold[own[np.arange(len(own)), column[own[:, 1]]]]
        hidden = [
            own[fold_of == i]
            for i in range(int(np.clip(_MOST_COPIED_FACTS // (len(graph) + len(links.edges)), 1, _FOLDS)))
        ]
    else:
        hidden = [graph.facts[(fold[graph.facts[:, ::2]] == 0).any(axis=1)]] if len(links.edges) else []
    graphs = [without_facts(graph, merged_type, facts) for facts in hidden]
    nodes = graph.num_entities + len(links.values)
    return Copies(graphs, [split_by(facts[:, 1], facts) for facts in hidden], nodes, split.new_end)
