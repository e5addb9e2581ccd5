"""The chains of facts behind an answer."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import split_by, take
from pyg_dapath.graph.directions import edges_from, opposite
from pyg_dapath.inference.asking import known_answers, questions
from pyg_dapath.inference.path_model import grounded
from pyg_dapath.inference.predictor import Predictions, Predictor
from pyg_dapath.inference.rule_model import Support, weightiest
from pyg_dapath.kernels.grounding import original_types
from pyg_dapath.kernels.lookup import type_degree
from pyg_dapath.kernels.queries import Candidates, Queries, hiding_queries
from pyg_dapath.kernels.trie import RelationPath, build_trie
from pyg_dapath.rules.measure import measure_paths
from pyg_dapath.rules.path_graph import PathGraph

# Paths are grounded beyond those wanted, as some will only repeat others.
_SPARE_PATHS = 4
# Only this many of the weightiest count as support, so that a chain does not depend on how many are wanted.
_SUPPORTING_PATHS = 1 + _SPARE_PATHS
# The chains of a path that are compared: usually, and where a user narrows them or asks for more.
_CHAINS, _ALL_CHAINS = 32, 20_000
_ALL_PATHS = 200
_LEAST_PROBABILITY = 0.01
_FACTS_TRIED_FOR_EXAMPLES = 300


class Reason(NamedTuple):
    """One relation path's case for a candidate."""

    entities: list[int]  # a chain, from the head on
    edge_types: list[int]  # the original edge type of each hop
    weight: float  # the logit lost without the path
    chains: int
    more: Callable[[int], list["Reason"]]  # that many of its best chains

    def reversed(self) -> "Reason":
        types = list(map(opposite, self.edge_types[::-1]))
        return Reason(
            self.entities[::-1],
            types,
            self.weight,
            self.chains,
            lambda k: [each.reversed() for each in self.more(k)],
        )

    @property
    def links(self) -> set[frozenset[int]]:
        return set(map(frozenset, pairwise(self.entities)))


class Selection(NamedTuple):
    merged_types: np.ndarray
    entities: np.ndarray

    def is_met_by(self, support: Support) -> np.ndarray:
        between = np.where(support.path[:, 1:] >= 0, support.entities[:, 1:-1], -1)
        return np.c_[np.isin(support.path, self.merged_types), np.isin(between, self.entities)].any(axis=1)


class Narrowing(NamedTuple):
    via: Selection | None = None
    avoid: Selection | None = None

    def admits(self, support: Support) -> np.ndarray:
        admitted = np.ones(len(support.weight), bool) if self.via is None else self.via.is_met_by(support)
        return admitted if self.avoid is None else admitted & ~self.avoid.is_met_by(support)


ANY_PATH = Narrowing()


def find_reasons(
    predictor: Predictor,
    edge_type: int,
    head: int,
    predictions: Predictions,
    most: int,
    narrowing: Narrowing = ANY_PATH,
) -> dict[int, list[Reason]]:
    """For each of a head's answers, the ``most`` paths that it owes most to and that say different things.

    Where only the other end's question finds any for a likely answer, those are given, from this head on.
    """

    def one_way(edges: np.ndarray) -> dict[int, list[Reason]]:
        found: dict[int, list[Reason]] = {}
        for _, queries, listed in questions(predictor, edges) if most else ():
            for row in range(len(queries.head)):
                rows = slice(row, row + 1)
                found |= reasons_for(predictor, take(queries, rows), listed.take(rows), most, narrowing)
        return found

    answers = predictions.entity
    chance = predictor.probability(edges_from(head, edge_type, answers), predictions.log_ratio)
    unlikely = set(answers[chance.high < _LEAST_PROBABILITY].tolist())
    found: dict[int, list[Reason]] = {answer: [] for answer in answers.tolist()} | one_way(
        edges_from(head, edge_type, np.unique(answers))
    )
    for answer, reasons in found.items():
        if not reasons and answer not in unlikely and predictor.model.is_two_sided(edge_type):
            reasons += [
                each.reversed()
                for each in one_way(edges_from(answer, opposite(edge_type), [head])).get(head, [])
            ]
    return found


def reasons_for(
    predictor: Predictor, query: Queries, listed: Candidates, most: int, narrowing: Narrowing = ANY_PATH
) -> dict[int, list[Reason]]:
    """The same for the listed candidates of one question, leaving out those with no path."""
    graph, rules = predictor.graph, predictor.model.relation_models[int(query.edge_type[0])].rules
    paths, chains = (
        (most + _SPARE_PATHS, _CHAINS)
        if narrowing.via is None and narrowing.avoid is None
        else (_ALL_PATHS, _ALL_CHAINS)
    )

    def more(end: int, path: np.ndarray, k: int) -> list[Reason]:
        ranked = _ranked(
            rules.support(graph, query, Candidates.table(np.array([[end]])), paths, max(k, _ALL_CHAINS)),
            narrowing,
        )[0]
        own = (
            (ranked.path[:, : len(path)] == path).all(axis=1) & ((ranked.path >= 0).sum(axis=1) == len(path))
            if len(path) <= ranked.path.shape[1]
            else []
        )
        return [_reason(graph, query, take(ranked, row), more) for row in np.flatnonzero(own)[:k]]

    support, first, end, loops = _ranked(rules.support(graph, query, listed, paths, chains), narrowing)
    found = {}
    for answer, rows in split_by(end[first], first).items():
        # A chain that loops only repeats a shorter one.
        rows = rows if loops[rows].all() else rows[~loops[rows]]
        shown: list[Reason] = []
        for row in rows[np.argsort(-support.weight[rows], kind="stable")]:
            if len(shown) < most and not _repeats(
                reason := _reason(graph, query, take(support, row), more), shown
            ):
                shown.append(reason)
        found[answer] = shown
    return found


def _ranked(support: Support, narrowing: Narrowing) -> tuple[Support, np.ndarray, np.ndarray, np.ndarray]:
    """Each path's admitted chains, best first; where each path starts; each chain's end; whether it loops.

    A chain is better the more of the answer's support, over all its paths, runs through the chain's facts.
    """
    is_hop, rows = support.path >= 0, np.arange(len(support.weight))
    end = support.entities[rows, is_hop.sum(axis=1)]
    key = np.column_stack([end, support.path])
    group = np.cumsum(np.r_[False, (key[1:] != key[:-1]).any(axis=1)])[: len(rows)]
    carried = support.weight * support.probability / np.bincount(group, support.probability + 1e-300)[group]
    first = np.flatnonzero(np.diff(group, prepend=-1))
    supporting = np.isin(group, weightiest(end[first], support.weight[first], _SUPPORTING_PATHS))
    row, hop = np.nonzero(is_hop)
    one, other = support.entities[row, hop], support.entities[row, hop + 1]
    # A hash of the answer and the two ends of a fact.
    fact = np.unique(
        (np.minimum(one, other) << 32 | np.maximum(one, other)) + end[row] * 0x1E3779B97F4A7C15,
        return_inverse=True,
    )[1]
    merit = np.bincount(row, np.bincount(fact, (carried * supporting)[row])[fact], len(rows))
    # No walk passes through the head, so one that has it twice is the chain of a self-loop.
    stops = np.sort(support.entities[:, 1:], axis=1)
    loops = ((stops[:, 1:] == stops[:, :-1]) & (stops[:, 1:] >= 0)).any(axis=1)
    turns_back = (support.path[:, 1:] == opposite(support.path[:, :-1])).any(axis=1)
    loops |= (end == support.entities[:, 0]) & turns_back

    admitted = narrowing.admits(support)
    number = np.round(support.number * (np.bincount(group, admitted) / np.bincount(group))[group])
    order = np.lexsort((-support.probability.astype(np.float32), -merit.round(4), loops, group))
    order = order[admitted[order]]
    return (
        take(support._replace(number=number), order),
        np.flatnonzero(np.diff(group[order], prepend=-1)),
        end[order],
        loops[order],
    )


def _reason(
    graph: PathGraph, query: Queries, chain: Support, more: Callable[[int, np.ndarray, int], list[Reason]]
) -> Reason:
    path = chain.path[chain.path >= 0].astype(np.int64)
    entities = chain.entities[: len(path) + 1].astype(np.int64)
    types = original_types(graph, query, entities, path).tolist()
    return Reason(
        entities.tolist(),
        types,
        float(chain.weight),
        int(chain.number),
        partial(more, int(entities[-1]), path),
    )


def _repeats(reason: Reason, shown: list[Reason]) -> bool:
    """Whether it is mostly made of facts already shown, or only adds detours to a shown path."""

    def is_within(short: list[int], long: list[int]) -> bool:
        rest = iter(long)
        return all(each in rest for each in short)

    links = reason.links
    if len(links) > 1 and 2 * len(links & set().union(*(each.links for each in shown))) > len(links):
        return True
    return any(links & each.links and is_within(each.edge_types, reason.edge_types) for each in shown)


def rule_examples(predictor: Predictor, edge_type: int, paths: list[RelationPath]) -> list[Reason | None]:
    """For each path, a chain by which it finds a fact of the graph when that fact is hidden."""
    graph, floor = predictor.graph, predictor.settings.probability_floor
    heads = np.flatnonzero(type_degree(graph.original, np.arange(len(predictor.types.code)), edge_type))
    heads = np.random.default_rng(0).permutation(heads)[:_FACTS_TRIED_FOR_EXAMPLES]
    if not (paths and len(heads)):
        return [None] * len(paths)
    answers = np.array([known_answers(predictor, edge_type, head)[0] for head in heads.tolist()])
    queries = hiding_queries(graph, edge_type, heads, answers)
    loops = predictor.model.relation_models[edge_type].rules.loops
    found: list[Reason | None] = []
    for path, share in zip(
        paths, measure_paths(graph, build_trie(paths, floor, loops), queries).share.T, strict=True
    ):
        query = take(queries, [share.argmax()])
        chains = _ranked(
            grounded(
                graph, query, [(), path], floor, (query.answer, np.ones(1, int), np.ones(1)), 1, _CHAINS
            ),
            ANY_PATH,
        )[0]
        found.append(_reason(graph, query, take(chains, 0), lambda *_: []) if len(chains.weight) else None)
    return found
