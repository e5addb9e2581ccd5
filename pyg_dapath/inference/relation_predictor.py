"""One relation model on one graph: the first look at its questions."""

from typing import NamedTuple

import numpy as np
import torch

from pyg_dapath.arrays import join, owners, slices, take
from pyg_dapath.graph import Index
from pyg_dapath.graph.directions import edge_type_of
from pyg_dapath.inference.evidence import EndFeatures, as_table
from pyg_dapath.inference.missingness import bucket_of
from pyg_dapath.inference.model import Model
from pyg_dapath.inference.shortlist import Pairs, Summary
from pyg_dapath.kernels.lookup import has_edge, type_degree
from pyg_dapath.kernels.missingness import log_rates
from pyg_dapath.kernels.queries import Candidates, Queries, open_queries
from pyg_dapath.kernels.rank import Scores
from pyg_dapath.kernels.similar import neighbour_votes
from pyg_dapath.kernels.top_k import Domain, TopK, top_k
from pyg_dapath.parallel import parallel_map
from pyg_dapath.rules.path_graph import PathGraph

#: What a relation predictor holds for each entity.
BYTES_AN_ENTITY = 9
# Taken off the logit of an entity that cannot be an answer, so that every ranking puts it last.
_RULED_OUT = np.float32(100)
# A graph may grow this many times before it counts as larger than the one that was learned from.
_USUAL_GROWTH = 1.5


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
        self, model: Model, edge_type: int, graph: PathGraph, allowed: np.ndarray, settled: Index, memory: int
    ) -> None:
        self.model = model.relation_models[edge_type]
        self.rules = self.model.rules
        self.graph = graph
        count = len(allowed)
        self.batch_size = self.rules.batch_size(memory // torch.get_num_threads())
        # In a larger graph, more entities share the chance of being an answer that no path reaches.
        self.growth = max(count / (_USUAL_GROWTH * model.num_entities), 1.0)
        self.prior = np.full(graph.original.num_entities, -2 * _RULED_OUT, np.float32)
        self.prior[:count] = self.rules.prior(graph, count) - np.log(self.growth) - _RULED_OUT * ~allowed
        self.domain = Domain.of(
            np.pad(allowed, (0, len(self.prior) - count)), self.rules.loops, settled, self.prior
        )
        self._first_link = edge_type_of(len(model.relations))
        self._log_table = self.model.prior.log_table(graph, edge_type)

    def among(self, wanted: np.ndarray) -> Domain:
        """The domain, narrowed to the ``wanted`` entities."""
        allowed = self.domain.allowed & np.pad(wanted, (0, len(self.prior) - len(wanted)))
        return self.domain._replace(allowed=allowed, order=self.domain.order[allowed[self.domain.order]])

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
            kept = top._replace(entity=top.entity[:, :width], score=top.score[:, :width])
            return kept, pairs, scores if keep_scores else None

        batches = slices(len(queries.head), self.batch_size) or [slice(0, 0)]
        tops, pairs, scores = zip(*parallel_map(run, batches), strict=True)
        index, edge_type = self.graph.original, self.rules.edge_type
        known = type_degree(index, queries.head, edge_type) - has_edge(
            index, queries.head, edge_type, queries.answer
        )
        summary = Summary._make([*join(tops), known, self._log_rates(queries, known)])
        return Look(summary, join(pairs), Scores.joined(scores) if keep_scores else None)

    def expected_missing(self, heads: np.ndarray) -> np.ndarray:
        """A cheap guide to how many answers each head lacks, from its degree features alone."""
        known = type_degree(self.graph.original, heads, self.rules.edge_type)
        return np.exp(self._log_rates(open_queries(self.rules.edge_type, heads), known)[:, 0])

    def features(self, queries: Queries, summary: Summary, pairs: Pairs, neighbours: int) -> np.ndarray:
        """The table of what this end's questions make of some of their candidates."""
        index, hidden = self.graph.original, queries.hidden_original
        start, stop = (index.edge_ptr[index.group_ptr[queries.head + i], None] for i in (0, 1))
        degree = (stop - start)[:, 0] - ((start <= hidden) & (hidden < stop)).sum(axis=1)
        votes = self._votes(queries, pairs, neighbours)
        return as_table(EndFeatures.of(summary, pairs, degree, self.model.prior.mean_answers, votes))

    def _votes(self, queries: Queries, pairs: Pairs, neighbours: int) -> np.ndarray:
        order = np.argsort(pairs.query, kind="stable")
        asked, query = np.unique(pairs.query[order], return_inverse=True)
        listed = Candidates.of(query, pairs.entity[order], len(asked))
        with self.graph.scratch() as scratch:
            votes = neighbour_votes(self.graph.original, take(queries, asked), listed, neighbours, scratch)
        return votes[np.argsort(order)]

    def _log_rates(self, queries: Queries, known: np.ndarray) -> np.ndarray:
        return log_rates(
            self.graph.original,
            self._log_table,
            self._first_link,
            queries.head,
            queries.hidden_original,
            bucket_of(known),
        )

    def _score(self, queries: Queries, listed: Candidates | None) -> tuple[Scores, np.ndarray]:
        listed = listed or Candidates.table(queries.ends[:, :0])
        row_ptr, entity, score, listed_row = self.rules.candidates(self.graph, queries, listed, self.growth)
        if len(self.domain.order) < len(self.prior):
            score -= _RULED_OUT * ~self.domain.allowed[entity]
        if not self.rules.loops:
            score[entity == np.repeat(queries.head.astype(np.int32), np.diff(row_ptr))] -= _RULED_OUT
        return Scores(row_ptr, entity, score, self.prior), listed_row

    def _top_k(self, domain: Domain, queries: Queries, scores: Scores, k: int) -> TopK:
        with self.graph.scratch() as scratch:
            return TopK(*top_k(domain, queries, scores, min(k, len(self.prior) + 1), scratch))
