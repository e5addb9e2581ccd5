"""All that a fit learns. It names relations and types, never entities, so it serves any graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.paths.ranker import Ranker
from pyg_dapath.training.demand import Demand, Hazard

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


def allowed_answers(graph: KnowledgeGraph, types: list[str] | None) -> np.ndarray:
    """Whether each entity is of one of the types. Without types on both sides, all are."""
    if types is None or graph.entity_types is None:
        return np.ones(graph.num_entities, bool)
    return np.fromiter(map(set(types).__contains__, graph.entity_types), bool, graph.num_entities)
