"""Fit a scorer on batches of candidates."""

from dataclasses import dataclass

import numpy as np
import torch

from pyg_dapath.nn.features import as_tensors
from pyg_dapath.nn.path_scorer import BinaryPathScorer, PathScorer
from pyg_dapath.training.scorer_updates import Batch, CompiledUpdates, Objective, TensorUpdates, log_totals
from pyg_dapath.training.sharing import Families

_LEAST_UPDATES = 30


@dataclass(frozen=True)
class ScorerSettings:
    """How each relation and direction's scorer is trained."""

    #: The paper's single layer over binary path features, trained on the labels alone.
    binary_scorer: bool = False
    #: The most facts learned from.
    training_facts: int = 12_000
    #: Wrong answers drawn for each fact from the entities that its paths reach.
    negatives: int = 120
    #: Passes over those facts.
    scorer_epochs: int = 9
    #: Adam's first learning rate, which falls to zero.
    scorer_learning_rate: float = 0.03
    #: The precision of the weights' Gaussian prior.
    scorer_l2: float = 25.0


def fit_scorer(
    scorer: PathScorer | BinaryPathScorer,
    batches: list[Batch],
    families: Families,
    pointwise: float,
    settings: ScorerSettings,
    rng: np.random.Generator,
) -> float:
    """Train, and return the mean loss of the last pass."""
    device, questions = scorer.bias.device, sum(len(batch.emphasis) for batch in batches)
    with torch.no_grad():
        scorer.bias.sub_(log_totals(scorer(batches[0].features), as_tensors(batches[0], device)).median())
    objective = Objective(float(not settings.binary_scorer), float(pointwise), settings.scorer_l2 / questions)
    update: CompiledUpdates | TensorUpdates
    if isinstance(scorer, PathScorer) and device.type == "cpu":
        update = CompiledUpdates(scorer, families, objective)
    else:
        update = TensorUpdates(scorer, as_tensors(families, device), objective)
        batches = [as_tensors(batch, device) for batch in batches]
    epochs = max(settings.scorer_epochs, _LEAST_UPDATES // len(batches))
    order = np.concatenate([rng.permutation(len(batches)) for _ in range(epochs)]).tolist()
    rate = settings.scorer_learning_rate
    losses = [update(batches[chosen], rate * (1 - done / len(order))) for done, chosen in enumerate(order)]
    update.finish()
    return float(sum(losses[-len(batches) :])) / len(batches)
