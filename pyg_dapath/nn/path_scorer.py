"""Score a candidate from the relation paths that reach it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pyg_dapath.arrays import owners
from pyg_dapath.kernels.features import CONFIDENCES, DEGREE_CHANNELS, PATH_CHANNELS, Features
from pyg_dapath.kernels.scorer import Tables, backward, pool_paths, read
from pyg_dapath.kernels.simd import WIDTH


def _zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape, dtype=torch.float32))


def _tables(weights: tuple[Tensor, ...]) -> Tables:
    *tables, bias = (weight.detach().float().cpu().numpy() for weight in weights)
    return Tables(*(table.reshape(-1, WIDTH) for table in tables), bias.reshape(1, 1))  # type: ignore[call-arg]


class _Logits(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, features: Features, *weights: Tensor) -> Tensor:
        tables = _tables(weights)
        context.features, context.hidden = features, pool_paths(features.paths, tables.path)
        context.save_for_backward(*weights)
        return torch.from_numpy(read(context.hidden, features, tables)).to(weights[0])

    @staticmethod
    def backward(context: Any, *pull: Tensor) -> tuple[Tensor | None, ...]:
        weights, slope = context.saved_tensors, pull[0].float().cpu().contiguous().numpy()
        gradients = Tables(*map(np.zeros_like, _tables(weights)))
        backward(context.hidden.copy(), slope, context.features, _tables(weights), gradients)
        return None, *(
            torch.from_numpy(x).view(w.shape).to(w) for x, w in zip(gradients, weights, strict=True)
        )


class PathScorer(nn.Module):
    r"""Sums vectors for a candidate's paths and its degree features, and reads a logit from the sum.

    .. math::
        x = \sum_{p} g_p W_p \phi_p + D d + C c, \qquad \mathrm{logit} = u^\top \tanh x + v^\top x + 4 c_1 + b

    A candidate that no path reaches is scored by its degree features alone, whatever the head, so ranking a
    whole graph costs no more than following the paths. Both passes run compiled, on the CPU.
    """

    def __init__(self, num_paths: int, num_profile_columns: int) -> None:
        super().__init__()
        self.path_weight = _zeros(num_paths, PATH_CHANNELS, WIDTH)
        self.profile_weight = _zeros(num_profile_columns, DEGREE_CHANNELS, WIDTH)
        self.confidence_weight = _zeros(CONFIDENCES, WIDTH)
        self.readout = _zeros(2, WIDTH)
        self.bias = _zeros()

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        for weight in self.parameters():
            nn.init.zeros_(weight)
        nn.init.normal_(self.confidence_weight[:, 1:], 0.0, 0.1, generator)
        nn.init.normal_(self.readout[0], 0.0, 0.4, generator)
        nn.init.ones_(self.readout[1, :1])

    def tables(self) -> Tables:
        """The weights as flat arrays, which on the CPU share their memory."""
        return _tables(
            (self.path_weight, self.profile_weight, self.confidence_weight, self.readout, self.bias)
        )

    def forward(self, features: Features) -> Tensor:
        """``[rows]`` logits."""
        return _Logits.apply(
            features, self.path_weight, self.profile_weight, self.confidence_weight, self.readout, self.bias
        )

    def lost_without(self, features: Features, row: np.ndarray, left_out: Features) -> np.ndarray:
        """The logit that each ``row`` loses without the one path that it has in ``left_out``."""
        tables = self.tables()
        pooled = pool_paths(features.paths, tables.path)
        remaining = read(pooled[row] - pool_paths(left_out.paths, tables.path), left_out, tables)
        return read(pooled, features, tables)[row] - remaining


class BinaryPathScorer(nn.Module):
    """The paper's scorer: a single layer over whether each path reaches the candidate."""

    def __init__(self, num_paths: int) -> None:
        super().__init__()
        self.path_weight, self.bias = _zeros(num_paths), _zeros()

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def forward(self, features: Features) -> Tensor:
        """``[rows]`` logits."""
        runs = features.paths
        path, row = (
            torch.from_numpy(x).to(self.bias.device).long() for x in (runs.path[owners(runs.ptr)], runs.row)
        )
        return self.bias.expand(runs.rows).index_add(0, row, self.path_weight[path])

    def lost_without(self, features: Features, row: np.ndarray, left_out: Features) -> np.ndarray:
        """See :meth:`PathScorer.lost_without`."""
        return (self(left_out) - self.bias).detach().cpu().numpy()
