"""Every setting of an agent, and the presets."""

from dataclasses import dataclass, fields
from typing import Any

from pyg_dapath.graph import Names
from pyg_dapath.training.ranking import RankerSettings
from pyg_dapath.training.walk_settings import PAPER_WALKS, WalkSettings


@dataclass(frozen=True)
class Settings(RankerSettings, WalkSettings):
    """The defaults are the ``"default"`` preset. Any field can be a keyword of the agent."""

    #: Whether paths may use a relation's other facts. The paper walks on a graph without the relation.
    keep_relation: bool = True
    #: Caps ``walks`` on a small graph, where a policy soon finds what there is to find.
    walks_per_fact: int = 16
    #: Walk a relation and its mirror as one, and hold their facts out together.
    merge_twins: bool = True
    #: The share of each relation's facts held out for calibration when ``fit`` is given no ``valid``.
    holdout: float = 0.1
    #: The share of all true facts that the graph is assumed to lack. It scales ``probability``.
    missing_share: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("holdout", "missing_share"):
            if not 0 <= getattr(self, name) < 1:
                raise ValueError(f"{name} must be at least 0 and below 1, not {getattr(self, name)!r}.")
        for field in fields(RankerSettings):
            value, may_be_zero = getattr(self, field.name), field.name in _MAY_BE_ZERO or field.type is bool
            if not (value >= 0 if may_be_zero else value > 0):
                raise ValueError(
                    f"{field.name} must be {'0 or more' if may_be_zero else 'positive'}, not {value!r}."
                )


_MAY_BE_ZERO = ("max_hops", "scorer_l2")

PRESETS: dict[str, dict[str, Any]] = {
    "fast": {
        "walks": 0,
        "max_paths": 150,
        "mined_facts": 100,
        "search_budget": 2000,
        "work_budget": 80_000,
        "training_facts": 600,
        "negatives": 24,
        "scorer_epochs": 6,
    },
    "default": {},
    "thorough": {
        "walks": 200_000,
        "max_paths": 5000,
        "mined_facts": 4000,
        "search_budget": 20_000,
        "work_budget": 2_000_000,
        "training_facts": 40_000,
        "negatives": 80,
    },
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


def settings_of(preset: str, overrides: dict[str, Any]) -> Settings:
    if preset not in PRESETS:
        raise ValueError(f"Unknown preset {preset!r}. Choose from {', '.join(map(repr, PRESETS))}.")
    Names((field.name for field in fields(Settings)), "setting").ids(overrides)
    return Settings(**PRESETS[preset] | overrides)
