"""Score a candidate from the relation paths that reach it."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from pyg_dapath.nn.pooling import WIDTH, Runs, channels, pool

#: How many ways the precisions of a candidate's paths are summed up.
VOTES = 4
# The vote of squared precisions decides until training knows better, so a rare relation acts like a rule set.
_BASE_VOTE, _BASE_WEIGHT = 1, 4.0


class Features(NamedTuple):
    """A batch of candidates, one to a row."""

    paths: Runs  # with two strengths: of walking from the head to the candidate, and back
    votes: Tensor  # [rows, VOTES] log-scaled sums of the precisions of the row's paths
    profiles: Runs  # the relations that each distinct candidate takes part in, with its log degree in each
    profile_of: Tensor  # [rows]


class PathScorer(nn.Module):
    """Sums vectors for a candidate's paths and its profile, and reads a logit from the sum.

    A candidate that no path reaches is scored by its profile alone, whatever the head, so ranking a whole
    graph costs no more than following the paths.
    """

    def __init__(self, num_paths: int, num_profile_columns: int) -> None:
        super().__init__()
        self.path_weight = nn.Parameter(torch.zeros(num_paths, channels(2), WIDTH))
        self.profile_weight = nn.Parameter(torch.zeros(num_profile_columns, channels(1), WIDTH))
        self.vote_weight = nn.Parameter(torch.zeros(VOTES, WIDTH))
        self.readout = nn.Parameter(torch.zeros(WIDTH))
        self.bias = nn.Parameter(torch.zeros(()))

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        for weight in self.parameters():
            nn.init.zeros_(weight)
        nn.init.normal_(self.vote_weight[:, 1:], 0.0, 0.1, generator)
        nn.init.normal_(self.readout, 0.0, 0.4, generator)

    def pool_paths(self, paths: Runs) -> Tensor:
        """``[rows, WIDTH]``: the sum of the vectors of each row's paths."""
        return pool(paths, self.path_weight)

    def read(self, pooled: Tensor, features: Features) -> Tensor:
        """``[rows]`` logits, given the pooled paths."""
        summed = torch.addmm(pooled, features.votes, self.vote_weight)
        summed += pool(features.profiles, self.profile_weight).index_select(0, features.profile_of)
        linear = summed[:, 0] + _BASE_WEIGHT * features.votes[:, _BASE_VOTE] + self.bias
        return linear + summed.tanh() @ self.readout

    def forward(self, features: Features) -> Tensor:
        return self.read(self.pool_paths(features.paths), features)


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
        path, ptr, row = (
            torch.as_tensor(x, device=self.bias.device) for x in (paths.feature, paths.ptr, paths.row)
        )
        weight = self.path_weight[path].repeat_interleave(ptr.diff(), output_size=len(row))
        return weight.new_zeros(paths.rows).index_add(0, row, weight)

    def read(self, pooled: Tensor, features: Features) -> Tensor:
        return pooled + self.bias

    def forward(self, features: Features) -> Tensor:
        return self.read(self.pool_paths(features.paths), features)
