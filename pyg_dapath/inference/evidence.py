"""What the fact model reads: named features of a fact's two ends, and of the pair."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.inference.shortlist import Pairs, Summary

# Every log is kept within this of zero. Past it, a difference is only that between two kinds of nothing.
_LARGEST_LOG = 15.0


class EndFeatures(NamedTuple):
    """What the question from one end makes of a fact. All but the last four are logs."""

    share: np.ndarray
    others_share: np.ndarray  # of the question's other candidates
    best_share: np.ndarray
    gap: np.ndarray  # to the best candidate
    logit: np.ndarray
    missing: (
        np.ndarray
    )  # the answers that the question lacks, by Good-Turing counts of entities like its head
    least_missing: np.ndarray  # the same by the least and by the most hopeful of its edge types, over that
    most_missing: np.ndarray
    known: np.ndarray  # one more than its known answers
    degree: np.ndarray  # one more than its head's edges
    reached: np.ndarray  # one more than the candidates that its paths speak for
    mean_answers: np.ndarray  # of a head that has any
    votes: np.ndarray  # see neighbour_votes
    nearest_votes: np.ndarray
    is_unanswered: np.ndarray
    is_asked: np.ndarray  # an end that was not asked is masked: all its features are 0

    @classmethod
    def of(
        cls, summary: Summary, pairs: Pairs, degree: np.ndarray, mean_answers: float, votes: np.ndarray
    ) -> "EndFeatures":
        query = pairs.query
        total = summary.log_total[query]
        best = summary.score[query, 0]
        share = np.minimum(pairs.logit - total, 0)
        missing, least, most = summary.log_rates[query].T
        return cls(
            share=share,
            others_share=np.log(1.001 - np.exp(share)),
            best_share=best - total,
            gap=np.minimum(pairs.logit - best, 0),
            logit=pairs.logit,
            missing=missing,
            least_missing=least - missing,
            most_missing=most - missing,
            known=np.log1p(summary.known[query]),
            degree=np.log1p(degree[query]),
            reached=np.log1p(summary.reached[query]),
            mean_answers=np.full(len(query), np.log(mean_answers)),
            votes=votes[:, 0],
            nearest_votes=votes[:, 1],
            is_unanswered=summary.known[query] == 0,
            is_asked=np.ones(len(query)),
        )


class PairFeatures(NamedTuple):
    """What the fact's relation, and the edges between its ends, make of it."""

    copy: np.ndarray  # the log of how much more often its best copy is seen with such a fact than alone
    copy_likeness: np.ndarray  # the chance that the copy would be missing if the fact were
    cycle: np.ndarray  # the log of how rarely its relation closes such a cycle as it does; 0 for none
    experience: (
        np.ndarray
    )  # the log of the precision that a rule would get by finding all the facts learned from
    growth: np.ndarray  # the log of how much larger the graph is than the one that was learned from


def as_table(features: EndFeatures | PairFeatures) -> np.ndarray:
    return np.stack(features, axis=1, dtype=np.float32).clip(-_LARGEST_LOG, _LARGEST_LOG)


class Evidence(NamedTuple):
    """What is known of some facts."""

    edges: np.ndarray  # [n, 3] from the end that was asked first
    end_table: np.ndarray  # [n, 2, features] of that end, then of the other
    pair_table: np.ndarray  # [n, features]
    is_possible: np.ndarray  # [n] whether it is a candidate at each end that was asked

    @property
    def ends(self) -> EndFeatures:
        """Each feature as ``[n, 2]``."""
        return EndFeatures(*np.moveaxis(self.end_table, 2, 0))

    @property
    def pair(self) -> PairFeatures:
        return PairFeatures(*self.pair_table.T)

    def masked(self, rows: np.ndarray) -> "Evidence":
        """With the other end of some rows not asked."""
        table = self.end_table.copy()
        table[rows, 1] = 0
        return self._replace(end_table=table)


NO_EVIDENCE = Evidence(
    np.empty((0, 3), np.int64),
    np.empty((0, 2, len(EndFeatures._fields)), np.float32),
    np.empty((0, len(PairFeatures._fields)), np.float32),
    np.empty(0, bool),
)
