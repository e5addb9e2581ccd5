"""Batched walks over a graph, and their rewards."""

from typing import TYPE_CHECKING

from pyg_dapath.lazy import lazy_names
from pyg_dapath.walk.loops import cut_loops
from pyg_dapath.walk.rewards import DistanceAwareReward, global_reward
from pyg_dapath.walk.rollout import Choice, Chooser, Position, Walks, roll_out
from pyg_dapath.walk.walker import Options, Walker

if TYPE_CHECKING:
    from pyg_dapath.walk.choosers import PolicyChooser, choose_uniformly
    from pyg_dapath.walk.hints import NUM_HINTS

__all__ = [
    "NUM_HINTS",
    "Choice",
    "Chooser",
    "DistanceAwareReward",
    "Options",
    "PolicyChooser",
    "Position",
    "Walker",
    "Walks",
    "choose_uniformly",
    "cut_loops",
    "global_reward",
    "roll_out",
]

__getattr__ = lazy_names(
    __name__, {"NUM_HINTS": "hints", "PolicyChooser": "choosers", "choose_uniformly": "choosers"}
)
