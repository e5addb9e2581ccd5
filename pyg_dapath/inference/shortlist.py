"""A question's best candidates, and how a second look reorders them."""

from typing import NamedTuple

import numpy as np

# A candidate whose logit is this far below the best is not worth a question of its own.
_WIDEST_GAP = 3.5
# The least gap between the logits of the shortlist and the rest, and between two of the shortlist.
_MARGIN, _STEP = 2e-3, 2e-5


class Summary(NamedTuple):
    """What is known of each question as a whole."""

    entity: np.ndarray  # [n, width] its best candidates, padded with -1
    score: np.ndarray  # [n, width] their logits, padded with -inf
    log_total: np.ndarray  # [n] the log-sum-exp of all its candidates' logits
    reached: np.ndarray  # [n] see TopK
    known: np.ndarray  # [n] how many answers the graph holds
    log_rates: np.ndarray  # [n, 3] the mean, least and greatest missingness prior of its head


class Pairs(NamedTuple):
    """Entities with their first logits, sorted by question."""

    query: np.ndarray
    entity: np.ndarray
    logit: np.ndarray


def shortlist_of(summary: Summary) -> np.ndarray:
    """``[n, width - 1]``: the best candidates that get a second look.

    They are near the best one, and stand clear of the next, so that no tie is broken by the order of ids.
    """
    score = summary.score
    with np.errstate(invalid="ignore"):
        may_end = (score[:, :-1] > score[:, 1:] + _MARGIN) & (score[:, :-1] > score[:, :1] - _WIDEST_GAP)
    return np.logical_or.accumulate(may_end[:, ::-1], axis=1)[:, ::-1]


def reordered(summary: Summary, log_ratio: np.ndarray) -> np.ndarray:
    """New logits for the shortlists, in the order of their density ratios, which are -inf for the rest.

    A shortlist keeps its total share and stays above every other candidate, whose logits do not change.
    """
    listed = np.isfinite(log_ratio)
    log_total = summary.log_total[:, None]
    next_score = np.take_along_axis(summary.score, listed.sum(axis=1, keepdims=True), axis=1)
    share = np.exp(summary.score[:, :-1] - log_total)
    floor = np.exp(next_score - log_total)
    total = (share * listed).sum(axis=1, keepdims=True)
    spare = ((share - floor) * listed).sum(axis=1, keepdims=True)
    wanted = total * np.exp(log_ratio - np.logaddexp.reduce(log_ratio, axis=1, keepdims=True).clip(-1e9))
    excess = wanted**2 / (wanted + floor + 1e-300)
    logit = log_total + np.log(floor + spare * excess / (excess.sum(axis=1, keepdims=True) + 1e-300) + 1e-300)
    beaten = (log_ratio[:, :, None] >= log_ratio[:, None, :]).sum(axis=2)
    return np.where(listed, np.maximum(logit, next_score + _STEP * beaten), summary.score[:, :-1]).astype(
        np.float32
    )


def shortlisted(summary: Summary, wanted: Pairs | None) -> tuple[np.ndarray, Pairs]:
    """The shortlists that hold a ``wanted`` pair, as a mask over the best candidates and as pairs."""
    listed = shortlist_of(summary)
    listed &= (listed.sum(axis=1) > 1)[:, None]
    if wanted is not None:
        is_held = (listed[wanted.query] & (summary.entity[wanted.query, :-1] == wanted.entity[:, None])).any(
            axis=1
        )
        listed &= np.isin(np.arange(len(listed)), wanted.query[is_held])[:, None]
    query, place = np.nonzero(listed)
    return listed, Pairs(query, summary.entity[query, place], summary.score[query, place])
