"""Between a user's names and a predictor's ids, whose relations are numbered as in the model."""

from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_dapath.agents.answers import Path, Step
from pyg_dapath.agents.inputs import listed_names
from pyg_dapath.graph import Facts, KnowledgeGraph, Names
from pyg_dapath.graph.directions import Side, edge_type_of, is_inverse, opposite, relation_of
from pyg_dapath.graph.knowledge_graph import name_table
from pyg_dapath.inference.model import Model
from pyg_dapath.inference.rule_model import Reason


class NotLearnedError(ValueError):
    """A relation or direction that the agent was not fitted on."""


class Vocabulary:
    def __init__(self, model: Model, graph: KnowledgeGraph) -> None:
        self.model, self.graph, self.relations = model, graph, Names(model.relations, "relation")

    def renumbered(self) -> KnowledgeGraph:
        """The graph's facts of the relations that the model knows."""
        graph = self.graph
        if graph.relations == self.relations:
            return graph
        edge_type = torch.from_numpy(self.relations.find(graph.relations))[graph.edge_type]
        edges = graph.edge_index[:, edge_type >= 0], edge_type[edge_type >= 0]
        return KnowledgeGraph(*edges, graph.entities, self.relations, graph.entity_types)

    @cached_property
    def entity_names(self) -> pd.Index:
        return pd.Index(list(self.graph.entities))

    def edge_type(self, relation: object, side: Side = "tail") -> int:
        """That of a learned relation, towards one of its sides."""
        if side not in ("head", "tail"):
            raise ValueError(f"side must be 'head' or 'tail', not {side!r}.")
        name = str(_name(relation, self.graph.relations))
        if name in self.relations or name not in self.graph.relations:
            edge_type = edge_type_of(self.relations.id(name), side == "head")
            if edge_type in self.model.relation_models:
                return edge_type
            if opposite(edge_type) in self.model.relation_models:
                raise NotLearnedError(
                    f"The agent has not learned to find the heads of {name!r}, only its tails."
                )
        raise NotLearnedError(f"The agent has not learned the relation {name!r}.")

    def entity(self, entity: object) -> int:
        return self.graph.entities.id(_name(entity, self.graph.entities))

    def entities(self, entities: object) -> np.ndarray:
        names = self.graph.entities
        return (
            names.checked(entities.flatten())
            if isinstance(entities, Tensor)
            else names.ids(listed_names(entities))
        )

    def edges(self, facts: Facts, side: Side = "tail") -> np.ndarray:
        """``[n, 3]``: each fact as its question's entity, its edge type, and its answer."""
        if isinstance(facts, Tensor):
            head, relation, tail = self.graph.ids(facts).T
            relation = np.array(self.graph.relations, object)[relation]
        else:
            head, relation, tail = name_table(facts).T
            head, tail = map(self.graph.entities.ids, (head, tail))
        place, names = pd.factorize(relation)
        edge_type = np.array([self.edge_type(name, side) for name in names], np.int64)[place]
        return np.column_stack([head, edge_type, tail] if side == "tail" else [tail, edge_type, head])

    def steps(self, edge_types: list[int] | tuple[int, ...]) -> tuple[Step, ...]:
        return tuple(Step(self.relations[relation_of(each)], is_inverse(each)) for each in edge_types)

    def path(self, reason: Reason) -> Path:
        entities = tuple(self.graph.entities[entity] for entity in reason.entities)
        return Path(entities, self.steps(reason.edge_types), reason.weight, reason.chains)


def _name(value: object, names: Names) -> object:
    return names[names.checked(value.reshape(1))[0]] if isinstance(value, Tensor) else value
