"""Choose the scale of each step's scores, so that their softmax is as sure as it is right."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.paths.board import Leaders

#: How many of a held-out question's best candidates are kept.
LEADERS = 32

_SCALES = np.exp(np.linspace(np.log(0.3), np.log(2.0), 61))
# How far a step's log scale is expected to be from that of all steps, and that from zero.
_STEP_SPREAD, _OVERALL_SPREAD = 0.15, 0.3
_JUDGED_PLACES = 3


class Trial(NamedTuple):
    """How a step's held-out questions were answered."""

    leaders: Leaders
    answer: np.ndarray


def rescaled(leaders: Leaders, scale: float) -> Leaders:
    """The leaders if all scores were scaled, taking the other candidates to score as the last leader does."""
    score = leaders.score.astype(np.float64)
    last = np.maximum(score[:, -1], leaders.log_total - 50)
    others = np.maximum(1 - np.exp(score - leaders.log_total[:, None]).sum(axis=1), 1e-30)
    rest = np.log(others) + leaders.log_total + (scale - 1) * last
    return Leaders(
        leaders.entity, scale * score, np.logaddexp(np.logaddexp.reduce(scale * score, axis=1), rest)
    )


def _log_loss(trial: Trial, scale: float) -> float:
    """The loss of saying which of the first places holds the answer, if any."""
    entity, score, log_total = rescaled(trial.leaders, scale)
    share = np.exp(score - log_total[:, None])[:, :_JUDGED_PLACES]
    is_answer = entity[:, :_JUDGED_PLACES] == trial.answer[:, None]
    chance = np.where(is_answer.any(axis=1), (share * is_answer).sum(axis=1), 1 - share.sum(axis=1))
    return float(-np.log(np.maximum(chance, 1e-4)).sum())


def choose_scales(trials: list[Trial]) -> list[float]:
    """A scale for each step, which leans on the other steps' where it has few held-out facts."""
    losses = np.array([[_log_loss(trial, scale) for scale in _SCALES] for trial in trials])
    log_scale = np.log(_SCALES)
    overall = log_scale[np.argmin(losses.sum(axis=0) + (log_scale / _OVERALL_SPREAD) ** 2 / 2)]
    return _SCALES[np.argmin(losses + ((log_scale - overall) / _STEP_SPREAD) ** 2 / 2, axis=1)].tolist()
