"""Bound each relation's rates by its surest pattern: positive-unlabelled learning (Elkan and Noto, 2008)."""

import numpy as np

from pyg_dapath.arrays import split_by, take
from pyg_dapath.inference.fact_model import MISSING, WRONG, ByKind, FactModel, is_near_copy
from pyg_dapath.inference.posterior import TOLERANCE, Bounds
from pyg_dapath.inference.rates import LOG_RATES
from pyg_dapath.training.contrast import Contrast
from pyg_dapath.training.ranking import fold_of

# The surest pattern is this share of the hidden facts or of the errors, and at least so many.
_SUREST_SHARE, _LEAST_SUREST = {MISSING: 0.1, WRONG: 0.5}, 20
# A pattern that gives its facts less of their questions than this is that much less likely to be a rule.
_SINGLED_OUT = 0.2


def find_bounds(
    fact_model: FactModel, missing: Contrast, wrong: Contrast, least_odds: np.ndarray
) -> ByKind[Bounds]:
    """``least_odds`` are each learned relation's facts in the user's ``valid``, over those of the graph."""
    count = len(fact_model.relations)
    # Only validation facts show how often a missing fact leaves its copy behind. Without them, such facts
    # get a rate of their own, where enough copies were seen alone to bound it.
    relation = fact_model.place(missing.evidence.edges[:, 1])
    has_copy = is_near_copy(missing.evidence.pair.copy_likeness) & (least_odds[relation] == 0)
    alone = np.bincount(relation, has_copy & ~missing.labels.is_sought, count)
    return ByKind(
        missing=_bounds(fact_model, MISSING, missing.take(~has_copy), count)._replace(least=least_odds),
        copied=_bounds(
            fact_model, MISSING, missing.take(has_copy & (2 * alone[relation] >= _LEAST_SUREST)), count
        ),
        wrong=_bounds(fact_model, WRONG, wrong, count),
    )


def _bounds(fact_model: FactModel, head: int, contrast: Contrast, num_relations: int) -> Bounds:
    evidence, labels = contrast
    edge_type = evidence.edges[:, 1]
    log_ratio = fact_model.log_ratio(evidence, head, fold_of(evidence.edges))
    share = np.exp(evidence.ends.share)
    log_likelihood = np.zeros((num_relations, len(LOG_RATES)))
    may_be_exact = np.ones(num_relations)
    for relation, rows in split_by(fact_model.place(edge_type)).items():
        if not labels.is_sought[rows].any():
            continue
        if head == WRONG:
            # An error only stands out as far as the relation's facts can be predicted.
            may_be_exact[relation] = share[rows[~labels.is_sought[rows]]].max(axis=1).mean()
        rows = rows[_is_surest(log_ratio[rows], labels.is_sought[rows], head)]
        is_sought, offset = take(labels, rows)
        logit = (offset - LOG_RATES[:, None]) * np.where(is_sought, 1, -1)
        log_likelihood[relation] = -np.logaddexp(0, -logit).sum(axis=1)
        if head == MISSING:
            ends = split_by(edge_type[rows[is_sought]], share[rows[is_sought], 0])
            log_likelihood[relation] /= len(ends)  # a hidden fact is sampled from each
            may_be_exact[relation] = min(max(map(np.mean, ends.values())) / _SINGLED_OUT, 1)
    # Half precision keeps a model of many relations small.
    log_likelihood = (log_likelihood - log_likelihood.max(axis=1, keepdims=True)).clip(
        np.finfo(np.float16).min
    )
    return Bounds(log_likelihood.astype(np.float16), may_be_exact, np.zeros(num_relations))


def _is_surest(log_ratio: np.ndarray, is_sought: np.ndarray, head: int) -> np.ndarray:
    """Whether each of a relation's rows is in its surest pattern."""
    sought = -np.sort(-log_ratio[is_sought])
    # Or a hair's difference could leave every other row outside the pattern.
    margin = 2 * TOLERANCE
    top = np.inf
    if head == WRONG:
        # Errors plainer than any fact of the graph may be of a kind that it lacks, so they bound nothing.
        top = max(log_ratio[~is_sought].max() + margin, np.median(sought))
        sought = sought[sought <= top]
    least = sought[: max(int(_SUREST_SHARE[head] * len(sought)), _LEAST_SUREST)][-1] - margin
    return (least <= log_ratio) & (log_ratio <= top)
