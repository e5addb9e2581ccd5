"""Make shares as sure as they are right, and learn how many answers a question lacks."""

from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from pyg_dapath.arrays import join, take
from pyg_dapath.inference.missingness import MissingnessModel, Summary
from pyg_dapath.inference.model import Model
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.kernels.queries import open_queries
from pyg_dapath.parallel import Spread
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.context import FitContext
from pyg_dapath.training.split import DataSplit, RelationData

# How many of a question's best candidates are kept, and how many of those a scale is judged by.
_KEPT, _JUDGED = 32, 3
_SCALES = np.exp(np.linspace(np.log(0.3), np.log(2.0), 61))
# How far an edge type's log scale is expected to be from that of all types, and that from zero.
_OWN_SPREAD, _OVERALL_SPREAD = 0.15, 0.3
_LEAST_CHANCE = 1e-4
_DRAWN_PER_LOST = 2
_UPDATES, _LEARNING_RATE, _FIRST_SPREAD = 200, 0.05, 0.5


class _Trial(NamedTuple):
    """Questions that lost a held-out answer, then others drawn by their missingness prior."""

    summary: Summary
    answer: np.ndarray  # [lost]
    offset: float  # the log of the lost ones' density over the drawn ones', if the prior were right


def calibrate(model: Model, context: FitContext, whole: PathGraph, split: DataSplit, spread: Spread) -> None:
    """Set the model's scales and its missingness model. ``whole`` has the held-out facts back."""
    checked = [data for data in split.relations if len(data.held_out)]
    if not checked:
        return
    predictors = [
        Predictor(model, graph, context.types, context.settings) for graph in (context.graph, whole)
    ]
    trials = list(spread(_ask, (predictors, context.seed), checked))
    scales, overall = choose_scales(
        [(take(each.summary, slice(len(each.answer))), each.answer) for each in trials]
    )
    for relation in model.relation_models.values():
        relation.rules.scale = overall
    rows = []
    for data, (summary, answer, offset), scale in zip(checked, trials, scales, strict=True):
        model.relation_models[data.edge_type].rules.scale, count = scale, len(summary.known)
        signals, lost = rescaled(summary, scale).signals(scale), np.arange(count) < len(answer)
        rows.append(
            (
                np.full(count, data.edge_type, np.int64),
                signals,
                np.float32(lost),
                np.full(count, offset, "f4"),
            )
        )
    _train(
        model.missingness,
        *(torch.from_numpy(np.concatenate(x)) for x in zip(*rows, strict=True)),
        seed=context.seed,
    )


def _ask(shared: tuple[list[Predictor], int], data: RelationData) -> _Trial:
    training, whole = (predictor.of(data.edge_type) for predictor in shared[0])
    heads, answers = data.held_out[np.argsort(data.held_out[:, 0], kind="stable")].T
    chance, rng = whole.expected_missing(), np.random.default_rng([shared[1], data.edge_type])
    drawn = np.sort(rng.choice(len(chance), _DRAWN_PER_LOST * len(heads), p=chance / chance.sum()))
    looks = (
        predictor.look(open_queries(data.edge_type, asked), width=_KEPT)
        for predictor, asked in ((training, heads), (whole, drawn))
    )
    offset = np.log(chance.sum() / (len(data.true) + len(heads)) / _DRAWN_PER_LOST)
    return _Trial(join(look.summary for look in looks), answers, offset)


def rescaled(summary: Summary, scale: float) -> Summary:
    """The summary if all scores were scaled, taking the other candidates to score as the last kept one."""
    score, log_total = summary.score.astype(np.float64), summary.log_total
    last = np.maximum(score[:, -1], log_total - 50)
    others = np.maximum(1 - np.exp(score - log_total[:, None]).sum(axis=1), 1e-30)
    rest = np.log(others) + log_total + (scale - 1) * last
    log_total = np.logaddexp(np.logaddexp.reduce(scale * score, axis=1), rest)
    return summary._replace(score=scale * score, log_total=log_total)


def _log_loss(summary: Summary, answer: np.ndarray, scale: float) -> float:
    """The loss of saying which of the first places holds the answer, if any."""
    entity, score, log_total, *_ = rescaled(summary, scale)
    share, is_answer = np.exp(score - log_total[:, None])[:, :_JUDGED], entity[:, :_JUDGED] == answer[:, None]
    chance = np.where(is_answer.any(axis=1), (share * is_answer).sum(axis=1), 1 - share.sum(axis=1))
    return float(-np.log(np.maximum(chance, _LEAST_CHANCE)).sum())


def choose_scales(trials: list[tuple[Summary, np.ndarray]]) -> tuple[list[float], float]:
    """A scale for each edge type's questions and answers, and the overall one that each leans on."""
    losses = np.array([[_log_loss(*trial, scale) for scale in _SCALES] for trial in trials])
    log_scale = np.log(_SCALES)
    overall = np.argmin(losses.sum(axis=0) + (log_scale / _OVERALL_SPREAD) ** 2 / 2)
    own = np.argmin(losses + ((log_scale - log_scale[overall]) / _OWN_SPREAD) ** 2 / 2, axis=1)
    return _SCALES[own].tolist(), float(_SCALES[overall])


def _train(missingness: MissingnessModel, *columns: torch.Tensor, seed: int) -> None:
    """Noise-contrastive estimation: tell the questions that lost an answer from the drawn ones."""
    edge_type, signals, lost, offset = columns
    torch.nn.init.normal_(missingness.hidden, 0.0, _FIRST_SPREAD, torch.Generator().manual_seed(seed))
    optimizer = torch.optim.Adam(
        missingness.parameters(), _LEARNING_RATE, weight_decay=1 / len(lost), fused=True
    )
    for _ in range(_UPDATES):
        optimizer.zero_grad()
        binary_cross_entropy_with_logits(missingness(edge_type, signals) + offset, lost).backward()
        optimizer.step()
