"""Let paths that resemble each other learn together, so that a rare one borrows from the rest."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag
from torch.nn.utils import parametrize

from pyg_dapath.nn.path_scorer import PathScorer
from pyg_dapath.paths.path_ranker import PathRanker

_OWN_SCALE, _SHARED_SCALE = 0.3, 0.5
# The paths that explain the most learn the fastest, so that credit gathers on them instead of being spread
# over their many near copies, and the weightiest path is the plain reason.
_MERIT_BOOST = 8.0
_SMALLEST_FAMILY = 3


class _Families(nn.Module):
    """A path's vectors as a small part of its own, plus a part from each family that it is in."""

    def __init__(self, ranker: PathRanker, merit: np.ndarray) -> None:
        super().__init__()
        support, reach = ranker.statistics
        parts = (slice(1), slice(-1, None), slice(-1), slice(1, None))
        traits: list[np.ndarray] = [
            *(np.fromiter((path[part] for path in ranker.paths), object) for part in parts),
            np.array([len(path) for path in ranker.paths]),
            np.floor(np.log((support + 0.1) / (reach + 4))),
            np.floor(np.log1p(support)),
        ]
        family = np.stack(
            [pd.factorize(trait)[0] + i * len(support) for i, trait in enumerate(traits)], axis=1
        )
        size = np.bincount(family.ravel())[family]
        is_member = size >= _SMALLEST_FAMILY
        is_member[0] = False  # the empty path is like no other
        families, member = np.unique(family[is_member], return_inverse=True)
        own = np.r_[1.0, _OWN_SCALE * (1 + _MERIT_BOOST * merit[1:])][:, None, None]
        weight = ranker.scorer.path_weight
        self.own, self.scale = (
            torch.from_numpy(x).to(weight) for x in (own, _SHARED_SCALE / size[is_member] ** 0.25)
        )
        ptr = np.r_[0, np.cumsum(is_member.sum(axis=1))[:-1]]
        self.family, self.ptr = (torch.from_numpy(x).to(weight.device) for x in (member, ptr))
        self.shared = nn.Parameter(weight.new_zeros(len(families), *weight.shape[1:]))

    def forward(self, weight: Tensor) -> Tensor:
        shared = embedding_bag(
            self.family, self.shared.flatten(1), self.ptr, mode="sum", per_sample_weights=self.scale
        )
        return torch.addcmul(shared.view_as(weight), self.own, weight)


@contextmanager
def shared_path_weights(ranker: PathRanker, merit: np.ndarray) -> Iterator[None]:
    """Tie the paths' vectors while the scorer trains, then fold the families into plain vectors."""
    if not isinstance(ranker.scorer, PathScorer):
        yield
        return
    parametrize.register_parametrization(ranker.scorer, "path_weight", _Families(ranker, merit))
    yield
    parametrize.remove_parametrizations(ranker.scorer, "path_weight")
