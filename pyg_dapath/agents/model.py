"""All that a fit learns. It names relations and types, never entities, so it serves any graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.index import frozen
from pyg_dapath.paths.ranker import Ranker
from pyg_dapath.training.demand import Demand, Hazard
from pyg_dapath.walk.searcher import Searcher

#: A moment of a fit: its ``stage``, the work ``done`` of a ``total``, and that stage's own figures.
Event = dict[str, float | str]


class Skill(NamedTuple):
    """What is known about one relation in one direction."""

    ranker: Ranker
    hazard: Hazard
    answer_types: list[str] | None
    held_out: int  # facts that it was checked on
    reciprocal_ranks: float  # their sum
    baseline_reciprocal_ranks: float  # the same for the most frequent answers


@dataclass
class Model:
    relations: list[str]
    merged: np.ndarray  # [steps] see Terrain
    skills: dict[int, Skill]  # by step
    demand: Demand
    history: list[Event]
    searcher: Searcher | None  # shared by the rankers, if they answer by search


class EntityTypes(NamedTuple):
    names: list[str]
    code: np.ndarray  # [entities] places in ``names``; -1 throughout if the graph has no types

    @classmethod
    def of(cls, graph: KnowledgeGraph) -> "EntityTypes":
        if graph.entity_types is None:
            return cls([], frozen(np.full(graph.num_entities, -1, np.int8)))
        code, names = pd.factorize(np.array(graph.entity_types, object))
        return cls(names.tolist(), frozen(code))

    def among(self, entities: np.ndarray) -> list[str] | None:
        """The types that some entities have."""
        return sorted(self.names[code] for code in np.unique(self.code[entities])) if self.names else None

    def allow(self, types: list[str] | None) -> np.ndarray:
        """Whether each entity is of one of the types. Without types on both sides, all are."""
        if types is None or not self.names:
            return np.ones(len(self.code), bool)
        return np.isin(self.names, types)[self.code]
