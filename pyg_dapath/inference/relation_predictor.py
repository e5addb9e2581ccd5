"""One relation model on one graph: the first look at its questions."""

from typing import NamedTuple

import numpy as np
import torch

from pyg_dapath.arrays import join, owners, slices, take
from pyg_dapath.graph import Index
from pyg_dapath.inference.missingness import Summary, bucket_of
from pyg_dapath.inference.model import RelationModel
from pyg_dapath.kernels.lookup import type_degree
from pyg_dapath.kernels.missingness import log_rates
from pyg_dapath.kernels.queries import Candidates, Queries
from pyg_dapath.kernels.rank import Scores
from pyg_dapath.kernels.top_k import Domain, TopK, top_k
from pyg_dapath.parallel import parallel_map
from pyg_dapath.rules.path_graph import PathGraph

#: What a relation predictor holds for each entity.
BYTES_AN_ENTITY = 9
# Taken off the logit of an entity that cannot be an answer, so that every ranking puts it last.
_RULED_OUT = np.float32(100)


class Pairs(NamedTuple):
    """Entities with their first logits, sorted by question."""

    query: np.ndarray
    entity: np.ndarray
    logit: np.ndarray


class Look(NamedTuple):
    summary: Summary
    pairs: Pairs
    scores: Scores | None


class RelationPredictor:
    """Answers the questions of one edge type.

    Args:
        allowed: Whether each entity is of a type that may be an answer.
        settled: The facts that are no longer open.
        memory: The bytes that the batches of all threads may take together.
    """

    def __init__(
        self, model: RelationModel, graph: PathGraph, allowed: np.ndarray, settled: Index, memory: int
    ) -> None:
        self.model, self.rules, self.graph = model, model.rules, graph
        self.batch_size = self.rules.batch_size(memory // torch.get_num_threads())
        self.prior = self.rules.prior(graph) - _RULED_OUT * ~allowed
        self.domain = Domain.of(allowed, self.rules.loops, settled, self.prior)
        self._log_table = model.prior.log_table(graph)

    def look(
        self,
        queries: Queries,
        listed: Candidates | None = None,
        *,
        k: int = 0,
        among: Domain | None = None,
        width: int = 1,
        keep_scores: bool = False,
    ) -> Look:
        """Follow the paths from each head, and score what they reach.

        Args:
            listed: The entities to return as pairs. Without any, the ``k`` best candidates ``among`` some.
            width: How many candidates a question's summary keeps.
            keep_scores: Also return the logits of all entities.
        """

        def run(rows: slice) -> tuple[TopK, Pairs, Scores | None]:
            asked, shown = take(queries, rows), None if listed is None else listed.take(rows)
            scores, listed_row = self._score(asked, shown)
            top = self._top_k(self.domain, asked, scores, max(width, k if among is None else 0))
            if shown is None:
                best = top if among is None else self._top_k(among, asked, scores, max(k, 1))
                query, place = np.nonzero(best.entity[:, :k] >= 0)
                pairs = Pairs(query + rows.start, best.entity[query, place], best.score[query, place])
            else:
                pairs = Pairs(owners(shown.ptr) + rows.start, shown.entity, scores.score[listed_row])
            kept = TopK(top.entity[:, :width], top.score[:, :width], top.log_total)
            return kept, pairs, scores if keep_scores else None

        batches = slices(len(queries.head), self.batch_size) or [slice(0, 0)]
        tops, pairs, scores = zip(*parallel_map(run, batches), strict=True)
        known = type_degree(self.graph.original, queries.head, self.rules.edge_type) - (queries.answer >= 0)
        summary = Summary._make([*join(tops), known, self._log_rates(queries.head, known)])
        return Look(summary, join(pairs), Scores.joined(scores) if keep_scores else None)

    def expected_missing(self) -> np.ndarray:
        """A cheap guide to how many answers each entity lacks, from its degree features alone."""
        heads = np.arange(len(self.prior), dtype=np.int64)
        return np.exp(
            self._log_rates(heads, type_degree(self.graph.original, heads, self.rules.edge_type))[:, 0]
        )

    def _log_rates(self, heads: np.ndarray, known: np.ndarray) -> np.ndarray:
        return log_rates(self.graph.original, self._log_table, self.rules.edge_type, heads, bucket_of(known))

    def _score(self, queries: Queries, listed: Candidates | None) -> tuple[Scores, np.ndarray]:
        listed = listed or Candidates.table(queries.pair[:, :0])
        row_ptr, entity, score, listed_row = self.rules.candidates(self.graph, queries, listed)
        if len(self.domain.order) < len(self.prior):
            score -= _RULED_OUT * ~self.domain.allowed[entity]
        if not self.rules.loops:
            score[entity == np.repeat(queries.head.astype(np.int32), np.diff(row_ptr))] -= _RULED_OUT
        return Scores(row_ptr, entity, score, self.prior), listed_row

    def _top_k(self, domain: Domain, queries: Queries, scores: Scores, k: int) -> TopK:
        with self.graph.scratch() as scratch:
            return TopK(*top_k(domain, queries, scores, min(k, len(self.prior) + 1), scratch))
