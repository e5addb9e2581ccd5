"""How many answers a question is missing, which turns a candidate's share into its probability."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from pyg_dapath.arrays import runs_of
from pyg_dapath.rules.path_graph import PathGraph

#: Questions are grouped by their number of known answers: 0, 1, 2-3, 4-7 and so on.
BUCKETS = 8
_SIGNALS, _HIDDEN = 9, 8
# Signals are divided by this, to be of about unit size.
_SIGNAL_SCALE = 3.0
# The facts that a cell is taken to have before any is counted.
_PRIOR_FACTS = 0.01
# This share of missing facts is taken to be missing with all the other answers of their head.
_ALL_AT_ONCE = 0.05
# Beyond these, an edge type is so rare among the heads that it is taken as never seen with one.
_MOST_EDGE_TYPES = 512


def bucket_of(known: np.ndarray) -> np.ndarray:
    return np.minimum(np.frexp(known)[1], BUCKETS - 1).astype(np.int64)


class MissingnessPrior(NamedTuple):
    """Good-Turing counts for one edge type.

    Take the entities that have some other edge type and ``k`` answers. Hiding one fact at a time, count how
    often an entity with ``k + 1`` answers comes to look like them. That count over their number is how many
    answers each is missing, up to the odds that any one fact is missing.
    """

    edge_types: np.ndarray  # those seen at a head
    rates: np.ndarray  # [edge types + 1, buckets]; the last row is for any entity at all
    mean_answers: float  # of the heads that have one

    @classmethod
    def counted(cls, graph: PathGraph, edge_type: int, heads: np.ndarray) -> "MissingnessPrior":
        """``heads`` has the head of each true fact."""
        distinct, answers = np.unique(heads, return_counts=True)
        groups, owner = runs_of(graph.original.group_ptr, distinct)
        types, row = np.unique(graph.original.group_type[groups], return_inverse=True)
        row, count = np.r_[row, np.full(len(answers), len(types))], np.r_[answers[owner], answers]
        hidden, whole = (
            np.bincount(row * BUCKETS + bucket_of(known), weight, (len(types) + 1) * BUCKETS).reshape(
                -1, BUCKETS
            )
            for known, weight in ((count - 1, count), (count, None))
        )
        hidden[:, 0] += _ALL_AT_ONCE * hidden[:, 1:].sum(axis=1)
        whole[:, 0] = np.append(graph.sources[types], graph.original.num_entities) - whole.sum(axis=1)
        rates = (hidden + (hidden[-1] + _PRIOR_FACTS) / (whole[-1] + 1)) / (whole + 1)
        # The bucket accounts for the type itself, and an equivalent goes missing with it.
        rates[:-1][graph.merged_type[types] == graph.merged_type[edge_type]] = np.nan
        kept = np.sort(np.argsort(-hidden[:-1].sum(axis=1), kind="stable")[:_MOST_EDGE_TYPES])
        return cls(types[kept], rates[np.append(kept, -1)].astype(np.float32), len(heads) / len(distinct))

    def log_table(self, graph: PathGraph, edge_type: int) -> np.ndarray:
        """``[all edge types + 1, buckets]`` logs of the rates."""
        table = np.tile(self.rates[-1], (len(graph.sources) + 1, 1))
        table[:-1, 0] /= graph.sources + 1
        table[self.edge_types] = self.rates[:-1]
        table[edge_type] = np.nan
        return np.log(table)


class Summary(NamedTuple):
    """What is known of each question as a whole."""

    entity: np.ndarray  # [n, width] its best candidates, padded with -1
    score: np.ndarray  # [n, width] their logits, padded with -inf
    log_total: np.ndarray  # [n] the log-sum-exp of all its candidates' logits
    known: np.ndarray  # [n] how many answers the graph holds
    log_rates: np.ndarray  # [n, 3] the mean, least and greatest missingness prior of its head

    def signals(self, scale: float) -> np.ndarray:
        """``[n, signals]``, clipped to the range that is seen in training."""
        typical, least, most = self.log_rates.T
        total = np.clip(self.log_total, -30, 30)
        top = np.maximum(self.score[:, 0], total - 15)
        scores = [np.clip(top / scale, -15, 8), np.clip(total / scale, -10, 10), np.minimum(top - total, 0)]
        sizes = np.stack([*scores, typical, least - typical, most - typical, np.log1p(self.known)], axis=1)
        return np.column_stack([sizes / _SIGNAL_SCALE, self.known == 0, np.ones(len(top))]).astype(np.float32)


class MissingnessModel(nn.Module):
    """Corrects the log of the prior, by learning to tell questions that lost an answer from others."""

    def __init__(self, num_edge_types: int) -> None:
        super().__init__()
        shapes = (_SIGNALS,), (_SIGNALS, _HIDDEN), (_HIDDEN,), (num_edge_types, _SIGNALS)
        self.linear, self.hidden, self.readout, self.own_linear = (
            nn.Parameter(torch.zeros(shape, dtype=torch.float32)) for shape in shapes
        )

    def forward(self, edge_type: Tensor | int, signals: Tensor) -> Tensor:
        linear = (signals * (self.linear + self.own_linear[edge_type])).sum(dim=1)
        return linear + torch.tanh(signals @ self.hidden) @ self.readout

    @torch.no_grad()
    def log_missing(self, edge_type: int, summary: Summary, scale: float) -> np.ndarray:
        """The log of the number of answers that each question lacks, were half of all facts missing."""
        return summary.log_rates[:, 0] + self(edge_type, torch.from_numpy(summary.signals(scale))).numpy()


def one_sided_probability(share: np.ndarray, missing_answers: np.ndarray, mean_answers: float) -> np.ndarray:
    """The chance that the question lacks an answer, and that this candidate is among those that it lacks."""
    # A smooth minimum of the expected number and 1, which keeps the order of large numbers.
    lacks_one = (1 + np.maximum(missing_answers, 1e-12) ** -4) ** -0.25
    # However sure it is that something is missing, a one-answer question lacks only one answer.
    lacking = np.clip(missing_answers, 1, mean_answers)
    return lacks_one * -np.expm1(lacking * np.log1p(-np.minimum(share, 1 - 1e-12)))
