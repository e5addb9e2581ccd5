"""Choose the relation paths that a scorer will weigh."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from pyg_dapath.nn.path_scorer import X
from pyg_dapath.paths.enumeration import enumerate_paths
from pyg_dapath.paths.lookup import common_steps
from pyg_dapath.paths.queries import Queries, Terrain
from pyg_dapath.paths.statistics import PathStatistics, measure_paths
from pyg_dapath.paths.trie import StepPath, affordable, build_trie

_PROBES = 12


@dataclass(frozen=True)
class MiningSettings:
    """How paths are found and chosen, for each relation and direction."""

    #: Paths kept.
    max_paths: int = 600
    #: The longest path enumerated; dense graphs stop sooner. With 0, only the policy's walks give paths.
    max_hops: int = 7
    #: Training facts whose paths are enumerated.
    mined_facts: int = 400
    #: Edges crossed for one such fact before its search goes no deeper.
    search_budget: int = 5000
    #: Work that following all the kept paths may take for an average question, in edges crossed.
    work_budget: int = 400_000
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
        _, work = measure_paths(terrain, trie, sample.take(slice(_PROBES)))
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
    statistics, work = measure_paths(terrain, trie, sample)

    support, reach, mass, asked = statistics
    s = np.maximum(support - X("DISC", 0.5), 0)
    merit = {
        0: s**2 / (reach + 4),
        1: mass * s / (support + 1e-9),
        2: mass * s / (asked + 2),
        3: s**1.5 / (reach + 4),
        4: s**3 / (reach + 4),
        5: mass * s**2 / (asked + 2) / (support + 1e-9) ** 0.5,
    }[X("MERIT", 0)].astype(float)
    merit[: len(certain)] = np.inf
    work[0, 0] = X("CA", 0.5)
    order = affordable(trie, work, merit, count, budget)
    return [paths[i] for i in order], statistics.take(order)
