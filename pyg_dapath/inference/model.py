"""All that a fit learns. It names relations and types, never entities, so it serves any graph."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import edge_type_of, opposite, relation_of
from pyg_dapath.graph.index import frozen
from pyg_dapath.inference.fact_model import FactModel
from pyg_dapath.inference.missingness import MissingnessPrior
from pyg_dapath.inference.rule_model import RuleModel
from pyg_dapath.walk.tree_search import TreeSearch

#: A moment of a fit: its ``stage``, the work ``done`` of a ``total``, and that stage's own figures.
Event = dict[str, Any]


@dataclass(frozen=True)
class RelationModel:
    """What is known about one relation in one direction."""

    rules: RuleModel
    prior: MissingnessPrior
    answer_types: list[str] | None
    #: Counts of the held-out facts and sums of their reciprocal ranks, by name.
    quality: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Model:
    relations: list[str]
    link_types: list[str]  # numbered after the relations
    entity_types: list[str]
    num_entities: int  # of the graph that it learned from
    merged_type: np.ndarray  # see GraphArrays
    relation_models: dict[int, RelationModel]  # by edge type
    history: list[Event]
    search: TreeSearch | None  # shared by the rule models, if they answer by search
    fact_model: FactModel

    @property
    def rate_group(self) -> np.ndarray:
        """A number for each learned relation, which equivalent ones share, and -1 for the others."""
        learned = self.fact_model.relations
        group = np.full(len(self.relations), -1)
        group[learned] = np.unique(relation_of(self.merged_type[edge_type_of(learned)]), return_inverse=True)[
            1
        ]
        return group

    def is_two_sided(self, edge_type: int) -> bool:
        """Whether a fact of this type is judged from both of its ends."""
        return opposite(edge_type) in self.relation_models


class EntityTypes(NamedTuple):
    names: list[str]
    code: np.ndarray  # [entities] places in ``names``, or -1 where the type is unknown

    @classmethod
    def of(cls, graph: KnowledgeGraph, known: list[str] | None = None) -> "EntityTypes":
        """A type outside the ``known`` ones counts as unknown, and so does the empty name."""
        if graph.entity_types is None:
            return cls([], frozen(np.full(graph.num_entities, -1, np.int8)))
        names = sorted(set(graph.entity_types) - {""}) if known is None else known
        return cls(
            names,
            frozen(pd.Index(names, dtype=object).get_indexer(pd.Index(graph.entity_types, dtype=object))),
        )

    def among(self, entities: np.ndarray) -> list[str] | None:
        """The types that some entities have, or ``None`` if that of any is unknown."""
        codes = np.unique(self.code[entities])
        return [self.names[code] for code in codes] if codes[0] >= 0 else None

    def allow(self, types: list[str] | None) -> np.ndarray:
        """Whether each entity may be of one of the types."""
        return np.array([types is None or name in types for name in self.names] + [True])[self.code]
