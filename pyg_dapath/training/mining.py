"""Choose the relation paths that a scorer will weigh."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from pyg_dapath.nn.path_scorer import X
from pyg_dapath.paths.budget import affordable
from pyg_dapath.paths.enumeration import enumerate_paths
from pyg_dapath.paths.lookup import common_steps
from pyg_dapath.paths.queries import Queries, Terrain
from pyg_dapath.paths.statistics import PathStatistics, measure_paths
from pyg_dapath.paths.trie import StepPath, build_trie

_PROBES = 12


@dataclass(frozen=True)
class MiningSettings:
    """How paths are found and chosen, for each relation and direction."""

    #: Paths kept.
    max_paths: int = 1200
    #: The longest path enumerated; dense graphs stop sooner. With 0, only the policy's walks give paths.
    max_hops: int = 7
    #: Training facts whose paths are enumerated.
    mined_facts: int = 1000
    #: Edges crossed for one such fact before its search goes no deeper.
    search_budget: int = 5000
    #: Work that following all the kept paths may take for an average question, in edges crossed.
    work_budget: int = 600_000
    #: A hop is not taken where each of its edges would carry less random-walk probability than this.
    probability_floor: float = 2e-5


def mine_paths(
    terrain: Terrain, queries: Queries, walked: Counter[StepPath], settings: MiningSettings
) -> tuple[list[StepPath], PathStatistics]:
    """Pick among enumerated paths and the ``walked`` ones, by how they fare on the first questions.

    Returns the paths, the empty one first, with their statistics on the first ``mined_facts`` questions.
    """
    sample, floor = queries.take(slice(settings.mined_facts)), settings.probability_floor
    count, budget = settings.max_paths, float(settings.work_budget)

    def shortlist(guess: dict[StepPath, float], size: float) -> list[StepPath]:
        """Drop the paths that a rough merit and a few questions show to be too dear."""
        best = sorted(guess, key=lambda path: -guess[path])[: int(2 * size * count)]
        if not best:
            return []
        trie, merit = build_trie(best, floor), np.array([guess[path] for path in best], np.float64)
        work = measure_paths(terrain, trie, sample.take(slice(_PROBES))).work
        work[0, 0] = X("CA0", 0.5)
        return [best[i] for i in affordable(trie, work, merit, int(size * count), size * budget)]

    certain: list[StepPath] = [()]
    found: list[StepPath] = []
    if settings.max_hops:
        # One step is cheap, and worth following even if it only ever marks wrong answers.
        singles = common_steps(terrain.walked, sample.head, min(X("SINGLES", 30), count // 8))
        certain += [(step,) for step in singles.tolist()]
        pool = X("POOL", 3.0)
        wanted = int(2 * pool * count)
        found = shortlist(
            enumerate_paths(terrain.walked, sample, settings.max_hops, settings.search_budget, floor, wanted),
            pool,
        )
    listed = set(found)
    found += shortlist({path: pairs for path, pairs in walked.items() if path not in listed}, 1)
    paths = list(dict.fromkeys(certain + found))
    trie = build_trie(paths, floor)
    statistics, share, work = measure_paths(terrain, trie, sample)

    merit = _merit(statistics, share, np.array(list(map(len, paths))))
    merit[: len(certain)] = np.inf
    work[0, 0] = X("CA", 0.5)
    order = affordable(trie, work, merit, count, budget)
    return [paths[i] for i in order], statistics.take(order)


def _merit(statistics: PathStatistics, share: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Each question gives credit to the paths that reach its answer: most to the sharpest, less to the next.

    A path that only repeats what better ones say earns little, and one that answers hard questions earns much.
    """
    support, reach = statistics
    proven = np.maximum(support - 0.5, 0)
    question, path = np.nonzero(share)
    sharpness = share[question, path] * (proven**2 / ((reach + 4) * np.maximum(support, 1)))[path]
    order = np.lexsort((length[path], -sharpness, question))
    place = np.arange(len(order)) - np.searchsorted(question, question)
    return np.bincount(
        path[order], sharpness[order] ** X("F1", 0.25) / (1 + place) ** X("BETA", 1.0), len(length)
    ).astype(np.float64)
