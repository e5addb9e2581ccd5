"""Choose the relation paths that a scorer will weigh."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np

from pyg_dapath.arrays import places, take
from pyg_dapath.kernels.budget import affordable
from pyg_dapath.kernels.enumeration import enumerate_paths
from pyg_dapath.kernels.queries import Queries
from pyg_dapath.kernels.statistics import PathStatistics, smoothed_precision
from pyg_dapath.kernels.trie import RelationPath, build_trie
from pyg_dapath.rules.measure import measure_paths, measure_work
from pyg_dapath.rules.path_graph import PathGraph, common_types
from pyg_dapath.rules.screening import screen

# Questions enough to tell how dear a path is to follow.
_PROBES = 6
# This many times the paths that will be kept are measured, and twice that many are probed.
_POOL = 2
# A scorer given more than one path for every few facts overfits.
_FACTS_A_PATH, _LEAST_PATHS = 4, 300
# With a handful of facts, most paths that join them do so by luck.
_MOST_PATHS_A_FACT = 6
_FACTS_A_MINED_ONE, _LEAST_MINED = 12, 200
# A path comes before a shorter one only if each hop more doubles its sharpness.
_HOP_DISCOUNT = 0.5
# Paths of one hop take at most this many places, and one place in this many.
_MOST_SINGLE_HOPS, _PATHS_A_SINGLE_HOP = 30, 8
# Questions on which the paths are screened, where there are that many beside the mined ones.
_SCREENED = 250
# A head with more training facts than this is a hub. Hubs set the work where they have this share of all.
_HUB_FACTS, _HUB_SHARE = 100, 0.2
# So is one that has that share alone, from this many facts on.
_LEAST_HUB_FACTS = 20
# This many paths are then tried on this many other heads, and this many are kept.
_SURE_TRIED, _SURE_QUESTIONS, _MOST_SURE = 64, 100, 4
# A sure path gives the answer this share of its probability, and reaches this many answers.
_SURE_SHARE, _SURE_SUPPORT = 0.15, 3


@dataclass(frozen=True)
class MiningSettings:
    """How paths are found and chosen, for each relation and direction."""

    #: The most paths kept. A relation with few facts gets fewer.
    max_paths: int = 2000
    #: The longest path enumerated; dense graphs stop sooner. With 0, only the policy's walks give paths.
    max_hops: int = 7
    #: Advanced. The most training facts whose paths are enumerated.
    mined_facts: int = 1500
    #: Advanced. Edges crossed for one such fact before its search goes no deeper.
    search_budget: int = 5000
    #: Work that following all the kept paths may take for an average question, in edges crossed.
    work_budget: int = 230_000
    #: Advanced. A hop is not taken where each edge would carry less random-walk probability than this.
    probability_floor: float = 2e-5


def mine_paths(
    graph: PathGraph,
    queries: Queries,
    popularity: np.ndarray,
    walked: Counter[RelationPath],
    to_values: np.ndarray,
    closed_walks: bool,
    settings: MiningSettings,
) -> tuple[list[RelationPath], PathStatistics, np.ndarray]:
    """Pick among enumerated paths and the ``walked`` ones, by how they fare on the first questions.

    ``popularity`` is that of each question's answer. The edge types ``to_values`` lead to no answer.

    Returns the paths, the empty one first; their statistics
    on the first :func:`mined_count` questions; and their merit, from 0 to 1.
    """
    sample = take(queries, slice(mined_count(len(queries.head), settings)))
    floor = settings.probability_floor
    trie_of = partial(build_trie, floor=floor, closed_walks=closed_walks)
    count = min(max(len(queries.head) // _FACTS_A_PATH, _LEAST_PATHS), settings.max_paths)
    count = min(count, _PATHS_A_SINGLE_HOP + _MOST_PATHS_A_FACT * len(queries.head))

    def shortlist(guess: Mapping[RelationPath, float], size: int) -> list[RelationPath]:
        """Drop the paths that a rough merit and a few questions show to be too dear."""
        best = sorted(guess, key=lambda path: -guess[path])[: 2 * size * count]
        if not best:
            return []
        trie = trie_of(best)
        merit = np.array([guess[path] for path in best], np.float64)
        work = measure_work(graph, trie, take(sample, slice(_PROBES)))
        return [best[i] for i in affordable(trie, work, merit, size * count, size * settings.work_budget)]

    certain: list[RelationPath] = [()]
    found: list[RelationPath] = []
    if settings.max_hops:
        # One hop is cheap, and worth following even if it only ever marks wrong answers.
        singles = common_types(
            graph.merged, sample.head, min(_MOST_SINGLE_HOPS, count // _PATHS_A_SINGLE_HOP)
        )
        certain += [(edge_type,) for edge_type in singles.tolist() if edge_type not in to_values]
        limits = settings.max_hops, settings.search_budget, floor, 2 * _POOL * count
        found = shortlist(enumerate_paths(graph, sample, *limits), _POOL)
    listed = set(found)
    offered = shortlist({path: pairs for path, pairs in walked.items() if path not in listed}, 1)
    paths = list(dict.fromkeys(certain + found + offered))

    others = slice(len(sample.head), len(sample.head) + min(_SCREENED, 2 * settings.mined_facts))
    if len(queries.head) >= others.stop:
        place = {path: i for ranked in (found, offered) for i, path in enumerate(ranked)}
        promise = 1 / (1 + np.array([place.get(path, 0) for path in paths]))
        unseen = take(queries, others), popularity[others]
        kept = screen(graph, trie_of(paths), promise, *unseen, settings.work_budget)
        paths = certain + list(compress(paths[len(certain) :], kept[len(certain) :]))

    spared = [path for path in _sure_paths(graph, queries, settings) if path not in certain]
    paths = list(dict.fromkeys(paths + spared))
    trie = trie_of(paths)
    statistics, _, share, work = measure_paths(graph, trie, sample)
    merit = _merit(statistics, share, np.array(list(map(len, paths))))
    sure = np.isin(np.arange(len(paths)), [paths.index(path) for path in spared])
    claim = np.r_[np.full(len(certain), np.inf), merit[len(certain) :]]
    order = affordable(trie, work, claim * ~sure, count, settings.work_budget)
    order = np.r_[order, np.flatnonzero(sure)]
    return [paths[i] for i in order], take(statistics, order), merit[order] / max(merit.max(), 1e-9)


def _sure_paths(graph: PathGraph, queries: Queries, settings: MiningSettings) -> list[RelationPath]:
    """Where hubs ask most of the questions, the few paths that are nearly always right for the other heads.

    They are kept whatever they cost the hubs.
    """
    _, first, asked = np.unique(queries.head, return_index=True, return_counts=True)
    is_hub = asked > min(_HUB_FACTS, max(_HUB_SHARE * len(queries.head), _LEAST_HUB_FACTS))
    if not settings.max_hops or asked[is_hub].sum() < _HUB_SHARE * len(queries.head):
        return []
    sample = take(queries, np.sort(first[~is_hub])[:_SURE_QUESTIONS])
    limits = settings.max_hops, settings.search_budget, settings.probability_floor, _SURE_TRIED
    paths = list(enumerate_paths(graph, sample, *limits)) if len(sample.head) else []
    if not paths:
        return []
    (support, _), fired, share, _ = measure_paths(
        graph, build_trie(paths, settings.probability_floor), sample
    )
    is_sure = (share.sum(axis=0) >= _SURE_SHARE * (fired + 1)) & (support >= _SURE_SUPPORT)
    merit = share.sum(axis=0) * _HOP_DISCOUNT ** np.array(list(map(len, paths))) * is_sure
    return [paths[i] for i in np.argsort(-merit, kind="stable")[: min(_MOST_SURE, is_sure.sum())]]


def mined_count(facts: int, settings: MiningSettings) -> int:
    """How many of the training facts choose the paths. The rest show how they fare on new facts."""
    if not settings.max_hops:
        return facts  # any of them may be the one that a walk joined
    return min(max(facts // _FACTS_A_MINED_ONE, _LEAST_MINED), settings.mined_facts, facts)


def _merit(statistics: PathStatistics, share: np.ndarray, length: np.ndarray) -> np.ndarray:
    """Each question credits the paths that reach its answer: most to the sharpest, less to the next.

    A path that only repeats better ones earns little, and one that answers hard questions earns much.
    """
    support, reach = statistics
    proven = np.maximum(support - 0.5, 0)
    question, path = np.nonzero(share)
    reliability = smoothed_precision(proven, reach) * proven / np.maximum(support, 1)
    sharpness = share[question, path] * reliability[path]
    order = np.lexsort((-sharpness * _HOP_DISCOUNT ** length[path], question))
    place = places(question)
    return np.bincount(path[order], sharpness[order] ** 0.25 / (1 + place), len(length)).astype(np.float64)
