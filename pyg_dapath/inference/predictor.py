"""A model at work on a graph: the one pipeline behind every call. All is in the model's ids.

follow the paths -> first logits -> ask the best candidates' own questions -> order, probability and range
"""

from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from pyg_dapath.arrays import places, take
from pyg_dapath.graph import Index
from pyg_dapath.graph.directions import edges_from, opposite, relation_of
from pyg_dapath.inference.evidence import NO_EVIDENCE, EndFeatures, Evidence, as_table
from pyg_dapath.inference.fact_model import MISSING, PRIORS, WRONG, ByKind
from pyg_dapath.inference.model import EntityTypes, Model
from pyg_dapath.inference.posterior import NO_VERDICTS, Verdicts, infer_rates
from pyg_dapath.inference.rates import Chance, Rates
from pyg_dapath.inference.relation_predictor import BYTES_AN_ENTITY, RelationPredictor
from pyg_dapath.inference.shortlist import Pairs, Summary, reordered, shortlisted
from pyg_dapath.kernels.lookup import has_edge
from pyg_dapath.kernels.queries import Candidates, Queries, judging_queries, open_queries
from pyg_dapath.kernels.rank import Scores, with_scores
from pyg_dapath.kernels.top_k import Domain, are_candidates
from pyg_dapath.rules.path_graph import PathGraph

# A ranking keeps the scores of this many batches, so that their second looks share questions.
_BATCHES_KEPT = 64
_IMPOSSIBLE = -100.0
_UNREVIEWED = ByKind(NO_VERDICTS, NO_VERDICTS, NO_VERDICTS)


class Predictions(NamedTuple):
    """Candidates of several questions, one to a row."""

    query: np.ndarray
    entity: np.ndarray
    score: np.ndarray
    share: np.ndarray
    log_ratio: np.ndarray  # the fact model's, for missing facts


NO_PREDICTIONS = Predictions(*(np.empty(0, kind) for kind in ("i8", "i8", "f4", "f8", "f8")))


class Predictor:
    """A call's questions are all of one edge type.

    Args:
        settings: Those that answering reads.
        settled: The facts that are no longer open, if there are more than the graph's.
    """

    def __init__(
        self,
        model: Model,
        graph: PathGraph,
        types: EntityTypes,
        settings: Any,
        settled: Index | None = None,
        verdicts: ByKind[Verdicts] = _UNREVIEWED,
    ) -> None:
        self.model = model
        self.graph = graph
        self.types = types
        self.settings = settings
        self.settled = graph.original if settled is None else settled
        self.verdicts = verdicts
        self._recent: dict[int, RelationPredictor] = {}

    @cached_property
    def rates(self) -> ByKind[Rates]:
        missing_share, error_share = self.settings.stated_shares(self.model.relations)
        odds = missing_share / (1 - missing_share)
        bounds, verdicts, group = self.model.fact_model.bounds, self.verdicts, self.model.rate_group
        missing = infer_rates(PRIORS.missing, bounds.missing, verdicts.missing, odds, group)
        return ByKind(
            missing=missing,
            copied=infer_rates(PRIORS.copied, bounds.copied, verdicts.copied, odds, group, like=missing),
            wrong=infer_rates(PRIORS.wrong, bounds.wrong, verdicts.wrong, error_share, group),
        )

    def probability(self, edges: np.ndarray, log_ratio: np.ndarray) -> Chance:
        """That each edge is true, by its log ratio for missing facts. The edges may be of any types."""
        index, fact_model = self.graph.original, self.model.fact_model
        relation = relation_of(edges[:, 1])
        chance = self.rates.missing.chance(relation, log_ratio)
        rows = np.flatnonzero(
            fact_model.is_copied(edges[:, 1], fact_model.regularities.copy_likeness.largest(index, edges))
        )
        rows = rows[~has_edge(index, *edges[rows].T)]  # a known fact is judged without its mirror
        for column, own in zip(
            chance, self.rates.copied.chance(relation[rows], log_ratio[rows]), strict=True
        ):
            column[rows] = own
        return chance

    def doubt(self, edges: np.ndarray, log_ratio: np.ndarray) -> Chance:
        """That each is wrong, by its log ratio for that."""
        return self.rates.wrong.chance(relation_of(edges[:, 1]), log_ratio)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_recent": {}}

    def of(self, edge_type: int) -> RelationPredictor:
        """Half of the memory budget keeps those that were used last, and half is for their batches."""
        half = self.settings.memory_bytes // 2
        found = self._recent.pop(edge_type, None)
        if found is None:
            allowed = self.types.allow(self.model.relation_models[edge_type].answer_types)
            found = RelationPredictor(self.model, edge_type, self.graph, allowed, self.settled, half)
        self._recent[edge_type] = found
        if len(self._recent) > max(half // (BYTES_AN_ENTITY * len(found.prior)), 2 * torch.get_num_threads()):
            with suppress(RuntimeError):  # another thread changed it, and will trim it
                self._recent.pop(next(iter(self._recent)), None)
        return found

    def width(self, edge_type: int) -> int:
        """How many candidates a summary needs: the shortlist, and the one after it."""
        return 1 + self.settings.shortlist * self.model.is_two_sided(edge_type)

    def predict(
        self,
        queries: Queries,
        listed: Candidates | None = None,
        *,
        k: int = 0,
        among: Domain | None = None,
        shares: bool = True,
        probabilities: bool = True,
    ) -> Predictions:
        """The listed entities, or else the ``k`` best candidates ``among`` some.

        Without ``shares``, scores and shares are the first look's. Without ``probabilities``, log
        ratios may be NaN.
        """
        if not len(queries.head):
            return NO_PREDICTIONS
        edge_type = int(queries.edge_type[0])
        own = self.of(edge_type)
        width = self.width(edge_type) if shares else 1
        summary, pairs, _ = own.look(queries, listed, k=max(k, width - 1), among=among, width=width)
        log_ratio = np.full(len(pairs.query), np.nan)
        if width > 1:
            entity, logit, ratio = self.rerank(queries, summary, pairs)
            row, place = np.nonzero(entity[pairs.query] == pairs.entity[:, None])
            pairs.logit[row] = logit[pairs.query[row], place]
            log_ratio[row] = ratio[pairs.query[row], place]
        if listed is None:
            best = (
                np.lexsort((-pairs.logit, pairs.query))[places(pairs.query) < k] if width > 1 else slice(None)
            )
            pairs = take(pairs, best)
            log_ratio = log_ratio[best]

        query, entity, logit = pairs
        competes = are_candidates(own.domain, queries, query, entity)
        log_total = summary.log_total[query]
        log_ratio[~competes] = -np.inf
        unseen = np.isnan(log_ratio)  # not reranked, so they still have their first logits
        if probabilities and unseen.any():
            log_ratio[unseen] = self.log_ratio(self.evidence(queries, summary, take(pairs, unseen)))
        share = np.exp(np.minimum(logit - log_total, 0)) * competes
        return Predictions(query, entity, own.rules.comparable(logit, log_total, competes), share, log_ratio)

    def scores(self, queries: Queries, wanted: Pairs | None = None) -> tuple[Scores, Summary]:
        """The logits of every entity, in :meth:`predict`'s order wherever a ``wanted`` pair could move."""
        edge_type = int(queries.edge_type[0])
        summary, _, scores = self.of(edge_type).look(queries, width=self.width(edge_type), keep_scores=True)
        assert scores is not None
        if self.width(edge_type) > 1:
            entity, logit, _ = self.rerank(queries, summary, wanted)
            scores = Scores(*with_scores(scores, entity, logit), scores.rest)
        return scores, summary

    def rerank(
        self, queries: Queries, summary: Summary, wanted: Pairs | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """``[n, shortlist]`` entities, or -1, with their new logits and their log density ratios."""
        listed, pairs = shortlisted(summary, wanted)
        log_ratio = np.full(listed.shape, -np.inf)
        if listed.any():
            log_ratio[listed] = self.log_ratio(self.evidence(queries, summary, pairs))
        # An impossible fact keeps its place on the shortlist, at the end.
        logit = reordered(summary, np.where(listed, log_ratio.clip(_IMPOSSIBLE), -np.inf))
        return np.where(listed, summary.entity[:, :-1], -1), logit, log_ratio

    def log_ratio(self, evidence: Evidence, head: int = MISSING) -> np.ndarray:
        """An impossible fact cannot be missing, so it gets -inf for that."""
        fact_model = self.model.fact_model
        log_ratio = fact_model.log_ratio(evidence, head)
        if head == WRONG:
            return log_ratio + fact_model.regularities.log_error_lift(self.graph, evidence.edges)
        return np.where(evidence.is_possible, log_ratio, -np.inf)

    def evidence(self, queries: Queries, summary: Summary, pairs: Pairs, both_ends: bool = True) -> Evidence:
        """Each pair's features. Its other end is asked with the same facts hidden, if that was learned."""
        if not len(pairs.query):
            return NO_EVIDENCE
        edge_type = int(queries.edge_type[0])
        edges = edges_from(queries.head[pairs.query], edge_type, pairs.entity)
        looks = [(queries, summary, pairs)]
        if both_ends and self.model.is_two_sided(edge_type):
            looks.append(self._look_back(queries, pairs))
        end_table = np.zeros((len(edges), 2, len(EndFeatures._fields)), np.float32)
        is_possible = np.ones(len(edges), bool)
        for end, (asked, top, own) in enumerate(looks):
            side = self.of(opposite(edge_type) if end else edge_type)
            end_table[:, end] = side.features(asked, top, own, self.settings.neighbours)
            is_possible &= are_candidates(side.domain, asked, own.query, own.entity)
        hidden = queries.hidden_original[pairs.query]
        growth = self.of(edge_type).growth
        pair = self.model.fact_model.regularities.features(self.graph.original, edges, hidden, growth)
        return Evidence(edges, end_table, as_table(pair), is_possible)

    def evidence_of(self, queries: Queries, answers: np.ndarray) -> Evidence:
        """The same for one entity of each question."""
        look = self.of(int(queries.edge_type[0])).look(queries, Candidates.table(answers[:, None]))
        return self.evidence(queries, look.summary, look.pairs)

    def evidence_without(self, edges: np.ndarray) -> Evidence:
        """The same for some edges, each as if the graph had no word of it: no fact, mirror or verdict."""
        heads, edge_types, answers = edges.T
        return self.evidence_of(judging_queries(self.graph, int(edge_types[0]), heads, answers), answers)

    def _look_back(self, queries: Queries, pairs: Pairs) -> tuple[Queries, Summary, Pairs]:
        """Ask for each pair's head from its entity."""
        back_type = opposite(int(queries.edge_type[0]))
        order = np.argsort(pairs.entity, kind="stable")
        entities = pairs.entity[order]
        asked = take(queries, pairs.query[order])
        if (queries.answer >= 0).any():
            query = np.arange(len(order))
            answer = np.where(asked.answer == entities, asked.head, -1)
            back = asked._replace(head=entities, edge_type=opposite(asked.edge_type), answer=answer)
        else:
            distinct, query = np.unique(entities, return_inverse=True)
            back = open_queries(back_type, distinct)
        look = self.of(back_type).look(back, Candidates.of(query, asked.head, len(back.head)))
        return back, look.summary, take(look.pairs, np.argsort(order))

    def batch_size(self, edge_type: int) -> int:
        """How many questions' scores to keep at once."""
        return _BATCHES_KEPT * self.of(edge_type).batch_size
