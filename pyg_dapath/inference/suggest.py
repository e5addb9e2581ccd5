"""Search a whole graph for its likeliest missing facts.

Every relation is asked from both ends, the likeliest heads first, in rounds that double. On a large graph an
edge type drops out once a round of it adds nothing to the best facts so far.
"""

from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import join, slices, take
from pyg_dapath.graph.directions import as_edges, as_facts, edges_from, opposite
from pyg_dapath.inference.asking import judge
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.kernels.queries import open_queries
from pyg_dapath.parallel import Spread
from pyg_dapath.rules.equivalence import merged_keys

# The first round asks this many questions in all, and at least the second number of each edge type.
_FIRST_QUESTIONS, _LEAST_QUESTIONS = 60_000, 64
_FIRST_ANSWERS, _MORE_ANSWERS = 8, 8
_QUESTIONS_A_TASK = 4096
# A fact gets a second look if one end alone gives it this share of the probability that it must beat.
_WORTH_A_LOOK = 0.25
# A round must beat the worst fact kept by this much, or a flood of equally sure facts would never end.
_WORTHWHILE = 0.01
# For each fact wanted, how many of a task's get a second look.
_LOOKS_A_FACT = 3


class Found(NamedTuple):
    edges: np.ndarray  # [n, 3] from head to tail
    probability: np.ndarray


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
    ends = dict.fromkeys(request.edge_types, (request.heads, request.tails))
    ends |= {
        opposite(each): (request.tails, request.heads) for each in ends if predictor.model.is_two_sided(each)
    }
    if (request.heads is None) != (request.tails is None):
        # Where a few entities are named, the other end's questions would mostly be about the rest.
        is_few = (request.tails if request.heads is None else request.heads).sum() <= _LEAST_QUESTIONS  # type: ignore[union-attr]
        ends = {
            each: own
            for each, own in ends.items()
            if not (is_few and own[0] is None and opposite(each) in ends)
        }
    found, live = Found(np.empty((0, 3), np.int64), np.empty(0)), list(ends) if request.k else []
    start, stop = 0, max(max(_FIRST_QUESTIONS, request.k) // max(len(ends), 1), _LEAST_QUESTIONS)
    while live:
        tasks, unfinished, to_beat = [], set(), _to_beat(found, request)
        for edge_type in live:
            heads = _promising_heads(predictor, edge_type, ends[edge_type][0], stop + 1)
            unfinished |= {edge_type} if len(heads) > stop else set()
            heads = np.sort(heads[start:stop])
            tasks += [
                _Task(edge_type, heads[part], ends[edge_type][1], request.k, to_beat)
                for part in slices(len(heads), _QUESTIONS_A_TASK)
            ]
        best = dict.fromkeys(live, 0.0)
        for task, part in zip(tasks, spread(_ask, predictor, tasks), strict=True):
            best[task.edge_type] = part.probability.max(initial=best[task.edge_type])
            found = _likeliest(predictor, join([found, part]), request)
        to_beat = _to_beat(found, request) + _WORTHWHILE * (len(found.edges) == request.k)
        live, start, stop = (
            [each for each in live if each in unfinished and best[each] > to_beat],
            stop,
            2 * stop,
        )
    return found


def _to_beat(found: Found, request: Request) -> float:
    return float(found.probability[-1]) if len(found.edges) == request.k else request.min_probability


def _likeliest(predictor: Predictor, found: Found, request: Request) -> Found:
    # Rounded, so that which of two equal facts comes first does not hang on the last digit.
    order = np.lexsort((*found.edges.T, -found.probability.round(6)))
    found = take(found, order[found.probability[order] >= max(request.min_probability, 1e-300)])
    every = np.r_[request.confirmed, found.edges]
    keys = merged_keys(every, predictor.graph.merged_type, len(predictor.types.code))
    first = np.sort(np.unique(keys, return_index=True)[1]) - len(request.confirmed)
    found = take(found, first[first >= 0][: request.k])
    return take(found, np.argsort(-found.probability, kind="stable"))


def _promising_heads(
    predictor: Predictor, edge_type: int, wanted: np.ndarray | None, count: int
) -> np.ndarray:
    back = predictor.model.relation_models.get(opposite(edge_type))
    allowed = predictor.types.allow(None if back is None else back.answer_types)
    heads = np.flatnonzero(allowed if wanted is None else allowed & wanted)
    # Among equals any order will do, but not that of the file, which may put all the sure ones last.
    heads = np.random.default_rng(0).permutation(heads)
    return heads[np.argsort(-predictor.of(edge_type).expected_missing(heads), kind="stable")[:count]]


def _ask(predictor: Predictor, task: _Task) -> Found:
    """One end's estimates choose the facts, and both ends judge them."""
    own, heads, each, parts = predictor.of(task.edge_type), task.heads, min(task.k, _FIRST_ANSWERS), []
    among, most = None if task.among is None else own.among(task.among), _LOOKS_A_FACT * task.k
    while len(heads):
        summary, (query, entity, logit), _ = own.look(
            open_queries(task.edge_type, heads), k=each, among=among
        )
        log_ratio = logit - summary.log_total[query] + own.log_missing(summary)[query]
        edges = edges_from(heads[query], task.edge_type, entity)
        hope, is_worthy = _hope(predictor, task, edges, log_ratio)
        parts.append(Found(edges, hope))
        is_worthy &= hope >= np.sort(np.concatenate([part.probability for part in parts]))[-most:].min(
            initial=np.inf
        )
        # A head whose every answer so far is worthy may have more.
        is_open = (np.bincount(query, is_worthy, len(heads)) == each) & (each < task.k)
        parts[-1] = take(parts[-1], is_worthy & ~is_open[query])
        heads, each = heads[is_open], min(_MORE_ANSWERS * each, task.k)
    found = join(parts)
    edges = as_edges(as_facts(*found.edges[np.argsort(-found.probability, kind="stable")[:most]].T))
    return Found(edges, judge(predictor, edges, shares=False).probability)


def _hope(
    predictor: Predictor, task: _Task, edges: np.ndarray, log_ratio: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A number to order facts by, and whether each could get among the best."""
    if not predictor.model.is_two_sided(task.edge_type):
        return log_ratio, np.ones(len(edges), bool)
    at_best = predictor.probability(edges, log_ratio - np.log(_WORTH_A_LOOK))
    # The ratio orders those that share the relation's ceiling.
    return np.log(at_best + 1e-300) + log_ratio / 100, at_best >= task.to_beat
