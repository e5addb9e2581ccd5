"""Keep noise from using up the work budget. In a large graph, countless paths join a few pairs by luck."""

import numpy as np

from pyg_dapath.kernels.budget import affordable, work_of_paths
from pyg_dapath.kernels.queries import Queries
from pyg_dapath.kernels.trie import Trie
from pyg_dapath.rules.measure import measure_paths
from pyg_dapath.rules.path_graph import PathGraph

# The nats that a path must gain in all, and those a question more if it took the whole work budget.
_LEAST_GAIN, _PRICE = 2.0, 0.5
_MIXTURES = (0.003, 0.03, 0.3)
# Rare paths cannot prove themselves one by one, so together they get this share of the budget.
_UNPROVEN_SHARE = 0.25


def answer_popularity(graph: PathGraph, true: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The chance of guessing each hidden answer with no path: by its frequency in ``true``, or its degree."""
    counts, degree = np.bincount(true), graph.original.degrees() + 1
    novel = (np.count_nonzero(counts == 1) + 1) / (len(true) + 1)
    return (1 - novel) * (counts[answers] - 1) / len(true) + novel * degree[answers] / degree.sum()


def screen(
    graph: PathGraph, trie: Trie, promise: np.ndarray, queries: Queries, popularity: np.ndarray, budget: float
) -> np.ndarray:
    """Whether to keep each path, judged on questions that had no part in finding it.

    A path is proven if, mixed with the answers' popularity, it predicts them better by enough for its work.
    The others compete by their ``promise``.
    """
    statistics, fired, share, work = measure_paths(graph, trie, queries)
    question, path = np.nonzero(share)
    lift, misses = share[question, path] / popularity[question], fired - statistics.support
    gains = [
        np.bincount(path, np.log1p(x * (lift - 1)), len(misses)) + misses * np.log1p(-x) for x in _MIXTURES
    ]
    price = _PRICE * len(popularity) * work_of_paths(trie, work, promise > 0) / budget
    kept = np.max(gains, axis=0) >= _LEAST_GAIN + price
    kept[affordable(trie, work, promise * ~kept, len(kept), _UNPROVEN_SHARE * budget)] = True
    return kept
