"""Let paths that resemble each other learn together, so that a rare one borrows from the rest."""

import numpy as np
import pandas as pd

from pyg_dapath.kernels.scorer_update import Families
from pyg_dapath.kernels.statistics import PathStatistics
from pyg_dapath.kernels.trie import RelationPath

_OWN_SCALE, _SHARED_SCALE = 0.3, 0.5
# The paths that explain the most learn the fastest, so that credit gathers on them instead of being spread
# over their many near copies, and the weightiest path is the plain reason.
_MERIT_BOOST = 8.0
_SMALLEST_FAMILY = 3


def find_families(paths: list[RelationPath], statistics: PathStatistics, merit: np.ndarray) -> Families:
    length = np.array(list(map(len, paths)))
    precision = statistics.precision
    parts = (slice(1), slice(-1, None), slice(-1), slice(1, None))
    traits: list[np.ndarray] = [
        *(np.fromiter((path[part] for path in paths), object) for part in parts),
        length,
        np.floor(np.log(precision.clip(np.finfo(np.float32).tiny))),
        np.floor(np.log1p(statistics.support)),
    ]
    family = np.stack([pd.factorize(trait)[0] + i * len(paths) for i, trait in enumerate(traits)], axis=1)
    size = np.bincount(family.ravel())[family]
    is_member = size >= _SMALLEST_FAMILY
    is_member[0] = False  # the empty path is like no other
    families, member = np.unique(family[is_member], return_inverse=True)
    # A single hop that is always right is the plainest reason of all, however seldom it is there.
    merit = np.maximum(merit, (length == 1) * precision**2)
    own = np.r_[1.0, _OWN_SCALE * (1 + _MERIT_BOOST * merit[1:])].astype(np.float32)
    scale = (_SHARED_SCALE / size[is_member] ** 0.25).astype(np.float32)
    return Families(len(families), own, np.r_[0, np.cumsum(is_member.sum(axis=1))], member, scale)
