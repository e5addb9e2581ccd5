"""A model at work on a graph: the one pipeline behind every call. All is in the model's ids."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch

from pyg_dapath.arrays import join, owners, runs_of, slices, split_by, take
from pyg_dapath.inference.missingness import one_sided_probability
from pyg_dapath.inference.model import EntityTypes, Model
from pyg_dapath.inference.relation_predictor import BYTES_AN_ENTITY, RelationPredictor
from pyg_dapath.kernels.lookup import edge_range, has_edge
from pyg_dapath.kernels.queries import Candidates, Queries, hiding_queries, open_queries
from pyg_dapath.kernels.rank import Scores
from pyg_dapath.kernels.top_k import are_candidates
from pyg_dapath.parallel import parallel_map
from pyg_dapath.rules.path_graph import PathGraph

# In ``score_all``, a question with more known answers than this has them scored with the facts in place.
_MOST_HIDDEN_IN_TURN = 16
_MOST_KNOWN_RANKED = 1000
_QUESTIONS_A_TASK = 1024


class Predictions(NamedTuple):
    """Candidates of several questions, one to a row."""

    query: np.ndarray
    entity: np.ndarray
    score: np.ndarray
    share: np.ndarray
    probability: np.ndarray


NO_PREDICTIONS = Predictions(*np.empty((2, 0), np.int64), *np.empty((3, 0), np.float32))


class Predictor:
    """``settings`` gives ``memory_bytes`` and ``missing_share``."""

    def __init__(self, model: Model, graph: PathGraph, types: EntityTypes, settings: Any) -> None:
        self.model, self.graph, self.types, self.settings = model, graph, types, settings
        self._recent: dict[int, RelationPredictor] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_recent": {}}

    def of(self, edge_type: int) -> RelationPredictor:
        """Half of the memory budget keeps those that were used last, and half is for their batches."""
        half, found = self.settings.memory_bytes // 2, self._recent.pop(edge_type, None)
        if found is None:
            model = self.model.relation_models[edge_type]
            found = RelationPredictor(
                model, self.graph, self.types.allow(model.answer_types), self.graph.original, half
            )
        self._recent[edge_type] = found
        if len(self._recent) > max(half // (BYTES_AN_ENTITY * len(found.prior)), torch.get_num_threads()):
            with suppress(RuntimeError):  # another thread changed it, and will trim it
                self._recent.pop(next(iter(self._recent)), None)
        return found

    def predict(self, queries: Queries, listed: Candidates | None = None, k: int = 0) -> Predictions:
        """The listed entities, or else the ``k`` best candidates, of questions of one edge type."""
        if not len(queries.head):
            return NO_PREDICTIONS
        edge_type = int(queries.edge_type[0])
        own = self.of(edge_type)
        summary, (query, entity, logit), _ = own.look(queries, listed, k=k)
        competes, log_total = are_candidates(own.domain, queries, query, entity), summary.log_total[query]
        share = np.exp(np.minimum(logit - log_total, 0)) * competes
        odds = self.settings.missing_share / (1 - self.settings.missing_share)
        missing = odds * np.exp(self.model.missingness.log_missing(edge_type, summary, own.rules.scale))
        probability = one_sided_probability(share, missing[query], own.model.prior.mean_answers)
        return Predictions(
            query, entity, own.rules.comparable(logit, log_total, competes), share, probability
        )

    def batch_size(self, edge_type: int) -> int:
        return self.of(edge_type).batch_size

    def scores(self, edge_type: int, heads: np.ndarray) -> Scores:
        """The logits of every entity, which order them as :meth:`predict` does."""
        return self.of(edge_type).look(open_queries(edge_type, heads), keep_scores=True).scores  # type: ignore[return-value]

    def best(self, edge_types: np.ndarray, heads: np.ndarray, k: int) -> Predictions:
        """The ``k`` best candidates of questions of any edge types. A repeated one is asked once."""
        keys, place = np.unique(edge_types * len(self.types.code) + heads, return_inverse=True)
        edge_types, heads = np.divmod(keys, len(self.types.code))

        def run(rows: np.ndarray) -> Predictions:
            found = self.predict(open_queries(edge_types[rows], heads[rows]), k=k)
            return found._replace(query=rows[found.query])

        tasks = [
            rows[part]
            for rows in split_by(edge_types).values()
            for part in slices(len(rows), _QUESTIONS_A_TASK)
        ]
        found = join([NO_PREDICTIONS, *parallel_map(run, tasks)])
        rows, query = runs_of(np.searchsorted(found.query, np.arange(len(keys) + 1)), place)
        return take(found, rows)._replace(query=query)

    def judge(self, edge_type: int, heads: np.ndarray, answers: np.ndarray) -> Predictions:
        """A prediction for each pair, in their order. A fact of the graph is hidden."""
        asked = self.questions(edge_type, heads, answers)
        found = join(self.predict(queries, listed) for _, queries, listed in asked)
        return take(found, np.argsort(np.concatenate([rows for rows, _, _ in asked])))

    def questions(
        self, edge_type: int, heads: np.ndarray, answers: np.ndarray
    ) -> list[tuple[np.ndarray, Queries, Candidates]]:
        """Questions for pairs: one for each known fact, which it hides, and one for each head of the rest.

        Each batch comes with the rows of the pairs that it lists.
        """
        order = np.argsort(heads, kind="stable")
        known = has_edge(self.graph.original, heads[order], edge_type, answers[order])
        hidden, rest = order[known], order[~known]
        distinct, query = np.unique(heads[rest], return_inverse=True)
        asked = [
            (rest, open_queries(edge_type, distinct), Candidates.of(query, answers[rest], len(distinct)))
        ]
        if len(hidden):
            queries = hiding_queries(self.graph, edge_type, heads[hidden], answers[hidden])
            asked.append((hidden, queries, Candidates.table(answers[hidden, None])))
        return asked

    def known_answers(self, edge_type: int, head: int) -> np.ndarray:
        return self.graph.original.target[slice(*edge_range(self.graph.original, head, edge_type))].astype(
            np.int64
        )

    def best_known(self, edge_type: int, head: int, k: int) -> np.ndarray:
        """The known answers worth hiding in turn: all of them, unless there are very many."""
        known, most = self.known_answers(edge_type, head), max(k, _MOST_KNOWN_RANKED)
        if len(known) <= most:
            return known
        look = self.of(edge_type).look(
            open_queries(edge_type, np.array([head])), Candidates.table(known[None])
        )
        return known[np.argsort(-look.pairs.logit, kind="stable")[:most]]

    def score_all(self, edge_type: int, heads: np.ndarray) -> np.ndarray:
        own, (distinct, place) = self.of(edge_type), np.unique(heads, return_inverse=True)
        table = np.empty((len(distinct), len(own.prior)), np.float32)
        for rows in slices(len(distinct), own.batch_size * torch.get_num_threads()):
            queries = open_queries(edge_type, distinct[rows])
            summary, _, scores = own.look(queries, keep_scores=True)
            assert scores is not None
            table[rows] = scores.rest
            table[rows][owners(scores.row_ptr), scores.entity] = scores.score
            for query, (row, log_total) in enumerate(zip(table[rows], summary.log_total, strict=True)):
                competes = are_candidates(own.domain, queries, np.full(len(row), query), np.arange(len(row)))
                row[:] = own.rules.comparable(row, log_total, competes)
        known = [self.known_answers(edge_type, head) for head in distinct.tolist()]
        known = [answers if len(answers) <= _MOST_HIDDEN_IN_TURN else answers[:0] for answers in known]
        row = np.repeat(np.arange(len(known)), list(map(len, known)))
        answers = np.concatenate([row[:0], *known])
        table[row, answers] = self.judge(edge_type, distinct[row], answers).score
        return table[place]
