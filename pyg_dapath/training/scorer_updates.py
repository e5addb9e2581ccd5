"""One update of a scorer: in PyTorch for any device, and compiled for the CPU.

A step's scorer is so small that PyTorch's overhead is most of an update, and holds the GIL.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, embedding_bag

from pyg_dapath.nn.features import PATH_CHANNELS, Features
from pyg_dapath.nn.path_scorer import BinaryPathScorer, PathScorer
from pyg_dapath.nn.scorer_kernels import Tables, backward, pool_paths, read
from pyg_dapath.nn.vectors import WIDTH, load, root_plus, store
from pyg_dapath.parallel import kernel, subroutine
from pyg_dapath.training.sharing import Families

_BETAS, _EPSILON = (0.9, 0.99), 1e-3


class Batch(NamedTuple):
    """Arrays, or tensors once moved to a device. A question's rows are side by side."""

    features: Features
    query_of: Any  # [rows]
    weight: Any  # [rows] how many candidates the row stands for
    is_answer: Any  # [rows] 1 or 0
    emphasis: Any  # [questions] how much each one's ranking counts; 0 without an answer


class Objective(NamedTuple):
    """Softmax loss within each question, logistic loss on each label, and L2 on the tables."""

    listwise: float
    pointwise: float
    decay: float


def log_totals(scores: Tensor, batch: Batch) -> Tensor:
    """``[questions]``: an estimate of the log-sum-exp of the scores of all candidates."""
    peak = scores.new_zeros(len(batch.emphasis))
    peak.scatter_reduce_(0, batch.query_of, scores.detach(), "amax", include_self=False)
    shifted = batch.weight * (scores - peak[batch.query_of]).exp()
    return peak + scores.new_full(peak.shape, 1e-30).index_add(0, batch.query_of, shifted).log()


class TensorUpdates:
    """Takes batches of tensors."""

    def __init__(
        self, scorer: PathScorer | BinaryPathScorer, families: Families, objective: Objective
    ) -> None:
        self.scorer, self.objective, self.families = scorer, objective, families
        tables, others = list(scorer.parameters()), []
        if isinstance(scorer, PathScorer):
            self.shared = nn.Parameter(scorer.bias.new_zeros(families.size, PATH_CHANNELS * WIDTH))
            tables, others = [self.shared, *tables[:2]], tables[2:]
        groups: list[dict[str, Any]] = [
            {"params": tables, "weight_decay": objective.decay},
            {"params": others},
        ]
        self.optimizer = torch.optim.Adam(groups, betas=_BETAS, eps=_EPSILON, fused=True)

    def __call__(self, batch: Batch, learning_rate: float) -> Tensor:
        scorer, (listwise, pointwise, _) = self.scorer, self.objective
        if isinstance(scorer, PathScorer):
            scores = scorer.read(scorer.pool_paths(batch.features.paths, self._path_weight()), batch.features)
        else:
            scores = scorer(batch.features)
        answers = scores @ (batch.is_answer * batch.emphasis[batch.query_of])
        labels = binary_cross_entropy_with_logits(scores, batch.is_answer, batch.weight, reduction="sum")
        loss = (listwise * (log_totals(scores, batch) @ batch.emphasis - answers) + pointwise * labels) / len(
            batch.emphasis
        )
        for group in self.optimizer.param_groups:
            group["lr"] = learning_rate
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.detach()

    @torch.no_grad()
    def finish(self) -> None:
        """Fold the families into plain vectors."""
        if isinstance(self.scorer, PathScorer):
            self.scorer.path_weight.copy_(self._path_weight())

    def _path_weight(self) -> Tensor:
        _, own, ptr, family, scale = self.families
        shared = embedding_bag(family, self.shared, ptr[:-1], mode="sum", per_sample_weights=scale)
        return torch.addcmul(
            shared.view_as(self.scorer.path_weight), own[:, None, None], self.scorer.path_weight
        )


class CompiledUpdates:
    """Takes batches of arrays, and makes the same updates as :class:`TensorUpdates`."""

    def __init__(self, scorer: PathScorer, families: Families, objective: Objective) -> None:
        self.tables, self.families, self.objective, self.done = scorer.tables(), families, objective, 0
        path, profile, vote, readout, bias = self.tables
        shared = np.zeros((families.size * PATH_CHANNELS, WIDTH), np.float32)
        parts = shared, path, profile, vote, readout, np.pad(bias, ((0, 0), (0, WIDTH - 1)))
        self.starts = np.cumsum([0, *map(len, parts)])
        # The weights, their gradients and Adam's moments; then the paths' vectors and their gradients.
        self.state = np.zeros((4, self.starts[-1], WIDTH), np.float32)
        self.state[0] = np.concatenate(parts)
        self.paths = np.zeros((2, *path.shape), np.float32)

    def __call__(self, batch: Batch, learning_rate: float) -> float:
        self.done += 1
        fixed = self.state, self.starts, self.paths, self.families, self.objective
        return _update(batch, *fixed, learning_rate, self.done)

    def finish(self) -> None:
        """Fold the families into plain vectors, and write all the weights to the scorer."""
        _add_families(self.state[0], self.starts[1], self.families, self.tables.path)
        for table, start in zip(self.tables[1:], self.starts[2:], strict=False):
            table[:] = self.state[0, start : start + len(table), : table.shape[1]]


@kernel
def _add_families(weights: np.ndarray, first_own: int, families: Families, into: np.ndarray) -> None:
    _, own, ptr, family, scale = families
    for path in range(len(own)):
        for channel in range(PATH_CHANNELS):
            total = load(weights, first_own + PATH_CHANNELS * path + channel) * own[path]
            for member in range(ptr[path], ptr[path + 1]):
                total = total + load(weights, PATH_CHANNELS * family[member] + channel) * scale[member]
            store(into, PATH_CHANNELS * path + channel, total)


@subroutine
def _share_out(pulls: np.ndarray, families: Families, first_own: int, gradients: np.ndarray) -> None:
    """The backward pass of :func:`_add_families`. It clears ``pulls``."""
    _, own, ptr, family, scale = families
    for path in range(len(own)):
        for channel in range(PATH_CHANNELS):
            row = PATH_CHANNELS * path + channel
            pull = load(pulls, row)
            store(pulls, row, pull * 0)
            store(gradients, first_own + row, pull * own[path])
            for member in range(ptr[path], ptr[path + 1]):
                shared = PATH_CHANNELS * family[member] + channel
                store(gradients, shared, load(gradients, shared) + pull * scale[member])


@subroutine
def _loss(scores: np.ndarray, batch: Batch, objective: Objective, pull: np.ndarray) -> float:
    """Also writes its gradient in the scores to ``pull``."""
    _, query_of, weight, is_answer, emphasis = batch
    peak, total = np.full(len(emphasis), -np.inf, np.float32), np.full(len(emphasis), 1e-30)
    for row in range(len(scores)):
        peak[query_of[row]] = max(peak[query_of[row]], scores[row])
    for row in range(len(scores)):
        pull[row] = weight[row] * np.exp(scores[row] - peak[query_of[row]])
        total[query_of[row]] += pull[row]
    loss = 0.0
    for row in range(len(scores)):
        query, score = query_of[row], np.float64(scores[row])
        listwise, pointwise = objective.listwise * emphasis[query], objective.pointwise * weight[row]
        slope = listwise * (pull[row] / total[query] - is_answer[row])
        if is_answer[row]:
            loss += listwise * (peak[query] + np.log(total[query]) - score)
        if pointwise:
            slope += pointwise * (1 / (1 + np.exp(-score)) - is_answer[row])
            loss += pointwise * (np.logaddexp(0.0, score) - is_answer[row] * score)
        pull[row] = slope / len(emphasis)
    return loss / len(emphasis)


@subroutine
def _tables(path: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> Tables:
    profile, vote, readout, bias = starts[2], starts[3], starts[4], starts[5]
    return Tables(path, rows[profile:vote], rows[vote:readout], rows[readout:bias], rows[bias:])


@kernel
def _update(
    batch: Batch,
    state: np.ndarray,
    starts: np.ndarray,
    paths: np.ndarray,
    families: Families,
    objective: Objective,
    learning_rate: float,
    done: int,
) -> float:
    weights, gradients, means, squares = state[0], state[1], state[2], state[3]
    _add_families(weights, starts[1], families, paths[0])
    tables, pooled = _tables(paths[0], weights, starts), pool_paths(batch.features.paths, paths[0])
    scores = read(pooled, batch.features, tables)
    pull = np.empty_like(scores)
    loss = _loss(scores, batch, objective, pull)
    backward(pooled, pull, batch.features, tables, _tables(paths[1], gradients, starts))
    _share_out(paths[1], families, starts[1], gradients)

    # Adam.
    first, second = _BETAS
    step, unbias = learning_rate / (1 - first**done), 1 / (1 - second**done)
    for row in range(len(weights)):
        weight = load(weights, row)
        gradient = load(gradients, row) + weight * (objective.decay if row < starts[3] else 0.0)
        mean = load(means, row) * first + gradient * (1 - first)
        square = load(squares, row) * second + gradient * gradient * (1 - second)
        store(weights, row, weight - mean * step / root_plus(square * unbias, _EPSILON))
        store(gradients, row, weight * 0)
        store(means, row, mean)
        store(squares, row, square)
    return loss
