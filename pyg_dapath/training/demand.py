"""How many answers a question is missing, which turns a candidate's share into its probability."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from pyg_dapath.graph import Index
from pyg_dapath.parallel import kernel
from pyg_dapath.paths.board import Leaders

# Questions are grouped by their number of known answers: 0, 1, 2-3, 4-7 and so on.
_BUCKETS = 8
_SIGNALS = 9
_HIDDEN = 8
_FIT_STEPS = 200
_PRIOR_PRECISION = 1.0


class Hazard(NamedTuple):
    """Good-Turing counts for one step.

    Take the entities that have some other step and ``k`` answers. Hiding one fact at a time, count how often
    an entity with ``k + 1`` answers comes to look like them. That count over their number is how many answers
    each is missing, up to the odds that any one fact is missing.
    """

    table: np.ndarray  # [steps + 1, buckets]; the last row is for any entity at all
    mean_answers: float  # of the heads that have one

    @classmethod
    def counted(cls, stored: Index, step: int, heads: np.ndarray) -> "Hazard":
        """``heads`` has the head of each true fact of the step."""
        answers = np.bincount(heads, minlength=stored.num_entities)
        hidden, whole = _tally(stored, answers, _bucket(np.maximum(answers - 1, 0)), _bucket(answers))
        overall = (hidden[-1] + 0.01) / (whole[-1] + 1)
        table = (hidden + overall) / (whole + 1)
        table[step] = 0.0  # marks the step itself, which the bucket already accounts for
        return cls(table.astype(np.float32), len(heads) / np.count_nonzero(answers))

    def of(self, stored: Index, heads: np.ndarray, known: np.ndarray) -> np.ndarray:
        """``[n, 3]``: the mean, least and greatest hazard over each head's steps."""
        return _look_up(stored, self.table, heads.astype(np.int64), _bucket(known))


def _bucket(known: np.ndarray) -> np.ndarray:
    return np.minimum(np.frexp(known)[1], _BUCKETS - 1).astype(np.int64)


@kernel
def _tally(stored: Index, answers: np.ndarray, if_hidden: np.ndarray, as_is: np.ndarray) -> np.ndarray:
    """``[2, steps + 1, buckets]``: the facts whose hiding puts their head in a cell, and its entities."""
    steps = len(stored.inverse)
    cells = np.zeros((2, steps + 1, _BUCKETS))
    for entity in range(len(answers)):
        last = stored.group_ptr[entity + 1]
        for group in range(stored.group_ptr[entity], last + 1):
            row = stored.group_step[group] if group < last else steps
            cells[0, row, if_hidden[entity]] += answers[entity]
            cells[1, row, as_is[entity]] += 1
    return cells


@kernel
def _look_up(stored: Index, table: np.ndarray, heads: np.ndarray, bucket: np.ndarray) -> np.ndarray:
    found, log_table = np.empty((len(heads), 3)), np.log(table)
    for i in range(len(heads)):
        total, count, least, most = 0.0, 0, np.inf, 0.0
        for group in range(stored.group_ptr[heads[i]], stored.group_ptr[heads[i] + 1]):
            hazard = table[stored.group_step[group], bucket[i]]
            if hazard > 0:
                total, count, least, most = (
                    total + log_table[stored.group_step[group], bucket[i]],
                    count + 1,
                    min(least, hazard),
                    max(most, hazard),
                )
        if count == 0:
            least = most = table[-1, bucket[i]]
        found[i, 0], found[i, 1], found[i, 2] = np.exp(total / count) if count else most, least, most
    return found


def signals(hazard: np.ndarray, known: np.ndarray, leaders: Leaders, scale: float) -> np.ndarray:
    """``[n, signals]``: what a question's counts and best candidates say about its missing answers."""
    typical, least, most = np.log(hazard).T
    total = np.clip(leaders.log_total, -30, 30)
    top = np.maximum(leaders.score[:, 0], total - 15)
    evidence = [np.clip(top / scale, -15, 8), np.clip(total / scale, -10, 10), np.minimum(top - total, 0)]
    counts = [
        typical,
        least - typical,
        most - typical,
        np.log1p(known),
        3.0 * (known == 0),
        np.full(len(known), 3.0),
    ]
    return (np.stack(evidence + counts, axis=1) / 3).astype(np.float32)


class Demand(nn.Module):
    """Corrects the log of the hazard, by learning to tell questions that lost an answer from others."""

    def __init__(self, num_steps: int) -> None:
        super().__init__()
        self.linear = nn.Parameter(torch.zeros(_SIGNALS))
        self.hidden = nn.Parameter(torch.zeros(_SIGNALS, _HIDDEN))
        self.readout = nn.Parameter(torch.zeros(_HIDDEN))
        self.own_linear = nn.Parameter(torch.zeros(num_steps, _SIGNALS))

    def forward(self, step: Tensor | int, signal: Tensor) -> Tensor:
        linear = (signal * (self.linear + self.own_linear[step])).sum(dim=1)
        return linear + torch.tanh(signal @ self.hidden) @ self.readout

    def fit(
        self, step: np.ndarray, signal: np.ndarray, lost: np.ndarray, offset: np.ndarray, seed: int
    ) -> None:
        """Noise-contrastive estimation, where the questions that lost nothing were drawn by their hazard."""
        with torch.no_grad():
            self.hidden.normal_(0.0, 0.5, generator=torch.Generator().manual_seed(seed))
        inputs, labels, offsets = (torch.from_numpy(x.astype(np.float32)) for x in (signal, lost, offset))
        optimizer = torch.optim.Adam(
            self.parameters(), lr=0.05, weight_decay=_PRIOR_PRECISION / len(lost), fused=True
        )
        for _ in range(_FIT_STEPS):
            optimizer.zero_grad()
            binary_cross_entropy_with_logits(
                self(torch.from_numpy(step), inputs) + offsets, labels
            ).backward()
            optimizer.step()

    def missing_answers(
        self, step: int, rates: np.ndarray, signal: np.ndarray, missing_share: float
    ) -> np.ndarray:
        """The expected number of each question's answers that the graph lacks."""
        with torch.no_grad():
            correction = self(step, torch.from_numpy(signal)).double().exp().numpy()
        return missing_share / (1 - missing_share) * rates[:, 0] * correction


def probability(share: np.ndarray, missing_answers: np.ndarray, mean_answers: float) -> np.ndarray:
    """The chance that the question lacks an answer, and that this candidate is among those that it lacks."""
    # A smooth minimum of the expected number and 1, which keeps the order of large numbers.
    lacks_one = (1 + np.maximum(missing_answers, 1e-12) ** -4) ** -0.25
    # However sure it is that something is missing, a one-answer question lacks only one answer.
    lacking = np.clip(missing_answers, 1, mean_answers)
    return lacks_one * -np.expm1(lacking * np.log1p(-np.minimum(share, 1 - 1e-12)))
