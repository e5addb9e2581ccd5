"""Every setting of an agent, and the presets."""

from dataclasses import dataclass, fields
from typing import Any

from pyg_dapath.graph import Names
from pyg_dapath.training.mwalk import SearchTrainingSettings
from pyg_dapath.training.settings import SharedSettings
from pyg_dapath.training.walk_settings import PAPER_WALKS, WalkSettings


@dataclass(frozen=True)
class Settings(SharedSettings, WalkSettings):
    """:class:`DAPathAgent`'s. The defaults are the ``"default"`` preset. Any field can be a keyword of it."""

    def __post_init__(self) -> None:
        SharedSettings.__post_init__(self)
        WalkSettings.__post_init__(self)


@dataclass(frozen=True)
class MWalkSettings(SharedSettings, SearchTrainingSettings):
    """:class:`MWalkAgent`'s. The defaults are the ``"default"`` preset. Any field can be a keyword of it."""

    def __post_init__(self) -> None:
        SharedSettings.__post_init__(self)
        SearchTrainingSettings.__post_init__(self)


_FAST = {
    "max_paths": 150,
    "mined_facts": 100,
    "search_budget": 2000,
    "work_budget": 70_000,
    "training_facts": 700,
    "full_effort_relations": 36,
    "negatives": 24,
    "scorer_epochs": 6,
    "scorer_l2": 10.0,
    "validation_questions": 4000,
    "shortlist": 4,
    "neighbours": 0,
}
_THOROUGH = {
    "committee": 3,
    "max_paths": 4000,
    "mined_facts": 3000,
    "work_budget": 450_000,
    "training_facts": 40_000,
    "negatives": 100,
    "scorer_epochs": 13,
    "scorer_learning_rate": 0.025,
    "validation_questions": 40_000,
    "shortlist": 20,
}

#: :class:`DAPathAgent`'s presets.
PRESETS: dict[str, dict[str, Any]] = {
    "fast": _FAST | {"walks": 0},
    "default": {},
    "thorough": _THOROUGH,
    "paper": PAPER_WALKS
    | {
        "merge_equivalent": False,
        "holdout": 0.0,
        "shortlist": 0,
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
    "paper": {"path_scorer": False, "episodes": 30_000, "shortlist": 0, "validation_questions": 3000},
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
