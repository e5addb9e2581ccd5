"""Answers and the paths behind them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from html import escape
from typing import TYPE_CHECKING, Literal, NamedTuple, SupportsIndex, overload

import pandas as pd
import torch

from pyg_dapath.graph import KnowledgeGraph, Triple

if TYPE_CHECKING:
    import networkx as nx
    from matplotlib.figure import Figure
    from torch_geometric.explain import Explanation


class Step(NamedTuple):
    """A relation, walked from head to tail or, if ``inverse``, from tail to head."""

    relation: str
    inverse: bool

    def __str__(self) -> str:
        return f"<-{self.relation}-" if self.inverse else f"-{self.relation}->"

    def with_labels(self, labels: Mapping[str, str]) -> Step:
        """A copy for people to read; see :meth:`Answer.with_labels`."""
        return type(self)(labels.get(self.relation, self.relation), self.inverse)

    @property
    def is_link(self) -> bool:
        """Whether it comes from the node table, and is no fact."""
        return isinstance(self, LinkStep)


class LinkStep(Step):
    """A link that is derived from the node table, such as a mention or a shared category."""

    def __str__(self) -> str:
        return f"<~{self.relation}~" if self.inverse else f"~{self.relation}~>"


class Value(str):
    """A word, a category or a range that a path passes through. It is no entity."""


@dataclass(frozen=True)
class Path:
    """A chain of facts along one relation path, from the question's entity to the answer."""

    entities: tuple[str, ...]
    steps: tuple[Step, ...]
    #: The score that the answer loses without this relation path.
    weight: float
    #: How many chains of facts follow this relation path to the answer.
    chains: int
    _more: Callable[[int], list[Path]] | None = field(default=None, compare=False, repr=False)

    def examples(self, k: int = 10) -> list[Path]:
        """Up to ``k`` of its chains, this one, then those that carry most of the answer's support."""
        if k < 0:
            raise ValueError(f"k must be 0 or more, not {k}.")
        others = (
            [] if self._more is None else [path for path in self._more(k) if path.entities != self.entities]
        )
        return [self, *others][:k]

    def __getstate__(self) -> dict[str, object]:
        """A pickled path leaves the agent, and so its other chains, behind."""
        return vars(self) | {"_more": None}

    @property
    def triples(self) -> list[Triple]:
        """The facts as they are stored, in walking order. Links from the node table are left out."""
        return self._hops(is_link=False)

    @property
    def links(self) -> list[Triple]:
        """The links from the node table, as (entity, kind of link, entity or value)."""
        return self._hops(is_link=True)

    def _hops(self, is_link: bool) -> list[Triple]:
        hops = (
            hop
            for hop in zip(self.entities, self.steps, self.entities[1:], strict=False)
            if hop[1].is_link == is_link
        )
        return [(to, step.relation, at) if step.inverse else (at, step.relation, to) for at, step, to in hops]

    def __str__(self) -> str:
        hops = (f"{step} {entity}" for step, entity in zip(self.steps, self.entities[1:], strict=True))
        return " ".join([self.entities[0], *hops])

    def with_labels(self, labels: Mapping[str, str]) -> Path:
        """A copy for people to read; see :meth:`Answer.with_labels`."""
        entities = tuple(
            entity if isinstance(entity, Value) else labels.get(entity, entity) for entity in self.entities
        )
        steps = tuple(step.with_labels(labels) for step in self.steps)
        return replace(
            self,
            entities=entities,
            steps=steps,
            _more=lambda k: [path.with_labels(labels) for path in self.examples(k)],
        )

    def to_dict(self) -> dict[str, object]:
        return {
            "triples": self.triples,
            "links": self.links,
            "weight": self.weight,
            "chains": self.chains,
            "text": str(self),
        }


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
    #: The chance that the fact is true, given that the graph lacks it. It is the same from either end.
    probability: float
    #: The same at the 5% and the 95% point of the relation's rate of missing facts.
    low: float = field(default=0.0, kw_only=True)
    high: float = field(default=1.0, kw_only=True)
    #: Whether the graph holds the fact. If so, it is scored and explained as if it were hidden.
    known: bool
    #: Whether it is known to be false. If so, its probability is 0, and it has no paths.
    rejected: bool = field(default=False, kw_only=True)
    #: The paths that raise the score, the weightiest first, less those that only repeat one before them.
    paths: list[Path] = field(default_factory=list)
    #: The facts that the paths were drawn from.
    graph: KnowledgeGraph | None = field(default=None, compare=False)

    @property
    def entity(self) -> str:
        return self.head if self.side == "head" else self.tail

    @property
    def triple(self) -> Triple:
        return self.head, self.relation, self.tail

    @property
    def reason(self) -> str:
        """The weightiest path, or a sentence that says there is none."""
        if self.rejected:
            return "It was rejected."
        if self.paths:
            return str(self.paths[0])
        return f"No path speaks for it: at most it rests on the profile of {self.entity}."

    def __getstate__(self) -> dict[str, object]:
        """A pickled answer leaves the graph behind."""
        return vars(self) | {"graph": None}

    def to_dict(self) -> dict[str, object]:
        """The answer in values that JSON can hold."""
        paths = [path.to_dict() for path in self.paths]
        own = {name: value for name, value in vars(self).items() if name != "graph"}
        return {"entity": self.entity} | own | {"reason": self.reason, "paths": paths}

    def to_pandas(self) -> pd.DataFrame:
        """A row for each path."""
        return pd.DataFrame(
            [path.to_dict() for path in self.paths], columns=["text", "weight", "chains", "triples"]
        )

    def with_labels(self, labels: Mapping[str, str]) -> Answer:
        """A copy for people to read, in which each entity or relation that has a label goes by it."""
        head, relation, tail = (labels.get(name, name) for name in self.triple)
        paths = [path.with_labels(labels) for path in self.paths]
        return replace(self, head=head, relation=relation, tail=tail, paths=paths, graph=None)

    def plot(self) -> Figure:
        """Draw the paths, each as thick as its weight. Needs the ``plot`` extra."""
        from pyg_dapath.report.evidence import plot_answer

        return plot_answer(self)

    def to_networkx(self) -> nx.MultiDiGraph:
        """The paths' facts, keyed by relation. An edge's ``weight`` is that of all the paths through it."""
        import networkx as nx

        network = nx.MultiDiGraph(head=self.head, relation=self.relation, tail=self.tail)
        network.add_nodes_from([self.head, self.tail])
        for (head, relation, tail), weight in self._fact_weights().items():
            network.add_edge(head, tail, relation, relation=relation, weight=weight)
        return network

    def to_pyg(self, graph: KnowledgeGraph | None = None) -> Explanation:
        """An ``edge_mask`` over the ``edge_index`` of a graph, by default the answer's own.

        It holds the weights of :meth:`to_networkx`, scaled so that the largest is 1, and 0 elsewhere.
        """
        from torch_geometric.explain import Explanation

        graph = self.graph if graph is None else graph
        if graph is None:
            raise ValueError("This answer has no graph of its own. Pass the one that its names belong to.")
        weights = self._fact_weights()
        facts = graph.ids(list(weights))
        absent = facts[~graph.contains(facts)]
        if len(absent):
            raise ValueError(f"This graph lacks the fact {graph.names(absent[:1])[0]}, which a path uses.")
        scaled = pd.Series(list(weights.values()), graph.keys(facts), float) / max(
            weights.values(), default=1
        )
        mask = scaled.reindex(graph.keys(graph.facts), fill_value=0.0)
        return Explanation(
            edge_index=graph.edge_index,
            edge_type=graph.edge_type,
            edge_mask=torch.tensor(mask.to_numpy(), dtype=torch.float32),
            num_nodes=graph.num_entities,
        )

    def _fact_weights(self) -> dict[Triple, float]:
        weights: dict[Triple, float] = defaultdict(float)
        for path in self.paths:
            for fact in dict.fromkeys(path.triples):
                weights[fact] += path.weight
        return weights

    def __repr__(self) -> str:
        known = ", already known" if self.known else ""
        chance = f"probability {self.probability:.2f}, from {self.low:.2f} to {self.high:.2f}"
        title = f"{' '.join(self.triple)}  ({chance}; share {self.share:.2f}{known})"
        lines = [
            f"{path.weight:+6.2f}  {path}"
            + (f"  (and {path.chains - 1:,} more like it)" if path.chains > 1 else "")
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
            "low",
            "high",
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
        table = self.to_pandas()[["entity", "probability", "low", "high", "share", "reason"]]
        with pd.option_context("display.max_colwidth", None):
            return table.to_html(index=False, float_format="{:.2f}".format)


def suggested_answers(table: pd.DataFrame) -> Answers:
    """The rows of :meth:`~pyg_dapath.DAPathAgent.suggest` as answers."""
    rows = table.drop(columns="reason").to_dict("records")
    return Answers(Answer(**row, side="tail", known=False) for row in rows)  # type: ignore[arg-type]
