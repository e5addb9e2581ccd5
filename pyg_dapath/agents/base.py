"""The questions that a fitted agent answers."""

import warnings
from collections.abc import Iterable
from copy import copy
from functools import lru_cache
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_dapath.agents import tables
from pyg_dapath.agents.answers import Answer, Answers
from pyg_dapath.agents.inputs import Queries, listed_names, parse_queries, whole_number
from pyg_dapath.agents.model import Event, Model
from pyg_dapath.agents.model_file import Saved, write_model
from pyg_dapath.agents.reasoner import NotLearnedError, Reasoner, Verdicts
from pyg_dapath.agents.records import FilePath
from pyg_dapath.agents.settings import SharedSettings
from pyg_dapath.agents.suggestions import find_suggestions
from pyg_dapath.cluster import spread_over
from pyg_dapath.graph import Facts, KnowledgeGraph, Names, as_graph
from pyg_dapath.graph.knowledge_graph import name_table
from pyg_dapath.paths.lookup import split_by
from pyg_dapath.paths.terrain import Terrain

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData

Side = Literal["head", "tail"]


class NotFittedError(RuntimeError, ValueError):
    """An agent that was asked something before ``fit``."""


class Agent:
    """What every agent can do once it is fitted."""

    #: The agent's name in model files and on the command line.
    kind: ClassVar[str]
    preset: str
    seed: int
    settings: SharedSettings
    _fitted: Reasoner | None = None

    def _attach(self, model: Model, graph: KnowledgeGraph, terrain: Terrain | None = None) -> None:
        self._fitted = Reasoner(model, graph, self.settings, terrain)

    @property
    def _reasoner(self) -> Reasoner:
        if self._fitted is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit(graph) first.")
        return self._fitted

    @property
    def graph(self) -> KnowledgeGraph:
        """The facts that answers are drawn from."""
        return self._reasoner.given

    @property
    def relations(self) -> list[str]:
        """The relations that were learned."""
        model = self._reasoner.model
        return [model.relations[step // 2] for step in model.skills if step % 2 == 0]

    @property
    def quality(self) -> pd.DataFrame:
        """For each relation, the filtered MRR on held-out facts beside that of the most frequent answers."""
        return tables.quality(self._reasoner.model)

    @property
    def history(self) -> list[Event]:
        """The events that the fit sent to its callback."""
        return self._reasoner.model.history

    def predict(
        self,
        head: object = None,
        relation: object = None,
        tail: object = None,
        k: int = 10,
        *,
        candidates: Iterable[object] | None = None,
        include_known: bool = False,
        max_paths: int = 5,
    ) -> Answers:
        """The ``k`` best tails of a head, or heads of a tail, each with its weightiest paths.

        Args:
            candidates: Rank only these entities. Their ``share`` is still a share of all entities.
            include_known: Also rank the answers that the graph holds, each scored as if it were hidden.
            max_paths: The most paths shown for one answer.
        """
        if relation is None or (head is None) == (tail is None):
            raise ValueError("Give a relation, and exactly one of head and tail.")
        reasoner, k = self._reasoner, whole_number(k, "k")
        step = self._step(relation, "head" if head is None else "tail")
        start = self._entity(tail if head is None else head)
        known = reasoner.known_answers(step, start)
        if candidates is None:
            parts = [reasoner.best(step, np.array([start]), k)]
            listed = reasoner.best_known(step, start, k) if include_known else known[:0]
        else:
            parts, listed = [], np.setdiff1d(self._entities(candidates), [] if include_known else known)
        verdicts = Verdicts.join([*parts, reasoner.judge(step, np.full(len(listed), start), listed)])
        verdicts = verdicts.take(np.argsort(-verdicts.score, kind="stable")[:k])
        return self._answers(step, start, verdicts, max_paths)

    def explain(
        self, head: object, relation: object, tail: object, *, side: Side = "tail", max_paths: int = 10
    ) -> Answer:
        """One fact as an answer for its ``side``. A fact of the graph is explained as if it were hidden."""
        step = self._step(relation, side)
        start, end = map(self._entity, (tail, head) if side == "head" else (head, tail))
        verdicts = self._reasoner.judge(step, np.array([start]), np.array([end]))
        return self._answers(step, start, verdicts, max_paths)[0]

    def predict_many(self, queries: Queries, k: int = 10, paths: bool = False) -> pd.DataFrame:
        """The ``k`` best answers to each of many questions, one to a row.

        A question is ``(head, relation, None)``, ``(None, relation, tail)``, ``(head, relation)``, or a
        dictionary or a table's row with those names. The ``query`` column counts them from 0.
        """
        asked, k = parse_queries(queries), whole_number(k, "k")
        step_of = lru_cache(None, typed=True)(self._step)
        steps = np.array([step_of(relation, side) for _, relation, side in asked], np.int64)
        starts = self.graph.entities.ids(start for start, _, _ in asked)
        found = self._reasoner.best_of_steps(steps, starts, k)
        table = tables.facts(self._reasoner, steps[found.query], starts[found.query], found, paths)
        table.insert(0, "query", found.query)
        first = np.searchsorted(found.query, np.arange(len(asked)))
        table.insert(1, "rank", 1 + np.arange(len(table)) - first[found.query])
        table.insert(2, "entity", self._reasoner.entity_names.take(found.entity))
        return table

    def suggest(
        self,
        relations: Iterable[object] | None = None,
        heads: Iterable[object] | None = None,
        k: int = 100,
        *,
        cluster: str | None = None,
    ) -> pd.DataFrame:
        """The ``k`` likeliest missing facts, of all relations and heads or of some, with their paths.

        ``cluster`` is the address of a Ray cluster to share the search among.
        """
        steps = [
            self._step(name, "tail")
            for name in (self.relations if relations is None else listed_names(relations))
        ]
        starts = None if heads is None else np.unique(self._entities(heads))
        with spread_over(cluster) as spread:
            found = find_suggestions(self._reasoner, sorted(set(steps)), starts, whole_number(k, "k"), spread)
        return tables.facts(self._reasoner, *found, paths=True)

    def rules(self, relation: object, side: Side = "tail") -> pd.DataFrame:
        """The relation paths that lead to a relation's tails, or to its heads, the most useful first."""
        return tables.rules(self._reasoner, self._step(relation, side))

    def score(self, triples: Facts) -> Tensor:
        """``[n]`` scores of each tail given its head. A fact of the graph is scored as if it were hidden."""
        facts = self._facts(triples)
        return self._score(facts, facts[:, 2:], "tail")[:, 0]

    def score_candidates(self, triples: Facts, candidates: Tensor, side: Side = "tail") -> Tensor:
        """``[n, k]`` scores of ``n`` facts, with each of ``[n, k]`` entity ids as their ``side``."""
        facts = self._facts(triples)
        if candidates.dim() != 2 or len(candidates) != len(facts):
            raise ValueError(f"candidates must have shape [{len(facts)}, k], not {list(candidates.shape)}.")
        return self._score(facts, self._entities(candidates.flatten()).reshape(candidates.shape), side)

    def score_all(
        self, relation: object, heads: Iterable[object] | None = None, tails: Iterable[object] | None = None
    ) -> Tensor:
        """``[n, entities]`` scores of every tail of each head, or every head of each tail, unfiltered.

        They equal those of :meth:`score`, except that where a question has more than 16 known answers, those
        are scored with their facts in place instead of each being hidden in turn.
        """
        if (heads is None) == (tails is None):
            raise ValueError("Give exactly one of heads and tails.")
        step = self._step(relation, "head" if heads is None else "tail")
        return torch.from_numpy(
            self._reasoner.score_all(step, self._entities(tails if heads is None else heads))
        )

    def with_graph(self, graph: "KnowledgeGraph | Data | HeteroData") -> Self:
        """A new agent with the same knowledge and other facts. Relations are matched by name."""
        other = copy(self)
        other._attach(self._reasoner.model, as_graph(graph))
        unknown = [other.graph.relations[i] for i in np.flatnonzero(other._reasoner.relation_ids < 0)]
        if unknown:
            warnings.warn(
                f"The agent does not know these relations, and ignores their facts: {unknown}", stacklevel=2
            )
        return other

    def save(self, path: FilePath) -> None:
        """Write the model, its settings and its graph to one file, which :func:`load` reads."""
        write_model(
            path, Saved(self.kind, self.preset, self.seed, self.settings, self.graph, self._reasoner.model)
        )

    def _step(self, relation: object, side: Side) -> int:
        if side not in ("head", "tail"):
            raise ValueError(f"side must be 'head' or 'tail', not {side!r}.")
        relation = self._name(relation, self.graph.relations)
        known = self._reasoner.graph.relations
        if relation not in known and relation in self.graph.relations:
            raise NotLearnedError(f"The agent has not learned the relation {str(relation)!r}.")
        step = 2 * known.id(relation) + (side == "head")
        self._reasoner.skill(step)
        return step

    def _name(self, value: object, names: Names) -> object:
        return names[names.checked(value.reshape(1))[0]] if isinstance(value, Tensor) else value

    def _entity(self, entity: object) -> int:
        return self.graph.entities.id(self._name(entity, self.graph.entities))

    def _entities(self, entities: object) -> np.ndarray:
        names = self.graph.entities
        return (
            names.checked(entities.flatten())
            if isinstance(entities, Tensor)
            else names.ids(listed_names(entities))
        )

    def _facts(self, triples: Facts) -> np.ndarray:
        """Ids in the model's numbering of relations."""
        if isinstance(triples, Tensor):
            facts = self.graph.ids(triples).copy()
            column = pd.Series(facts[:, 1]).map(dict(enumerate(self.graph.relations)))
        else:
            head, column, tail = name_table(triples).T
            facts = np.column_stack(
                [self.graph.entities.ids(head), np.zeros(len(head), np.int64), self.graph.entities.ids(tail)]
            )
        place, names = pd.factorize(column)
        facts[:, 1] = np.array([self._step(name, "tail") // 2 for name in names], np.int64)[place]
        return facts

    def _score(self, facts: np.ndarray, candidates: np.ndarray, side: Side) -> Tensor:
        scores, width = np.empty(candidates.shape, np.float32), candidates.shape[1]
        for relation, rows in split_by(facts[:, 1], np.arange(len(facts))).items():
            step = self._step(self._reasoner.model.relations[relation], side)
            starts = np.repeat(facts[rows, 2 * (step % 2)], width)
            verdicts = self._reasoner.judge(step, starts, candidates[rows].ravel())
            scores[rows] = verdicts.score.reshape(len(rows), width)
        return torch.from_numpy(scores)

    def _answers(self, step: int, start: int, verdicts: Verdicts, max_paths: int) -> Answers:
        return tables.answers(self._reasoner, step, start, verdicts, whole_number(max_paths, "max_paths"))
