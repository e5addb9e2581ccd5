"""Every setting of an agent, and the presets."""

from dataclasses import dataclass, fields
from typing import Any

from pyg_dapath.graph import Names
from pyg_dapath.training.checks import MOST_HOPS, require
from pyg_dapath.training.mwalk import SearchTrainingSettings
from pyg_dapath.training.ranking import RankerSettings
from pyg_dapath.training.walk_settings import PAPER_WALKS, WalkSettings


@dataclass(frozen=True)
class SharedSettings(RankerSettings):
    """The settings that every agent has."""

    #: Walk a relation and its mirror as one, and hold their facts out together.
    merge_twins: bool = True
    #: The share of each relation's facts held out for calibration when ``fit`` is given no ``valid``.
    holdout: float = 0.1
    #: The share of all true facts that the graph is assumed to lack. It scales ``probability``.
    missing_share: float = 0.1
    #: Megabytes that answering may use beside the graph and the model. Batch sizes follow from it.
    memory_budget: int = 2048

    def __post_init__(self) -> None:
        require(self, ["holdout", "missing_share"], lambda share: 0 <= share < 1, "at least 0 and below 1")
        require(self, _MAY_BE_ZERO, lambda value: value >= 0, "0 or more")
        others = [field.name for field in fields(RankerSettings) if field.type is not bool]
        positive = [name for name in others if name not in _MAY_BE_ZERO]
        require(self, [*positive, "memory_budget"], lambda value: value > 0, "positive")
        require(self, ["max_hops"], lambda hops: hops <= MOST_HOPS, f"at most {MOST_HOPS}")

    @property
    def memory_bytes(self) -> int:
        return int(self.memory_budget * 2**20)


@dataclass(frozen=True)
class Settings(SharedSettings, WalkSettings):
    """:class:`DAPathAgent`'s. The defaults are the ``"default"`` preset. Any field can be a keyword of it."""

    #: Whether paths may use a relation's other facts. The paper walks on a graph without the relation.
    keep_relation: bool = True
    #: Caps ``walks`` on a small graph, where a policy soon finds what there is to find.
    walks_per_fact: int = 16

    def __post_init__(self) -> None:
        SharedSettings.__post_init__(self)
        WalkSettings.__post_init__(self)


@dataclass(frozen=True)
class MWalkSettings(SharedSettings, SearchTrainingSettings):
    """:class:`MWalkAgent`'s. The defaults are the ``"default"`` preset. Any field can be a keyword of it."""

    #: Offer the relation paths that the search finds to the path scorer, which then answers. ``False`` is
    #: the pure method: every question is answered by a search.
    path_scorer: bool = True

    def __post_init__(self) -> None:
        SharedSettings.__post_init__(self)
        SearchTrainingSettings.__post_init__(self)


_MAY_BE_ZERO = ("max_hops", "labelled_hops", "scorer_l2")

_FAST = {
    "max_paths": 150,
    "mined_facts": 100,
    "search_budget": 2000,
    "work_budget": 80_000,
    "training_facts": 600,
    "negatives": 24,
    "scorer_epochs": 6,
    "scorer_l2": 10.0,
}
# More paths or a larger work budget for one scorer gain nothing on validation facts.
_THOROUGH = {"committee": 4, "training_facts": 40_000}

#: :class:`DAPathAgent`'s presets.
PRESETS: dict[str, dict[str, Any]] = {
    "fast": _FAST | {"walks": 0},
    "default": {},
    "thorough": _THOROUGH,
    "paper": PAPER_WALKS
    | {
        "keep_relation": False,
        "merge_twins": False,
        "holdout": 0.0,
        "max_hops": 0,
        "work_budget": 2_000_000,
        "probability_floor": 1e-6,
        "binary_scorer": True,
        "training_facts": 3000,
        "scorer_epochs": 10,
        "scorer_learning_rate": 0.1,
        "scorer_l2": 1.0,
    },
}

MWALK_PRESETS: dict[str, dict[str, Any]] = {
    "fast": _FAST | {"episodes": 1024, "training_simulations": 16},
    "default": {},
    "thorough": _THOROUGH | {"episodes": 30_000},
    "paper": {"path_scorer": False, "episodes": 30_000},
}

#: Each kind of agent's settings and presets.
KINDS: dict[str, tuple[type[SharedSettings], dict[str, dict[str, Any]]]] = {
    "dapath": (Settings, PRESETS),
    "mwalk": (MWalkSettings, MWALK_PRESETS),
}


def settings_of(kind: str, preset: str, overrides: dict[str, Any]) -> SharedSettings:
    settings, presets = KINDS[kind]
    if preset not in presets:
        raise ValueError(f"Unknown preset {preset!r}. Choose from {', '.join(map(repr, presets))}.")
    Names((field.name for field in fields(settings)), "setting").ids(overrides)
    return settings(**presets[preset] | overrides)
