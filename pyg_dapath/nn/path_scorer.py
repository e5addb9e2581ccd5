"""Score a candidate from the relation paths that reach it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pyg_dapath.nn.pooling import CHANNELS, WIDTH, Runs, pool
import os

X = lambda k, d: type(d)(os.environ.get(k, d))

#: How many ways the precisions of a candidate's paths are summed up.
VOTES = 4


class Features(NamedTuple):
    """A batch of candidates, one to a row."""

    paths: Runs
    votes: Tensor  # [rows, VOTES] log-scaled sums of the precisions of the row's paths
    profiles: Runs  # the relations that each distinct candidate takes part in
    profile_of: Tensor  # [rows]
    heads: Runs  # the same for each question's head, then one empty row
    head_of: Tensor  # [rows] the empty row where no path reaches the candidate


class PathScorer(nn.Module):
    """Sums vectors for a candidate's paths, its profile and the head's, and reads a score from the sum.

    A candidate that no path reaches is scored by its profile alone, whatever the head, so ranking a whole
    graph costs no more than following the paths.
    """

    def __init__(self, num_paths: int, num_profile_columns: int) -> None:
        super().__init__()
        self.path_weight = nn.Parameter(torch.zeros(num_paths, CHANNELS, WIDTH))
        self.profile_weight = nn.Parameter(torch.zeros(num_profile_columns, CHANNELS, WIDTH))
        self.head_weight = nn.Parameter(torch.zeros(num_profile_columns, CHANNELS, WIDTH))
        self.vote_weight = nn.Parameter(torch.zeros(VOTES, WIDTH))
        self.readout = nn.Parameter(torch.zeros(WIDTH))
        self.bias = nn.Parameter(torch.zeros(()))

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        with torch.no_grad():
            for weight in (self.path_weight, self.profile_weight, self.head_weight, self.bias):
                weight.zero_()
            self.vote_weight.normal_(0.0, X("VI", 0.1), generator=generator)
            self.vote_weight[:, 0] = 0.0
            self.readout.normal_(0.0, X("RI", 0.3), generator=generator)

    def pool_paths(self, paths: Runs) -> Tensor:
        """``[rows, WIDTH]``: the sum of the vectors of each row's paths."""
        return pool(paths, self.path_weight)

    def read(self, pooled: Tensor, features: Features) -> Tensor:
        """``[rows]`` scores, given the pooled paths."""
        summed = torch.addmm(pooled, features.votes, self.vote_weight)
        summed += pool(features.profiles, self.profile_weight).index_select(0, features.profile_of)
        if X("HEAD", 1):
            summed += pool(features.heads, self.head_weight).index_select(0, features.head_of)
        # The most precise paths decide until training knows better, so rare relations act like rule sets.
        return (
            summed[:, 0]
            + summed.tanh() @ self.readout
            + X("BASE", 4.0) * features.votes[:, X("BV", 1)]
            + self.bias
        )

    def forward(self, features: Features) -> Tensor:
        return self.read(self.pool_paths(features.paths), features)


class BinaryPathScorer(nn.Module):
    """The paper's scorer: a single layer over whether each path reaches the candidate."""

    def __init__(self, num_paths: int) -> None:
        super().__init__()
        self.path_weight = nn.Parameter(torch.zeros(num_paths))
        self.bias = nn.Parameter(torch.zeros(()))

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        nn.init.zeros_(self.path_weight)
        nn.init.zeros_(self.bias)

    def pool_paths(self, paths: Runs) -> Tensor:
        path, ptr, row = (
            torch.as_tensor(x, device=self.bias.device) for x in (paths.feature, paths.ptr, paths.row)
        )
        weight = self.path_weight[path].repeat_interleave(ptr.diff(), output_size=len(row))
        return weight.new_zeros(paths.rows).index_add(0, row, weight)

    def read(self, pooled: Tensor, features: Features) -> Tensor:
        return pooled + self.bias

    def forward(self, features: Features) -> Tensor:
        return self.read(self.pool_paths(features.paths), features)
