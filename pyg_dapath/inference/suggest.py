"""Search a whole graph for its likeliest missing facts.

Every relation is asked from both ends, the likeliest heads first, in rounds that double. On a large graph an
edge type drops out once a round of it adds nothing to the best facts so far.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import join, slices, take
from pyg_dapath.graph.directions import as_edges, as_facts, opposite
from pyg_dapath.inference.asking import judge
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.inference.rounds import NOTHING_FOUND, WORTHWHILE, Found, Progress, search_in_rounds
from pyg_dapath.kernels.queries import open_queries
from pyg_dapath.parallel import Spread
from pyg_dapath.rules.equivalence import merged_keys

# The first round asks this many questions in all, and at least the second number of each edge type.
_FIRST_QUESTIONS, _LEAST_QUESTIONS = 60_000, 64
_FIRST_ANSWERS, _MORE_ANSWERS = 8, 8
_QUESTIONS_A_TASK = 4096
# A fact gets a second look if it would pass the bar with this many times the ratio that one end gives it.
_HOPED_GAIN = 4.0
# For each fact wanted, this many of a task's get a second look. For each of those, one end judges as many.
_LOOKS_A_FACT = 3

#: Whether each entity may start an edge type's facts, and whether it may end them.
_Ends = tuple[np.ndarray | None, np.ndarray | None]


class Request(NamedTuple):
    edge_types: list[int]  # from head to tail
    heads: np.ndarray | None  # [entities] whether each may be a head
    tails: np.ndarray | None
    k: int
    min_probability: float
    confirmed: np.ndarray  # [n, 3] edges that a person has accepted, and so has their equivalents


class _Task(NamedTuple):
    edge_type: int
    heads: np.ndarray
    among: np.ndarray | None
    k: int
    to_beat: float


def find_suggestions(predictor: Predictor, request: Request, spread: Spread) -> Found:
    """The most probable facts, from the best down. Of equivalent ones, only the likeliest is listed."""
    ends = _ends_to_ask(predictor, request)
    keys_of = partial(
        merged_keys, merged_type=predictor.model.merged_type, num_entities=len(predictor.types.code)
    )
    confirmed = keys_of(request.confirmed)

    def search(edge_types: list[int], part: slice, bar: float) -> Iterator[tuple[int, Found]]:
        tasks = []
        for edge_type in edge_types:
            starts, among = ends[edge_type]
            heads = np.sort(_by_promise(predictor, edge_type, _heads(predictor, edge_type, starts))[part])
            task = _Task(edge_type, heads, among, request.k, max(bar, request.min_probability))
            tasks += [task._replace(heads=heads[rows]) for rows in slices(len(heads), _QUESTIONS_A_TASK)]
        for task, found in zip(tasks, spread(_ask, predictor, tasks), strict=True):
            is_wanted = (found.chance > 0) & (found.chance >= request.min_probability)
            yield task.edge_type, take(found, is_wanted & ~np.isin(keys_of(found.edges), confirmed))

    def goes_on(progress: Progress) -> bool:
        return progress.best > (progress.bar + WORTHWHILE if progress.bar else 0)

    sizes = {edge_type: len(_heads(predictor, edge_type, starts)) for edge_type, (starts, _) in ends.items()}
    first_round = max(max(_FIRST_QUESTIONS, request.k) // max(len(ends), 1), _LEAST_QUESTIONS)
    return search_in_rounds(search, sizes, first_round, request.k, keys_of, goes_on)


def _ends_to_ask(predictor: Predictor, request: Request) -> dict[int, _Ends]:
    heads, tails = request.heads, request.tails
    # Where a few entities are named, the other end's questions would mostly be about the rest.
    few_heads = tails is None and heads is not None and heads.sum() <= _LEAST_QUESTIONS
    few_tails = heads is None and tails is not None and tails.sum() <= _LEAST_QUESTIONS
    ends: dict[int, _Ends] = {}
    for edge_type in request.edge_types:
        is_two_sided = predictor.model.is_two_sided(edge_type)
        if not (is_two_sided and few_tails):
            ends[edge_type] = heads, tails
        if is_two_sided and not few_heads:
            ends[opposite(edge_type)] = tails, heads
    return ends


def _heads(predictor: Predictor, edge_type: int, wanted: np.ndarray | None) -> np.ndarray:
    back = predictor.model.relation_models.get(opposite(edge_type))
    allowed = predictor.types.allow(None if back is None else back.answer_types)
    return np.flatnonzero(allowed if wanted is None else allowed & wanted)


def _by_promise(predictor: Predictor, edge_type: int, heads: np.ndarray) -> np.ndarray:
    # Among equals any order will do, but not that of the file, which may put all the sure ones last.
    heads = np.random.default_rng(0).permutation(heads)
    return heads[np.argsort(-predictor.of(edge_type).expected_missing(heads), kind="stable")]


def _ask(predictor: Predictor, task: _Task) -> Found:
    """Counts and then one end's estimates choose the facts, and both ends judge them."""
    own = predictor.of(task.edge_type)
    among = None if task.among is None else own.among(task.among)
    most = _LOOKS_A_FACT * task.k
    heads = task.heads
    each = min(task.k, _FIRST_ANSWERS)
    hoped = NOTHING_FOUND
    while len(heads):
        queries = open_queries(task.edge_type, heads)
        summary, pairs, _ = own.look(queries, k=each, among=among)
        by_counts = pairs.logit + (summary.log_rates[:, 0] - summary.log_total)[pairs.query]
        pairs = take(pairs, np.sort(np.argsort(-by_counts, kind="stable")[: _LOOKS_A_FACT * most]))
        evidence = predictor.evidence(queries, summary, pairs, both_ends=False)
        log_ratio = predictor.log_ratio(evidence) + np.log(_HOPED_GAIN)
        found = Found(evidence.edges, log_ratio, predictor.probability(evidence.edges, log_ratio).mean)
        last_looked_at = np.sort(np.r_[hoped.log_ratio, log_ratio])[-most:].min(initial=np.inf)
        is_worthy = (found.chance >= task.to_beat) & (log_ratio >= last_looked_at)
        # A head whose every answer so far is worthy may have more.
        is_open = (np.bincount(pairs.query, is_worthy, len(heads)) == each) & (each < task.k)
        hoped = join([hoped, take(found, is_worthy & ~is_open[pairs.query])])
        heads = heads[is_open]
        each = min(_MORE_ANSWERS * each, task.k)
    edges = as_edges(as_facts(*hoped.edges[np.argsort(-hoped.log_ratio, kind="stable")[:most]].T))
    log_ratio = judge(predictor, edges, shares=False).log_ratio
    return Found(edges, log_ratio, predictor.probability(edges, log_ratio).mean)
