"""Make a trained search into one edge type's model: record the paths that it takes, and scale its scores."""

from itertools import product

import numpy as np

from pyg_dapath.arrays import join, slices, take
from pyg_dapath.inference.search_model import SearchModel, Ways, find_ways
from pyg_dapath.kernels.statistics import PathStatistics
from pyg_dapath.kernels.trie import unpad_paths
from pyg_dapath.training.context import FitContext
from pyg_dapath.training.split import RelationData
from pyg_dapath.walk.tree_search import TreeSearch

_SAMPLE = 256
_POWERS = (0.3, 0.4, 0.5, 0.7, 1.0)
# What all the entities get together for being reached or not, where a sure answer gets 1.
_FLOOR_MASSES = np.logspace(-3, 1, 13)
# Less than this is a stop on a known answer, or nothing.
_LEAST_WORTH = 1e-8


def describe_search(
    context: FitContext,
    data: RelationData,
    search: TreeSearch,
    rng: np.random.Generator,
) -> tuple[SearchModel, float]:
    """The model, and its softmax loss on a sample of the training facts, each hidden in turn."""
    graph, memory = context.graph, context.settings.memory_bytes
    queries = context.visibility.queries(graph, data.edge_type, rng.permutation(data.true)[:_SAMPLE], rng)
    heads, answers, nothing = queries.head, queries.answer, np.zeros(1, np.float32)
    model = SearchModel(
        data.edge_type, [()], PathStatistics(nothing, nothing), nothing, data.loops, search, 1.0, 1.0
    )
    parts = []
    for rows in slices(len(heads), model.batch_size(memory)):
        part = find_ways(search, graph, take(queries, rows))
        parts.append(part._replace(question=part.question + rows.start))
    ways = join(parts)
    is_answer, entities = ways.entity == answers[ways.question], graph.original.num_entities
    loss, model.power, model.floor = min(
        (_loss(ways, is_answer, len(heads), power, mass / entities, mass), power, float(mass / entities))
        for power, mass in product(_POWERS, _FLOOR_MASSES)
    )

    distinct, path = np.unique(
        np.pad(ways.edge_types, ((1, 0), (0, 0)), constant_values=-1), return_inverse=True, axis=0
    )
    support, reach, lost = (
        np.bincount(path.ravel()[1:], column, len(distinct)).astype(np.float32)
        for column in (
            is_answer,
            is_answer | (ways.worth > _LEAST_WORTH),
            is_answer * model.lost_without(ways),
        )
    )
    kept = np.r_[0, 1 + np.flatnonzero(support[1:])]
    model.paths, model.statistics = unpad_paths(distinct[kept]), PathStatistics(support[kept], reach[kept])
    model.weights = (lost / np.maximum(support, 1))[kept]
    return model, loss


def _loss(ways: Ways, is_answer: np.ndarray, count: int, power: float, floor: float, mass: float) -> float:
    # Each way takes its part of its entity's weight, so that sums over ways are sums over entities.
    weight = ways.worth * np.maximum(ways.entity_worth, 1e-30) ** (power - 1)
    own, total = (np.bincount(ways.question, column, count) for column in (weight * is_answer, weight))
    return float(np.mean(np.log(total + mass) - np.log(own + floor)))
