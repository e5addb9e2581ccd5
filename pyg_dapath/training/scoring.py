"""Fit a scorer on batches of candidates."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from pyg_dapath.nn.path_scorer import BinaryPathScorer, Features, PathScorer

_LEAST_UPDATES = 30


@dataclass(frozen=True)
class ScorerSettings:
    """How each relation and direction's scorer is trained."""

    #: The paper's single layer over binary path features, trained on the labels alone.
    binary_scorer: bool = False
    #: The most facts learned from.
    training_facts: int = 12_000
    #: Wrong answers drawn for each fact from the entities that its paths reach.
    negatives: int = 40
    #: Passes over those facts.
    scorer_epochs: int = 9
    #: Adam's first learning rate, which falls to zero.
    scorer_learning_rate: float = 0.03
    #: The precision of the weights' Gaussian prior.
    scorer_l2: float = 10.0


class Batch(NamedTuple):
    features: Features
    query_of: Tensor  # [rows]
    weight: Tensor  # [rows] how many candidates the row stands for
    is_answer: Tensor  # [rows] 1 or 0
    has_answer: Tensor  # [questions] 1 or 0

    @property
    def questions(self) -> int:
        return len(self.has_answer)


def log_totals(scores: Tensor, batch: Batch) -> Tensor:
    """``[questions]``: an estimate of the log-sum-exp of the scores of all candidates."""
    peak = scores.new_zeros(batch.questions)
    peak.scatter_reduce_(0, batch.query_of, scores.detach(), "amax", include_self=False)
    shifted = batch.weight * (scores - peak[batch.query_of]).exp()
    return peak + scores.new_full(peak.shape, 1e-30).index_add(0, batch.query_of, shifted).log()


def batch_loss(scores: Tensor, batch: Batch, listwise: float, pointwise: float) -> Tensor:
    """Softmax loss within each question, and logistic loss on each label."""
    ranking = log_totals(scores, batch) * batch.has_answer
    loss = listwise * (ranking.sum() - scores @ batch.is_answer)
    if pointwise:
        loss += pointwise * binary_cross_entropy_with_logits(
            scores, batch.is_answer, batch.weight, reduction="sum"
        )
    return loss / batch.questions


def fit_scorer(
    scorer: PathScorer | BinaryPathScorer,
    batches: list[Batch],
    pointwise: float,
    settings: ScorerSettings,
    rng: np.random.Generator,
) -> float:
    """Train, and return the mean loss of the last pass."""
    with torch.no_grad():
        scorer.bias.sub_(log_totals(scorer(batches[0].features), batches[0]).median())
    decay = settings.scorer_l2 / sum(batch.questions for batch in batches)
    tables = [weight for weight in scorer.parameters() if weight.dim() == 3 or settings.binary_scorer]
    others = [weight for weight in scorer.parameters() if weight.dim() < 3 and not settings.binary_scorer]
    groups: list[dict[str, Any]] = [{"params": tables, "weight_decay": decay}, {"params": others}]
    optimizer = torch.optim.Adam(
        groups,
        betas=(0.9, 0.99),
        eps=1e-3,
        fused=True,
    )
    epochs = max(settings.scorer_epochs, _LEAST_UPDATES // len(batches))
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(epochs)])
    losses = []
    for done, chosen in enumerate(order):
        for group in optimizer.param_groups:
            group["lr"] = settings.scorer_learning_rate * (1 - done / len(order))
        batch = batches[chosen]
        loss = batch_loss(scorer(batch.features), batch, float(not settings.binary_scorer), pointwise)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return float(torch.stack(losses[-len(batches) :]).mean())
