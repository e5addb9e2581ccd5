"""Answers and the paths behind them."""

from __future__ import annotations

from dataclasses import dataclass, field
from html import escape
from typing import Literal, NamedTuple, SupportsIndex, overload

import pandas as pd

from pyg_dapath.graph import Triple


class Step(NamedTuple):
    """A relation, walked from head to tail or, if ``inverse``, from tail to head."""

    relation: str
    inverse: bool

    def __str__(self) -> str:
        return f"<-{self.relation}-" if self.inverse else f"-{self.relation}->"


@dataclass(frozen=True)
class Path:
    """The likeliest chain of known facts along one relation path, from the question's entity to the answer."""

    entities: tuple[str, ...]
    steps: tuple[Step, ...]
    #: The score that the answer loses without this relation path.
    weight: float
    #: How many chains of facts follow this relation path to the answer.
    chains: int

    @property
    def triples(self) -> list[Triple]:
        """The facts as they are stored, in walking order."""
        hops = zip(self.entities, self.steps, self.entities[1:], strict=False)
        return [(to, step.relation, at) if step.inverse else (at, step.relation, to) for at, step, to in hops]

    def __str__(self) -> str:
        hops = (f"{step} {entity}" for step, entity in zip(self.steps, self.entities[1:], strict=True))
        return " ".join([self.entities[0], *hops])

    def to_dict(self) -> dict[str, object]:
        return {"triples": self.triples, "weight": self.weight, "chains": self.chains, "text": str(self)}


@dataclass(frozen=True, repr=False)
class Answer:
    """A candidate fact, with the reasons for it."""

    head: str
    relation: str
    tail: str
    #: Which end of the fact was asked for.
    side: Literal["head", "tail"]
    score: float
    #: The chance that this is the answer, given that the question has a missing one.
    share: float
    #: The chance that this is a true, missing fact.
    probability: float
    #: Whether the graph holds the fact. If so, it is scored and explained as if it were hidden.
    known: bool
    #: The paths that raise the score, the weightiest first.
    paths: list[Path] = field(default_factory=list)

    @property
    def entity(self) -> str:
        return self.head if self.side == "head" else self.tail

    @property
    def triple(self) -> Triple:
        return self.head, self.relation, self.tail

    @property
    def reason(self) -> str:
        """The weightiest path, or a sentence that says there is none."""
        if self.paths:
            return str(self.paths[0])
        return f"No path speaks for it: it rests on the profile of {self.entity} alone."

    def to_dict(self) -> dict[str, object]:
        """The answer in values that JSON can hold."""
        paths = [path.to_dict() for path in self.paths]
        return {"entity": self.entity} | vars(self) | {"reason": self.reason, "paths": paths}

    def to_pandas(self) -> pd.DataFrame:
        """A row for each path."""
        return pd.DataFrame(
            [path.to_dict() for path in self.paths], columns=["text", "weight", "chains", "triples"]
        )

    def __repr__(self) -> str:
        known = ", already known" if self.known else ""
        title = (
            f"{' '.join(self.triple)}  (probability {self.probability:.2f}, share {self.share:.2f}{known})"
        )
        lines = [
            f"{path.weight:+6.2f}  {path}" + (f"  (1 of {path.chains:,} chains)" if path.chains > 1 else "")
            for path in self.paths
        ]
        return "\n  ".join([title, *(lines or [self.reason])])

    def _repr_html_(self) -> str:
        return f"<pre>{escape(repr(self))}</pre>"


class Answers(list[Answer]):
    """Answers from the best down."""

    @overload
    def __getitem__(self, place: SupportsIndex) -> Answer: ...
    @overload
    def __getitem__(self, place: slice) -> Answers: ...
    def __getitem__(self, place: SupportsIndex | slice) -> Answer | Answers:
        found = super().__getitem__(place)
        return Answers(found) if isinstance(found, list) else found

    def to_pandas(self) -> pd.DataFrame:
        """A row for each answer."""
        columns = [
            "entity",
            "head",
            "relation",
            "tail",
            "probability",
            "share",
            "score",
            "known",
            "reason",
            "paths",
        ]
        return pd.DataFrame([[getattr(answer, name) for name in columns] for answer in self], columns=columns)

    def __repr__(self) -> str:
        return "\n".join(f"{place}. {answer}" for place, answer in enumerate(self, 1)) or "No answers."

    def _repr_html_(self) -> str:
        table = self.to_pandas()[["entity", "probability", "share", "reason"]]
        with pd.option_context("display.max_colwidth", None):
            return table.to_html(index=False, float_format="{:.2f}".format)
