"""Turn what a user asks, of any edge types and about known facts too, into a predictor's batches."""

from typing import Any, NamedTuple

import numpy as np

from pyg_dapath.arrays import join, owners, runs_of, slices, split_by, take
from pyg_dapath.graph.directions import edges_from
from pyg_dapath.inference.predictor import NO_PREDICTIONS, Predictions, Predictor
from pyg_dapath.inference.shortlist import Pairs
from pyg_dapath.kernels.lookup import edge_range, has_edge
from pyg_dapath.kernels.queries import Candidates, Queries, judging_queries, open_queries
from pyg_dapath.kernels.rank import Scores
from pyg_dapath.kernels.top_k import are_candidates
from pyg_dapath.parallel import Spread, spread_locally

# In ``score_all``, a question with more known answers than this has them scored with the facts in place.
_MOST_HIDDEN_IN_TURN = 16
_MOST_KNOWN_RANKED = 1000
_PAIRS_A_TASK, _LEAST_QUESTIONS_A_TASK = 2**17, 256


class Ranking(NamedTuple):
    """A predictor, as the evaluator sees it."""

    predictor: Predictor
    edge_types: dict[int, int] | None = None  # the model's for each of the evaluator's, if they differ

    def batch_size(self, edge_type: int) -> int:
        return self.predictor.batch_size(self._own(edge_type))

    def scores(self, edge_type: int, heads: np.ndarray, question: np.ndarray, answer: np.ndarray) -> Scores:
        return self.predictor.scores(
            open_queries(self._own(edge_type), heads), Pairs(question, answer, answer)
        )[0]

    def _own(self, edge_type: int) -> int:
        return edge_type if self.edge_types is None else self.edge_types[edge_type]


def best(
    predictor: Predictor,
    edge_types: np.ndarray,
    heads: np.ndarray,
    k: int,
    probabilities: bool,
    spread: Spread,
) -> Predictions:
    """The ``k`` best candidates of each question. A repeated one is asked once."""
    keys, place = np.unique(edge_types * len(predictor.types.code) + heads, return_inverse=True)
    edge_types, heads = np.divmod(keys, len(predictor.types.code))

    size = max(_PAIRS_A_TASK // max(k, predictor.settings.shortlist, 1), _LEAST_QUESTIONS_A_TASK)
    tasks = [rows[part] for rows in split_by(edge_types).values() for part in slices(len(rows), size)]
    found = join(
        [
            NO_PREDICTIONS,
            *spread(
                _best,
                (predictor, k, probabilities),
                [(rows, edge_types[rows], heads[rows]) for rows in tasks],
            ),
        ]
    )
    rows, query = runs_of(np.searchsorted(found.query, np.arange(len(keys) + 1)), place)
    return take(found, rows)._replace(query=query)


def _best(
    shared: tuple[Predictor, int, bool], task: tuple[np.ndarray, np.ndarray, np.ndarray]
) -> Predictions:
    (predictor, k, probabilities), (rows, edge_types, heads) = shared, task
    found = predictor.predict(open_queries(edge_types, heads), k=k, probabilities=probabilities)
    return found._replace(query=rows[found.query])


def judge(
    predictor: Predictor, edges: np.ndarray, spread: Spread = spread_locally, **wanted: bool
) -> Predictions:
    """A prediction for each (head, edge type, answer), in their order. A known one is hidden."""
    order = np.lexsort((edges[:, 0], edges[:, 1]))
    size = _PAIRS_A_TASK // predictor.settings.shortlist if predictor.settings.shortlist else _PAIRS_A_TASK
    tasks = [
        own[part]
        for own in split_by(edges[order, 1], edges[order]).values()
        for part in slices(len(own), size)
    ]
    return take(join([NO_PREDICTIONS, *spread(_judge, (predictor, wanted), tasks)]), np.argsort(order))


def _judge(shared: tuple[Predictor, Any], edges: np.ndarray) -> Predictions:
    asked = questions(shared[0], edges)
    found = join(shared[0].predict(queries, listed, **shared[1]) for _, queries, listed in asked)
    return take(found, np.argsort(np.concatenate([rows for rows, _, _ in asked])))


def questions(predictor: Predictor, edges: np.ndarray) -> list[tuple[np.ndarray, Queries, Candidates]]:
    """Questions for edges of one type: one for each known fact, which it hides, and one for each other head.

    Each batch comes with the rows that it lists.
    """
    (heads, edge_types, answers), order = edges.T, np.argsort(edges[:, 0], kind="stable")
    known = has_edge(predictor.graph.original, *edges[order].T)
    hidden, rest, asked = order[known], order[~known], []
    if len(rest):
        distinct, query = np.unique(heads[rest], return_inverse=True)
        asked.append(
            (rest, open_queries(edge_types[0], distinct), Candidates.of(query, answers[rest], len(distinct)))
        )
    if len(hidden):
        queries = judging_queries(predictor.graph, edge_types[0], heads[hidden], answers[hidden])
        asked.append((hidden, queries, Candidates.table(answers[hidden, None])))
    return asked


def rank_entities(
    predictor: Predictor,
    edge_type: int,
    head: int,
    k: int,
    listed: np.ndarray | None,
    wanted: np.ndarray | None,
    include_known: bool,
) -> Predictions:
    """The ``k`` best answers to one question, among the ``listed`` entities and a ``wanted`` mask, if any."""
    parts = []
    if listed is None:
        among = None if wanted is None else predictor.of(edge_type).among(wanted)
        parts.append(predictor.predict(open_queries(edge_type, np.array([head])), k=k, among=among))
        listed = _best_known(predictor, edge_type, head, k) if include_known else np.empty(0, np.int64)
    edges = edges_from(head, edge_type, np.unique(listed if wanted is None else listed[wanted[listed]]))
    if len(edges):
        is_known = include_known & has_edge(predictor.graph.original, *edges.T)
        edges = edges[is_known | ~has_edge(predictor.settled, *edges.T)]
    if len(edges) > k:
        edges = edges[
            np.sort(np.argsort(-judge(predictor, edges, probabilities=False).score, kind="stable")[:k])
        ]
    found = join([*parts, judge(predictor, edges)])
    return take(found, np.argsort(-found.score, kind="stable")[:k])


def rank_relations(
    predictor: Predictor, edges: np.ndarray, k: int, include_known: bool
) -> list[tuple[int, Predictions]]:
    """The types of the ``k`` most probable of some edges between one pair, each with its prediction."""
    chance = predictor.probability(edges, judge(predictor, edges, shares=False).log_ratio).mean
    is_open = (chance > 0) & (include_known | ~has_edge(predictor.graph.original, *edges.T))
    edges = edges[is_open][np.argsort(-chance[is_open], kind="stable")[:k]]
    found = judge(predictor, edges)
    return [(edge_type, take(found, [row])) for row, edge_type in enumerate(edges[:, 1].tolist())]


def known_answers(predictor: Predictor, edge_type: int, head: int) -> np.ndarray:
    index = predictor.graph.original
    return index.target[slice(*edge_range(index, head, edge_type))].astype(np.int64)


def _best_known(predictor: Predictor, edge_type: int, head: int, k: int) -> np.ndarray:
    """The known answers worth hiding in turn: all of them, unless there are very many."""
    known, most = known_answers(predictor, edge_type, head), max(k, _MOST_KNOWN_RANKED)
    if len(known) <= most:
        return known
    look = predictor.of(edge_type).look(
        open_queries(edge_type, np.array([head])), Candidates.table(known[None])
    )
    return known[np.argsort(-look.pairs.logit, kind="stable")[:most]]


def score_all(predictor: Predictor, edge_type: int, heads: np.ndarray) -> np.ndarray:
    """``[heads, entities]`` scores."""
    own, (distinct, place) = predictor.of(edge_type), np.unique(heads, return_inverse=True)
    everyone = np.arange(len(predictor.types.code), dtype=np.int64)
    table = np.empty((len(distinct), len(everyone)), np.float32)
    for rows in slices(len(distinct), predictor.batch_size(edge_type)):
        queries = open_queries(edge_type, distinct[rows])
        (row_ptr, entity, logit, rest), summary = predictor.scores(queries)
        table[rows], is_entity = rest[: len(everyone)], entity < len(everyone)
        table[rows][owners(row_ptr)[is_entity], entity[is_entity]] = logit[is_entity]
        for query, (row, log_total) in enumerate(zip(table[rows], summary.log_total, strict=True)):
            competes = are_candidates(own.domain, queries, np.full_like(everyone, query), everyone)
            row[:] = own.rules.comparable(row, log_total, competes)
    known = [known_answers(predictor, edge_type, head) for head in distinct.tolist()]
    known = [answers if len(answers) <= _MOST_HIDDEN_IN_TURN else answers[:0] for answers in known]
    row = np.repeat(np.arange(len(known)), list(map(len, known)))
    answers = np.concatenate([row[:0], *known])
    table[row, answers] = judge(
        predictor, edges_from(distinct[row], edge_type, answers), probabilities=False
    ).score
    return table[place]
