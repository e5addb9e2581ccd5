"""Between a user's names and a predictor's ids, whose relations are numbered as in the model."""

from functools import cached_property

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_dapath.agents.answers import LinkStep, Path, Step, Value
from pyg_dapath.agents.inputs import listed_names
from pyg_dapath.graph import Facts, KnowledgeGraph, Names, Triple
from pyg_dapath.graph.directions import (
    Side,
    all_edge_types,
    as_facts,
    edge_type_of,
    is_inverse,
    opposite,
    relation_of,
)
from pyg_dapath.graph.knowledge_graph import name_table
from pyg_dapath.graph.names import name_of
from pyg_dapath.inference.explain import Reason, Selection
from pyg_dapath.inference.model import Model
from pyg_dapath.rules.links import Links


class NotLearnedError(ValueError):
    """A relation or direction that the agent was not fitted on."""


class Vocabulary:
    def __init__(self, model: Model, graph: KnowledgeGraph, links: Links) -> None:
        self.links = links
        self.model, self.graph, self.relations = model, graph, Names(model.relations, "relation")

    def renumbered(self) -> KnowledgeGraph:
        """The graph's facts of the relations that the model knows."""
        graph = self.graph
        if graph.relations == self.relations:
            return graph
        own = self.renumbered_facts
        facts = torch.from_numpy(own(graph.facts))
        names = graph.entities, self.relations, graph.entity_types
        return KnowledgeGraph(
            facts[:, ::2].T,
            facts[:, 1],
            *names,
            rejected_facts=own(graph.rejected_facts),
            confirmed_facts=own(graph.confirmed_facts),
            reviewed=own(graph.reviewed),
        )

    def renumbered_facts(self, facts: np.ndarray) -> np.ndarray:
        """Those of some rows of the graph's ids."""
        relation = self.relations.find(self.graph.relations)[facts[:, 1]]
        return np.column_stack([facts[:, 0], relation, facts[:, 2:]])[relation >= 0]

    @cached_property
    def places(self) -> np.ndarray:
        """Where each of the model's relations stands among the graph's. Those that it lacks come last."""
        place = self.graph.relations.find(self.relations)
        return np.where(place < 0, self.graph.num_relations + np.arange(len(place)), place)

    @cached_property
    def entity_names(self) -> pd.Index:
        return pd.Index(list(self.graph.entities))

    def edge_type(self, relation: object, side: Side = "tail") -> int:
        """That of a learned relation, towards one of its sides."""
        if side not in ("head", "tail"):
            raise ValueError(f"side must be 'head' or 'tail', not {side!r}.")
        name = name_of(_name(relation, self.graph.relations))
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
            head, relation, tail = name_table(facts, self.graph).T
            head, tail = map(self.graph.entities.ids, (head, tail))
        place, names = pd.factorize(relation)
        edge_type = np.array([self.edge_type(name, side) for name in names], np.int64)[place]
        return np.column_stack([head, edge_type, tail] if side == "tail" else [tail, edge_type, head])

    def triple(self, edge: np.ndarray) -> Triple:
        head, relation, tail = as_facts(edge[0], edge[1], edge[2])[0].tolist()
        return self.graph.entities[head], self.relations[relation], self.graph.entities[tail]

    def mask(self, entities: object) -> np.ndarray | None:
        """Whether each entity is among some, if any are given."""
        return (
            None if entities is None else np.isin(np.arange(self.graph.num_entities), self.entities(entities))
        )

    def selection(self, chosen: object) -> Selection | None:
        """Some relations, kinds of link, entity types and entities, if any are given."""
        wanted, graph = list(map(name_of, listed_names(chosen))), self.graph
        if not wanted:
            return None
        kinds, types = [*self.relations, *self.links.types], graph.entity_types or []
        Names(dict.fromkeys([*kinds, *types, *graph.entities]), "relation, type or entity").ids(wanted)
        entities = self.entity_names.isin(wanted) | (pd.Index(types).isin(wanted) if types else False)
        edge_types = np.flatnonzero(np.isin(kinds, wanted)[relation_of(all_edge_types(len(kinds)))])
        return Selection(self.model.merged_type[edge_types], np.flatnonzero(entities))

    def steps(self, edge_types: list[int] | tuple[int, ...]) -> tuple[Step, ...]:
        return tuple(map(self._step, edge_types))

    def _step(self, edge_type: int) -> Step:
        link = relation_of(edge_type) - len(self.relations)
        if link >= 0:
            return LinkStep(self.links.types[link], is_inverse(edge_type))
        return Step(self.relations[relation_of(edge_type)], is_inverse(edge_type))

    def path(self, reason: Reason) -> Path:
        names, count = self.graph.entities, self.graph.num_entities
        stops = tuple(
            names[node] if node < count else Value(self.links.values[node - count])
            for node in reason.entities
        )
        return Path(
            stops,
            self.steps(reason.edge_types),
            reason.weight,
            reason.chains,
            lambda k: list(map(self.path, reason.more(k))),
        )


def of_types(graph: KnowledgeGraph, types: object) -> np.ndarray | None:
    """Whether each entity is of one of some types, if any are given."""
    if types is None:
        return None
    if graph.entity_types is None:
        raise ValueError(
            "This graph has no entity types. Give them in a node table, or as columns of the facts."
        )
    code, names = pd.factorize(np.array(graph.entity_types, object))
    return np.isin(code, Names(names, "entity type").ids(listed_names(types)))


def _name(value: object, names: Names) -> object:
    return names[names.checked(value.reshape(1))[0]] if isinstance(value, Tensor) else value
