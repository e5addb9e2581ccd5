"""Make a trained search into one step's ranker: record the paths that it takes, and scale its scores."""

from itertools import product

import numpy as np

from pyg_dapath.parallel import slices
from pyg_dapath.paths.queries import hiding_queries
from pyg_dapath.paths.search_ranker import SearchRanker, Ways, find_ways
from pyg_dapath.paths.statistics import PathStatistics
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.paths.trie import unpad_paths
from pyg_dapath.training.lessons import Lesson
from pyg_dapath.walk.searcher import Searcher

_SAMPLE = 256
_POWERS = (0.3, 0.4, 0.5, 0.7, 1.0)
# What all the entities get together for being reached or not, where a sure answer gets 1.
_FLOOR_MASSES = np.logspace(-3, 1, 13)
# Less than this is a stop on a known answer, or nothing.
_LEAST_WORTH = 1e-8


def describe_search(
    terrain: Terrain,
    lesson: Lesson,
    keep: np.ndarray | None,
    searcher: Searcher,
    memory: int,
    rng: np.random.Generator,
) -> tuple[SearchRanker, float]:
    """The ranker, and its softmax loss on a sample of the training facts, each hidden in turn."""
    heads, answers = rng.permutation(lesson.true)[:_SAMPLE].T
    queries = hiding_queries(terrain, lesson.step, heads, answers, keep, rng.random(len(heads)))
    nothing, loops = np.zeros(1, np.float32), bool((lesson.true[:, 0] == lesson.true[:, 1]).any())
    ranker = SearchRanker(
        lesson.step, [()], PathStatistics(nothing, nothing), nothing, loops, searcher, 1.0, 1.0
    )
    parts = []
    for rows in slices(len(heads), ranker.batch_size(memory)):
        part = find_ways(searcher, terrain, queries.take(rows))
        parts.append(part._replace(question=part.question + rows.start))
    ways = Ways(*map(np.concatenate, zip(*parts, strict=True)))
    is_answer, entities = ways.entity == answers[ways.question], terrain.stored.num_entities
    loss, ranker.power, ranker.floor = min(
        (_loss(ways, is_answer, len(heads), power, mass / entities, mass), power, float(mass / entities))
        for power, mass in product(_POWERS, _FLOOR_MASSES)
    )

    distinct, path = np.unique(
        np.pad(ways.steps, ((1, 0), (0, 0)), constant_values=-1), return_inverse=True, axis=0
    )
    support, reach, lost = (
        np.bincount(path.ravel()[1:], column, len(distinct)).astype(np.float32)
        for column in (
            is_answer,
            is_answer | (ways.worth > _LEAST_WORTH),
            is_answer * ranker.lost_without(ways),
        )
    )
    kept = np.r_[0, 1 + np.flatnonzero(support[1:])]
    ranker.paths, ranker.statistics = unpad_paths(distinct[kept]), PathStatistics(support, reach).take(kept)
    ranker.weights = (lost / np.maximum(support, 1))[kept]
    return ranker, loss


def _loss(ways: Ways, is_answer: np.ndarray, count: int, power: float, floor: float, mass: float) -> float:
    # Each way takes its part of its entity's weight, so that sums over ways are sums over entities.
    weight = ways.worth * np.maximum(ways.entity_worth, 1e-30) ** (power - 1)
    own, total = (np.bincount(ways.question, column, count) for column in (weight * is_answer, weight))
    return float(np.mean(np.log(total + mass) - np.log(own + floor)))
