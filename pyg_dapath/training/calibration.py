"""Make shares as sure as they are right: a scale, or inverse temperature, for each edge type's logits."""

from dataclasses import replace

import numpy as np

from pyg_dapath.inference.model import RelationModel
from pyg_dapath.inference.shortlist import Summary
from pyg_dapath.parallel import Spread
from pyg_dapath.shrinkage import bell, pooled, softmax
from pyg_dapath.training.held_out import HeldOut, Task

# How many of a question's best candidates are kept, to tell its total at another scale.
_KEPT = 32
_LOG_SCALES = np.linspace(np.log(0.3), np.log(2.0), 39)
# How far an edge type's log scale is expected to be from that of all types. That is twice as far from zero.
_SPREAD = 0.15


def fit_scales(held: HeldOut, tasks: list[Task], spread: Spread) -> dict[int, float]:
    """For every edge type. One with no held-out fact takes the scale of the others."""
    log_likelihood = {edge_type: np.zeros(len(_LOG_SCALES)) for edge_type in held.whole.model.relation_models}
    for task, own in zip(tasks, spread(_ask, held, tasks), strict=True):
        log_likelihood[task.data.edge_type] += own
    scales = choose_scales(np.array(list(log_likelihood.values())))
    return dict(zip(log_likelihood, scales.tolist(), strict=True))


def scaled(models: dict[int, RelationModel], scales: dict[int, float]) -> dict[int, RelationModel]:
    return {
        edge_type: replace(model, rules=replace(model.rules, scale=scales[edge_type]))
        for edge_type, model in models.items()
    }


def choose_scales(log_likelihood: np.ndarray) -> np.ndarray:
    given_overall = bell(_LOG_SCALES, _LOG_SCALES, _SPREAD)
    overall = bell(_LOG_SCALES, 0.0, 2 * _SPREAD)
    posterior = pooled(softmax(log_likelihood), given_overall, np.log(overall))
    return np.exp(posterior @ _LOG_SCALES)


def _ask(held: HeldOut, task: Task) -> np.ndarray:
    predictor, queries, answers = held.in_turn(task)
    return scale_likelihood(predictor.of(task.data.edge_type).look(queries, width=_KEPT).summary, answers)


def scale_likelihood(summary: Summary, answer: np.ndarray) -> np.ndarray:
    """At each scale, the log-likelihood of which questions have their answer first.

    The candidates past the summary are taken to score as its last one.
    """
    log_share = summary.score - summary.log_total[:, None]
    last = log_share[:, -1].clip(-50)
    others = np.maximum(1 - np.exp(log_share).sum(axis=1), 1e-30)
    scale = np.exp(_LOG_SCALES)[:, None]
    weight = np.exp(scale[:, :, None] * log_share)
    total = weight.sum(axis=2) + others * np.exp((scale - 1) * last)
    share = weight[:, :, 0] / total
    return np.log(np.where(summary.entity[:, 0] == answer, share, 1 - share).clip(1e-4)).sum(axis=1)
