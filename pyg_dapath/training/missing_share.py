"""Learn how much of each relation the graph lacks, from how often its surest pattern fails.

This is positive-unlabelled learning (Elkan and Noto, 2008). Where the surest pattern has ``ratio`` facts for
each non-fact, the share of those non-facts that are true is ``odds * ratio``, which cannot pass 1 and is
often near it. Each relation's odds are averaged over what is left possible, and lean on the whole graph's.
"""

from typing import NamedTuple

import numpy as np

from pyg_dapath.training.reranking import Contrast

_GRID_STEP = 0.1
_LOG_ODDS, _LOG_PRECISION = (
    np.arange(-9.0, 1.5, _GRID_STEP),
    np.arange(-10.0, 0.0, _GRID_STEP) + _GRID_STEP / 2,
)
# Every log ratio that a precision and odds of those grids make.
_LOG_RATIO = (
    _LOG_PRECISION[0] - _LOG_ODDS[-1] + _GRID_STEP * np.arange(len(_LOG_ODDS) + len(_LOG_PRECISION) - 1)
)
# The whole graph's log odds are expected near the usual ones, and a relation's near the whole graph's.
# Far more missing than usual takes more evidence than far less: unpredictable relations look the same.
_GRAPH_SPREAD, _RELATION_SPREAD = (2.0, 1.2), 0.6
# The chance that a relation is complete whatever the others lack, and its log odds if so.
_COMPLETE, _COMPLETE_LOG_ODDS = 0.1, -7.0
# The chance that a relation's surest pattern is nearly always right, and how steeply that favours 1.
# Otherwise every order of magnitude is as likely, so that an unpredictable relation pulls the odds nowhere.
_RELIABLE, _STEEPNESS = 0.6, 12.0
# The surest pattern is one of these shares of the held-out facts, the best scored, and at least so many.
_SUREST_SHARES, _LEAST_SUREST = (0.03, 0.1, 0.3), 20
# Log ratios this close count as one pattern, or a hair's difference could leave every non-fact outside it.
_ALIKE = 0.5
# A fact is sampled from both of its ends, so each counts as half.
_COUNTS_AS = 0.5
_CAUTIOUS_QUANTILE = 0.15


class Surest(NamedTuple):
    log_likelihood: np.ndarray  # of each of _LOG_RATIO
    facts: float

    @classmethod
    def of(
        cls, log_ratio: np.ndarray, contrast: Contrast, shares: tuple[float, ...] = _SUREST_SHARES
    ) -> "Surest":
        """From the reranker's estimates for one relation's facts and non-facts."""
        ranked, options = -np.sort(-log_ratio[contrast.is_fact]), []
        for share in shares if len(ranked) else ():
            rows = log_ratio >= ranked[: max(int(share * len(ranked)), _LEAST_SUREST)][-1] - _ALIKE
            logit = (_LOG_RATIO[:, None] + contrast.offset[rows]) * np.where(contrast.is_fact[rows], 1, -1)
            options.append(
                cls(
                    -_COUNTS_AS * np.logaddexp(0, -logit).sum(axis=1),
                    _COUNTS_AS * contrast.is_fact[rows].sum(),
                )
            )
        # The pattern that is surest even on a cautious reading of its counts.
        cautious = [
            _quantile(
                _LOG_RATIO, _normalised(each.log_likelihood - _LOG_RATIO.clip(0) / 2), _CAUTIOUS_QUANTILE
            )
            for each in options
        ]
        return options[int(np.argmax(cautious))] if options else cls(np.zeros(len(_LOG_RATIO)), 0.0)


def learn_missing_odds(
    surest: list[Surest], least_odds: np.ndarray, usual_odds: float = 1 / 9
) -> tuple[np.ndarray, np.ndarray]:
    """Each relation's log odds that a true fact is missing, and its ``[relations, 2]`` ceilings.

    ``least_odds`` are known to be missing: the validation facts, over those of the graph.
    """
    precision = np.exp(_LOG_PRECISION)
    prior = _RELIABLE * _normalised(_STEEPNESS * _LOG_PRECISION) + (1 - _RELIABLE) / len(_LOG_PRECISION)
    place = np.arange(len(_LOG_PRECISION)) + np.arange(len(_LOG_ODDS))[::-1, None]
    is_possible = np.log(np.maximum(least_odds, 1e-9)).clip(max=_LOG_ODDS[-1])[:, None] <= _LOG_ODDS

    def joint(relation: int) -> np.ndarray:
        """``[odds, precisions]``, before any prior on the odds."""
        return (
            _normalised(surest[relation].log_likelihood)[place] * prior * is_possible[relation, :, None]
            + 1e-300
        )

    evidence = np.stack([joint(relation).sum(axis=1) for relation in range(len(surest))])
    given_graph = (1 - _COMPLETE) * _bell(_LOG_ODDS[:, None], _RELATION_SPREAD) + _COMPLETE * _bell(
        _COMPLETE_LOG_ODDS, 1.0
    )
    support = np.log(evidence @ given_graph.T)
    others = (
        np.log(_bell(np.log(usual_odds), np.where(np.log(usual_odds) > _LOG_ODDS, *_GRAPH_SPREAD)))
        + support.sum(axis=0)
        - support
    )
    log_odds, ceiling = np.empty(len(surest)), np.empty((len(surest), 2))
    for relation, (_, facts) in enumerate(surest):
        posterior = joint(relation) * (_normalised(others[relation]) @ given_graph)[:, None]
        posterior /= posterior.sum()
        log_odds[relation] = np.log(posterior.sum(axis=1) @ np.exp(_LOG_ODDS))
        # Laplace's rule: a pattern that held n times in a row is not surer than this.
        ceiling[relation, 1] = (facts + 1) / (facts + 2)
        ceiling[relation, 0] = min(posterior.sum(axis=0) @ precision, ceiling[relation, 1])
    return log_odds, ceiling


def _normalised(logs: np.ndarray) -> np.ndarray:
    return np.exp(logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True))


def _bell(centre: np.ndarray | float, spread: np.ndarray | float) -> np.ndarray:
    return _normalised(-(((_LOG_ODDS - centre) / spread) ** 2) / 2)


def _quantile(values: np.ndarray, chances: np.ndarray, share: float) -> float:
    return float(values[np.searchsorted(np.cumsum(chances), share)])
