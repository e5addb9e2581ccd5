"""The settings of a fit, whichever agent finds the paths."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from math import ceil
from numbers import Real
from typing import Self

import numpy as np

from pyg_dapath.checks import MOST_HOPS, require
from pyg_dapath.graph.names import Names, name_of
from pyg_dapath.rules.mining import MiningSettings

_MAY_BE_ZERO = ("max_hops", "labelled_hops", "scorer_l2", "shortlist", "neighbours")
_STATED = ("missing_share", "error_share")

Shares = float | dict[str, float] | None


@dataclass(frozen=True)
class SharedSettings(MiningSettings):
    """The settings that every agent has."""

    #: The most facts that one relation and direction learns from.
    training_facts: int = 12_000
    #: How many scorers are learned, each with its own draw of facts, paths and wrong answers, and averaged.
    committee: int = 1
    #: The share of each relation's facts held out for calibration when ``fit`` is given no ``valid``.
    holdout: float = 0.1
    #: ``"head"`` or ``"tail"`` holds out all of a relation's facts of some entities, and trains on questions
    #: about entities that have none.
    holdout_by: str = "fact"
    #: The share of all true facts that the graph lacks: one for every relation, or a dictionary for some.
    missing_share: Shares = None
    #: The share of the graph's facts that are wrong, in the same way.
    error_share: Shares = None
    #: Megabytes that answering may use beside the graph and the model. Batch sizes follow from it.
    memory_budget: int = 2048

    #: Advanced. With more relations to learn than this, each gets fewer facts and paths, and less work.
    full_effort_relations: int = 1000
    #: Advanced. How many of a question's best candidates are reordered by a second look.
    shortlist: int = 10
    #: Advanced. How many of the entities most like each end of a fact vote on it in the second look.
    neighbours: int = 64
    #: Advanced. About the most held-out questions that fit the fact model and measure ``quality``.
    validation_questions: int = 10_000
    #: Advanced. Walk a relation and its mirror as one.
    merge_equivalent: bool = True
    #: Advanced. Caps ``max_hops`` where examples have negatives. Longer paths fit such labels by luck.
    labelled_hops: int = 3
    #: Advanced. The paper's single layer over binary path features, trained on the labels alone.
    binary_scorer: bool = False
    #: Advanced. Wrong answers drawn for each fact from the entities that its paths reach.
    negatives: int = 60
    #: Advanced. The scorer's passes over its facts.
    scorer_epochs: int = 9
    #: Advanced. Adam's first learning rate, which falls to zero.
    scorer_learning_rate: float = 0.03
    #: Advanced. The precision of the weights' Gaussian prior.
    scorer_l2: float = 25.0

    def __post_init__(self) -> None:
        for name in _STATED:
            if isinstance(shares := getattr(self, name), Mapping):
                object.__setattr__(
                    self, name, {name_of(relation): share for relation, share in shares.items()}
                )
        require(self, ["holdout"], _is_share, "at least 0 and below 1")
        require(self, _STATED, _are_shares, "at least 0 and below 1, or a dictionary of such numbers")
        require(self, ["holdout_by"], ("fact", "head", "tail").__contains__, "'fact', 'head' or 'tail'")
        require(self, _MAY_BE_ZERO, lambda value: value >= 0, "0 or more")
        numbers = {field.name for field in fields(SharedSettings) if field.type in (int, float)}
        require(self, sorted(numbers - {"holdout", *_MAY_BE_ZERO}), lambda value: value > 0, "positive")
        require(self, ["max_hops"], lambda hops: hops <= MOST_HOPS, f"at most {MOST_HOPS}")

    def shared_among(self, relations: int) -> Self:
        """The settings for each of that many relations."""
        share = min(self.full_effort_relations / relations, 1)
        return replace(
            self,
            work_budget=ceil(share * self.work_budget),
            training_facts=ceil(share**0.5 * self.training_facts),
            mined_facts=ceil(share**0.5 * self.mined_facts),
            max_paths=ceil(share**0.5 * self.max_paths),
        )

    def stated_shares(self, relations: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Each relation's shares missing and wrong, or NaN where none is given."""

        def each(shares: Shares) -> np.ndarray:
            if not isinstance(shares, dict):
                return np.full(len(relations), shares, float)
            found = np.full(len(relations), np.nan)
            found[Names(relations, "relation").ids(shares)] = list(shares.values())
            return found

        return each(self.missing_share), each(self.error_share)

    @property
    def memory_bytes(self) -> int:
        return int(self.memory_budget * 2**20)


def _is_share(value: object) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < 1


def _are_shares(value: object) -> bool:
    return all(map(_is_share, value.values() if isinstance(value, dict) else [value]))
