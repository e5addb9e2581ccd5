"""Find the facts of the graph that are likeliest to be wrong, and make the case against each."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import slices, split_by, take
from pyg_dapath.graph.directions import opposite, relation_of
from pyg_dapath.inference.evidence import Evidence
from pyg_dapath.inference.explain import Reason, reasons_for
from pyg_dapath.inference.fact_model import WRONG
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.inference.rounds import WORTHWHILE, Found, Progress, search_in_rounds
from pyg_dapath.kernels.cycles import OPEN, closed_cycles
from pyg_dapath.kernels.lookup import type_degree
from pyg_dapath.kernels.queries import Candidates, Queries, judging_queries
from pyg_dapath.kernels.trie import build_trie
from pyg_dapath.parallel import Spread
from pyg_dapath.rules.equivalence import merged_keys
from pyg_dapath.rules.measure import measure_paths

_FACTS_A_TASK = 2048
# Of more facts than this, or than this many for each one wanted, the plainly true ones are passed over.
_ALL_JUDGED, _JUDGED_A_WANTED_ONE = 5000, 5
# The facts of the first round: at least, and for each one wanted.
_FIRST_ROUND, _FIRST_ROUND_A_WANTED_ONE = 100_000, 25
# Until the least doubt kept is above this, errors are too scarce to stop looking.
_WORTH_A_LOOK = 0.3
# A fact is plainly true if one of this many rules, of at least this precision, makes its answer this many
# times likelier than its frequency does. A rule's word counts in full from the last precision on.
_CLEARING_RULES, _LEAST_PRECISION, _CLEARING_LIFT, _FULL_PRECISION = 60, 0.01, 50, 0.1
# However frequent its answer, a rule clears it with this chance.
_CLEARING_CHANCE = 0.8
# A replacement is offered if it has this share of its question.
_LEAST_SHARE = 0.1
_ALTERNATIVE_PATHS = 3
# Below this mean number of answers, a second one counts as evidence.
_ONE_ANSWER = 1.05
# Above this, one answer does not rule out another.
_SEVERAL_ANSWERS = 1.5
# A cycle is named as evidence if it makes a fact this many times less likely.
_RARE_CYCLE = 4.0


def find_doubts(
    predictor: Predictor, edges: np.ndarray, confirmed: np.ndarray, k: int, spread: Spread
) -> Found:
    """The ``k`` most doubtful of some facts, less the unopposed and the confirmed. Mirrors count as one.

    A large graph is judged in rounds, until one finds only more errors as likely as those found.
    """
    keys_of = partial(
        merged_keys, merged_type=predictor.model.merged_type, num_entities=len(predictor.types.code)
    )
    keys, first = np.unique(keys_of(edges), return_index=True)
    edges = np.random.default_rng(0).permutation(edges[first[~np.isin(keys, keys_of(confirmed))]])
    is_large = len(edges) > max(_ALL_JUDGED, _JUDGED_A_WANTED_ONE * k)

    def search(_: list[int], part: slice, bar: float) -> Iterator[tuple[int, Found]]:
        judged = edges[part]
        if is_large:
            unclear = np.concatenate(list(spread(_unclear, predictor, _tasks(judged))))
            judged = unclear if bar or len(unclear) >= k else judged
        return ((0, found) for found in spread(_doubt, predictor, _tasks(judged)))

    def goes_on(progress: Progress) -> bool:
        return progress.bar <= _WORTH_A_LOOK or progress.bar >= progress.old_bar + WORTHWHILE

    first_round = max(_FIRST_ROUND, _FIRST_ROUND_A_WANTED_ONE * k)
    return search_in_rounds(search, {0: len(edges)}, first_round, k, keys_of, goes_on)


def _tasks(edges: np.ndarray) -> list[np.ndarray]:
    edges = edges[np.argsort(edges[:, 0], kind="stable")]
    return [
        own[part] for own in split_by(edges[:, 1], edges).values() for part in slices(len(own), _FACTS_A_TASK)
    ]


def _unclear(predictor: Predictor, edges: np.ndarray) -> np.ndarray:
    for _ in range(2):
        rules = predictor.model.relation_models[int(edges[0, 1])].rules if len(edges) else None
        if rules is not None:
            precision = rules.statistics.precision
            precise = np.flatnonzero(precision >= _LEAST_PRECISION)
            precise = precise[np.argsort(-rules.statistics.support[precise], kind="stable")[:_CLEARING_RULES]]
            if len(precise):
                trie = build_trie(
                    [rules.paths[i] for i in precise], predictor.settings.probability_floor, rules.loops
                )
                share = measure_paths(predictor.graph, trie, _hiding(predictor, edges)).share
                chance = (share * np.minimum(precision[precise] / _FULL_PRECISION, 1)).max(axis=1)
                index, back = predictor.graph.original, opposite(int(edges[0, 1]))
                frequency = type_degree(index, edges[:, 2], back) / predictor.graph.sizes[back]
                edges = edges[chance < np.minimum(_CLEARING_LIFT * frequency, _CLEARING_CHANCE)]
        edges = _turned(edges)
    return edges


def _doubt(predictor: Predictor, edges: np.ndarray) -> Found:
    evidence = predictor.evidence_without(edges)
    log_ratio = predictor.log_ratio(evidence, WRONG)
    found = Found(edges, log_ratio, predictor.doubt(edges, log_ratio).mean)
    return take(found, ~_is_unopposed(evidence))


def _is_unopposed(evidence: Evidence) -> np.ndarray:
    """Whether nothing can speak against a fact: one end has no other edge, and the other no rival answer."""
    is_isolated = evidence.ends.degree == 0
    takes_several = evidence.ends.mean_answers > np.log(_SEVERAL_ANSWERS)
    return is_isolated.any(axis=1) & (is_isolated | takes_several).all(axis=1)


def _hiding(predictor: Predictor, edges: np.ndarray) -> Queries:
    return judging_queries(predictor.graph, edges[0, 1], edges[:, 0], edges[:, 2])


def _turned(edges: np.ndarray) -> np.ndarray:
    return np.column_stack([edges[:, 2], opposite(edges[:, 1]), edges[:, 0]])


class Case(NamedTuple):
    support: Reason | None  # the best that speaks for the fact
    cycle: int  # the kind that it closes, if its relation hardly ever does
    is_second: list[bool]  # whether its head, and its tail, has another such fact where nearly all have one
    alternative: np.ndarray | None  # an edge, from the end that it keeps
    reasons: list[Reason]  # for that


def make_case(predictor: Predictor, edge: np.ndarray) -> Case:
    """Ask both ends of a fact what they would have without it."""
    index = predictor.graph.original
    best_share = _LEAST_SHARE
    alternative = None
    reasons: list[Reason] = []
    is_second = []
    for edges in (edge[None], _turned(edge[None])):
        head, edge_type, answer = edges[0].tolist()
        query = _hiding(predictor, edges)
        has_one = predictor.model.relation_models[edge_type].prior.mean_answers < _ONE_ANSWER
        is_second.append(bool(has_one and type_degree(index, query.head, edge_type)[0] > 1))
        best = predictor.predict(query, k=1, probabilities=False)
        # An end that keeps another answer of a one-answer relation needs no replacement.
        if len(best.entity) and best.entity[0] != answer and best.share[0] > best_share and not is_second[-1]:
            best_share, alternative = best.share[0], np.array([head, edge_type, best.entity[0]])
            found = reasons_for(predictor, query, Candidates.table(best.entity[None]), _ALTERNATIVE_PATHS)
            reasons = found.get(int(best.entity[0]), [])
    support = reasons_for(predictor, _hiding(predictor, edge[None]), Candidates.table(edge[None, 2:]), 1).get(
        int(edge[2])
    )
    cycle = int(closed_cycles(index, int(edge[1]), edge[:1].copy(), edge[2:].copy())[0])
    is_rare = predictor.model.fact_model.regularities.cycle[relation_of(edge[1]), cycle] < -np.log(
        _RARE_CYCLE
    )
    return Case(support[0] if support else None, cycle if is_rare else OPEN, is_second, alternative, reasons)
