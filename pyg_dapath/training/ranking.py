"""Rank held-out answers, and keep the evidence of their shortlists for a fact model to reorder."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import join, owners, take
from pyg_dapath.graph import Index
from pyg_dapath.inference.evidence import Evidence
from pyg_dapath.inference.fact_model import FOLDS, MISSING, FactModel
from pyg_dapath.inference.shortlist import shortlisted
from pyg_dapath.kernels.lookup import has_edge
from pyg_dapath.kernels.queries import Candidates
from pyg_dapath.kernels.rank import stand_among_all
from pyg_dapath.training.held_out import Asked


class Ranked(NamedTuple):
    first_rank: np.ndarray  # [questions] of each answer, before the second look
    sizes: np.ndarray  # [questions] the rows of each in ``lists``: 0 where its answer is not shortlisted
    lists: Evidence  # each shortlisted answer, then its wrong rivals

    @property
    def ptr(self) -> np.ndarray:
        return np.r_[0, np.cumsum(self.sizes)]

    def rank(self, fact_model: FactModel) -> np.ndarray:
        """After a second look by the weights that were not trained on the answer."""
        query = owners(self.ptr)
        answer = self.ptr[query]
        log_ratio = fact_model.log_ratio(self.lists, MISSING, fold_of(self.lists.edges[answer]))
        log_ratio[~self.lists.is_possible] = np.finfo(np.float32).min
        # An answer ties with itself, which makes up half of the 1 that a rank starts from.
        beaten_by = np.bincount(query, (1 + np.sign(log_ratio - log_ratio[answer])) / 2, len(self.sizes))
        return np.where(self.sizes > 0, beaten_by + 0.5, self.first_rank)


def fold_of(edges: np.ndarray) -> np.ndarray:
    """A pair is in one fold, whichever end it is asked from and under whichever relation."""
    return (edges[:, 0] + edges[:, 2]) % FOLDS


def rank_answers(asked: Asked, true: Index) -> Ranked:
    predictor, queries, answers = asked
    edge_type = int(queries.edge_type[0])
    listed = Candidates.table(answers[:, None])
    summary, found, scores = predictor.of(edge_type).look(
        queries, listed, width=predictor.width(edge_type), keep_scores=True
    )
    assert scores is not None
    pairs = np.column_stack([queries.head, answers])
    first_rank = stand_among_all(scores, found.query, true, edge_type, pairs).rank

    is_listed, rivals = shortlisted(summary, found)
    rivals = take(rivals, ~has_edge(true, queries.head[rivals.query], edge_type, rivals.entity))
    rows = join([take(found, is_listed.any(axis=1)), rivals])
    rows = take(rows, np.argsort(rows.query, kind="stable"))
    sizes = np.bincount(rows.query, minlength=len(answers))
    return Ranked(first_rank, sizes, predictor.evidence(queries, summary, rows))
