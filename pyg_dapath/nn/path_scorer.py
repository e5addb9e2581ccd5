"""Score a candidate from the relation paths that reach it."""

import torch
from torch import Tensor, nn

from pyg_dapath.nn import scorer_kernels
from pyg_dapath.nn.features import (
    BASE_VOTE,
    BASE_WEIGHT,
    PATH_CHANNELS,
    PROFILE_CHANNELS,
    PROFILE_GATE,
    VOTES,
    Features,
    Runs,
    as_tensors,
)
from pyg_dapath.nn.vectors import WIDTH


class PathScorer(nn.Module):
    """Sums vectors for a candidate's paths and its profile, and reads a logit from the sum.

    A candidate that no path reaches is scored by its profile alone, whatever the head, so ranking a whole
    graph costs no more than following the paths. On the CPU, with gradients off, it runs compiled.
    """

    def __init__(self, num_paths: int, num_profile_columns: int) -> None:
        super().__init__()
        self.path_weight = nn.Parameter(torch.zeros(num_paths, PATH_CHANNELS, WIDTH))
        self.profile_weight = nn.Parameter(torch.zeros(num_profile_columns, PROFILE_CHANNELS, WIDTH))
        self.vote_weight = nn.Parameter(torch.zeros(VOTES, WIDTH))
        self.readout = nn.Parameter(torch.zeros(WIDTH))
        self.bias = nn.Parameter(torch.zeros(()))

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        for weight in self.parameters():
            nn.init.zeros_(weight)
        nn.init.normal_(self.vote_weight[:, 1:], 0.0, 0.1, generator)
        nn.init.normal_(self.readout, 0.0, 0.4, generator)

    def tables(self) -> scorer_kernels.Tables:
        """The weights as flat arrays, which share their memory."""
        *tables, bias = (weight.detach().numpy() for weight in self.parameters())
        return scorer_kernels.Tables(*(table.reshape(-1, WIDTH) for table in tables), bias.reshape(1, 1))  # type: ignore[call-arg]

    def pool_paths(self, paths: Runs, weight: Tensor | None = None) -> Tensor:
        r"""``[rows, WIDTH]``: each entry adds :math:`g\,(w_0 + \sum_k s_k\,(w_{2k+1} + w_{2k+2} / peak_k))`.

        ``weight`` takes the place of ``path_weight``.
        """
        weight = self.path_weight if weight is None else weight
        if self._is_compiled:
            return torch.from_numpy(
                scorer_kernels.pool_paths(paths, weight.detach().numpy().reshape(-1, WIDTH))
            )
        rows, path, gate, peak, ptr, row, strength = as_tensors(paths, weight.device)
        run = torch.repeat_interleave(ptr.diff(), output_size=len(row))
        vectors = weight[path] * gate[:, None, None]
        slope = vectors[:, 1::2] + vectors[:, 2::2] / peak[:, :, None]
        added = vectors[:, 0][run] + (strength[:, :, None] * slope[run]).sum(dim=1)
        return weight.new_zeros(rows, WIDTH).index_add(0, row, added)

    def read(self, pooled: Tensor, features: Features) -> Tensor:
        """``[rows]`` logits, given the pooled paths, which may be overwritten."""
        if self._is_compiled:
            return torch.from_numpy(scorer_kernels.read(pooled.numpy(), features, self.tables()))
        _, votes, (ptr, column, strength), profile_of = as_tensors(features, pooled.device)
        added = self.profile_weight[column, 0] + strength[:, None] * self.profile_weight[column, 1]
        owner = torch.repeat_interleave(ptr.diff(), output_size=len(column))
        profiles = pooled.new_zeros(len(ptr) - 1, WIDTH).index_add(0, owner, added, alpha=PROFILE_GATE)
        summed = torch.addmm(pooled + profiles[profile_of], votes, self.vote_weight)
        return summed[:, 0] + summed.tanh() @ self.readout + BASE_WEIGHT * votes[:, BASE_VOTE] + self.bias

    def forward(self, features: Features) -> Tensor:
        return self.read(self.pool_paths(features.paths), features)

    @property
    def _is_compiled(self) -> bool:
        return self.bias.is_cpu and not torch.is_grad_enabled()


class BinaryPathScorer(nn.Module):
    """The paper's scorer: a single layer over whether each path reaches the candidate."""

    def __init__(self, num_paths: int) -> None:
        super().__init__()
        self.path_weight = nn.Parameter(torch.zeros(num_paths))
        self.bias = nn.Parameter(torch.zeros(()))

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        for weight in self.parameters():
            nn.init.zeros_(weight)

    def pool_paths(self, paths: Runs) -> Tensor:
        """``[rows]``: the sum of the weights of each row's paths."""
        rows, path, _, _, ptr, row, _ = as_tensors(paths, self.bias.device)
        weight = self.path_weight[path].repeat_interleave(ptr.diff(), output_size=len(row))
        return weight.new_zeros(rows).index_add(0, row, weight)

    def read(self, pooled: Tensor, features: Features) -> Tensor:
        return pooled + self.bias

    def forward(self, features: Features) -> Tensor:
        return self.read(self.pool_paths(features.paths), features)
