"""What every agent does: fit, answer and save."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import copy
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_dapath.agents import tables
from pyg_dapath.agents.answers import Answer, Answers
from pyg_dapath.agents.inputs import Examples, Queries, listed_names, parse_queries, whole_number
from pyg_dapath.agents.model_file import Saved, write_model
from pyg_dapath.agents.progress import progress_bars
from pyg_dapath.agents.settings import settings_of
from pyg_dapath.agents.supervision import supervise
from pyg_dapath.agents.vocabulary import Vocabulary
from pyg_dapath.arrays import join, places, split_by, take
from pyg_dapath.atomic import FilePath
from pyg_dapath.checks import checked_device
from pyg_dapath.cluster import spread_over
from pyg_dapath.graph import Facts, KnowledgeGraph, as_graph
from pyg_dapath.graph.directions import Side, is_inverse, relation_of
from pyg_dapath.inference.model import EntityTypes, Event, Model
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.inference.suggest import find_suggestions
from pyg_dapath.kernels.queries import open_queries
from pyg_dapath.parallel import entry_point
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.checkpoint import Checkpoint
from pyg_dapath.training.context import Callback
from pyg_dapath.training.embeddings import Embeddings
from pyg_dapath.training.fit import fit
from pyg_dapath.training.settings import SharedSettings
from pyg_dapath.training.walks import PathFinder

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.nn import KGEModel


class NotFittedError(RuntimeError, ValueError):
    """An agent that was asked something before ``fit``."""


class Agent(ABC):
    """The agents differ only in how they find paths."""

    #: The agent's name in model files and on the command line.
    kind: ClassVar[str]
    _fitted: tuple[Predictor, Vocabulary] | None = None
    _checkpoint = Checkpoint(None, ())

    def __init__(
        self,
        preset: str = "default",
        seed: int = 0,
        device: torch.device | str | None = None,
        **settings: Any,
    ) -> None:
        self.preset, self.seed, self.device = preset, whole_number(seed, "seed"), checked_device(device)
        self.settings: SharedSettings = settings_of(self.kind, preset, settings)

    @abstractmethod
    def _path_finder(self, embeddings: Embeddings | None) -> PathFinder:
        """How this agent walks."""

    @entry_point
    def fit(
        self,
        graph: "KnowledgeGraph | Data | HeteroData",
        relations: Iterable[object] | None = None,
        valid: "Facts | None" = None,
        examples: Examples | None = None,
        *,
        embeddings: "Tensor | KGEModel | Embeddings | None" = None,
        callback: Callback | None = None,
        progress: bool | None = None,
        checkpoint: FilePath | None = None,
        cluster: str | None = None,
    ) -> Self:
        """Learn to complete the graph.

        Args:
            graph: The known facts.
            relations: Those to learn, in both directions. By default all, or those of ``examples``.
            valid: True facts outside the graph, to calibrate on and to show what questions will look like.
                Those with a name that the graph lacks are passed over. Without any, a share of the graph is
                held out, and put back at the end.
            examples: (head, relation, tail, label) rows. The agent learns to rank these relations' tails.
            embeddings: ``[entities, width]`` vectors or a trained PyG model, for DAPath's policy to read in
                place of TransE's.
            callback: Gets a dictionary after each piece of work: its ``stage``, the work ``done`` of a
                ``total``, and figures such as ``loss``, ``success_rate`` and ``entropy``.
            progress: Whether to show progress on standard error; by default, only in a terminal or notebook.
            checkpoint: A folder for finished pieces of work. The same call resumes from them, and they stay
                until the model is saved.
            cluster: The address of a Ray cluster, such as ``"auto"``, to share the relations among.
        """
        graph, supervision = supervise(as_graph(graph), relations, valid, examples)
        vectors = None if embeddings is None else Embeddings.of(embeddings, graph)
        inputs = [
            self.settings,
            self.seed,
            self.device,
            graph.relations,
            graph.num_entities,
            graph.entity_types,
        ]
        inputs += [graph.facts, *supervision, *(x.cpu().numpy() for x in vectors or ())]
        find_paths, pieces = self._path_finder(vectors), Checkpoint(checkpoint, inputs)
        with (
            spread_over(cluster) as spread,
            progress_bars(progress) as draw,
            torch.inference_mode(False),
            torch.enable_grad(),
        ):

            def report(event: Event) -> None:
                draw(event)
                if callback is not None:
                    callback(dict(event))

            how: dict[str, Any] = {
                "seed": self.seed,
                "device": self.device,
                "checkpoint": pieces,
                "spread": spread,
            }
            predictor = fit(graph, supervision, find_paths, self.settings, **how, callback=report)
        self._fitted, self._checkpoint = (predictor, Vocabulary(predictor.model, graph)), pieces
        return self

    def _attach(self, model: Model, graph: KnowledgeGraph) -> None:
        names = Vocabulary(model, graph)
        paths, types = (
            PathGraph.of(names.renumbered(), model.merged_type),
            EntityTypes.of(graph, model.entity_types),
        )
        self._fitted = Predictor(model, paths, types, self.settings), names

    def _require_fit(self) -> tuple[Predictor, Vocabulary]:
        if self._fitted is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit(graph) first.")
        return self._fitted

    @property
    def _predictor(self) -> Predictor:
        return self._require_fit()[0]

    @property
    def _names(self) -> Vocabulary:
        return self._require_fit()[1]

    @property
    def graph(self) -> KnowledgeGraph:
        """The facts that answers are drawn from."""
        return self._names.graph

    @property
    def relations(self) -> list[str]:
        """The relations that were learned."""
        model = self._predictor.model
        return [model.relations[relation_of(each)] for each in model.relation_models if not is_inverse(each)]

    @property
    def quality(self) -> pd.DataFrame:
        """For each relation, the filtered MRR on held-out facts beside that of the most frequent answers."""
        return tables.quality(self._predictor.model)

    @property
    def history(self) -> list[Event]:
        """The events that the fit sent to its callback."""
        return self._predictor.model.history

    @entry_point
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
        predictor, k = self._predictor, whole_number(k, "k")
        edge_type = self._names.edge_type(relation, "head" if head is None else "tail")
        start = self._names.entity(tail if head is None else head)
        known = predictor.known_answers(edge_type, start)
        if candidates is None:
            parts = [predictor.predict(open_queries(edge_type, np.array([start])), k=k)]
            listed = predictor.best_known(edge_type, start, k) if include_known else known[:0]
        else:
            parts, listed = [], np.setdiff1d(self._names.entities(candidates), [] if include_known else known)
        predictions = join([*parts, predictor.judge(edge_type, np.full(len(listed), start), listed)])
        predictions = take(predictions, np.argsort(-predictions.score, kind="stable")[:k])
        return tables.answers(
            *self._require_fit(), edge_type, start, predictions, whole_number(max_paths, "max_paths")
        )

    @entry_point
    def explain(
        self, head: object, relation: object, tail: object, *, side: Side = "tail", max_paths: int = 10
    ) -> Answer:
        """One fact as an answer for its ``side``. A fact of the graph is explained as if it were hidden."""
        edge_type = self._names.edge_type(relation, side)
        start, end = map(self._names.entity, (tail, head) if side == "head" else (head, tail))
        predictions = self._predictor.judge(edge_type, np.array([start]), np.array([end]))
        return tables.answers(
            *self._require_fit(), edge_type, start, predictions, whole_number(max_paths, "max_paths")
        )[0]

    @entry_point
    def predict_many(self, queries: Queries, k: int = 10, paths: bool = False) -> pd.DataFrame:
        """The ``k`` best answers to each of many questions, one to a row.

        A question is ``(head, relation, None)``, ``(None, relation, tail)``, ``(head, relation)``, or a
        dictionary or a table's row with those names. The ``query`` column counts them from 0.
        """
        asked, k = parse_queries(queries), whole_number(k, "k")
        type_of = lru_cache(None, typed=True)(self._names.edge_type)
        edge_types = np.array([type_of(relation, side) for _, relation, side in asked], np.int64)
        starts = self.graph.entities.ids(start for start, _, _ in asked)
        found = self._predictor.best(edge_types, starts, k)
        table = tables.facts(*self._require_fit(), edge_types[found.query], starts[found.query], found, paths)
        table.insert(0, "query", found.query)
        table.insert(1, "rank", 1 + places(found.query))
        table.insert(2, "entity", self._names.entity_names.take(found.entity))
        return table

    @entry_point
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
        edge_types = [
            self._names.edge_type(name, "tail")
            for name in (self.relations if relations is None else listed_names(relations))
        ]
        starts = None if heads is None else np.unique(self._names.entities(heads))
        with spread_over(cluster) as spread:
            found = find_suggestions(
                self._predictor, sorted(set(edge_types)), starts, whole_number(k, "k"), spread
            )
        return tables.facts(self._predictor, self._names, *found, paths=True)

    def rules(self, relation: object, side: Side = "tail") -> pd.DataFrame:
        """The relation paths that lead to a relation's tails, or to its heads, the most useful first."""
        return tables.rules(self._names, self._names.edge_type(relation, side))

    @entry_point
    def score(self, triples: Facts) -> Tensor:
        """``[n]`` scores of each tail given its head. A fact of the graph is scored as if it were hidden."""
        edges = self._names.edges(triples)
        return self._score(edges, edges[:, 2:])[:, 0]

    @entry_point
    def score_candidates(self, triples: Facts, candidates: Tensor, side: Side = "tail") -> Tensor:
        """``[n, k]`` scores of ``n`` facts, with each of ``[n, k]`` entity ids as their ``side``."""
        edges = self._names.edges(triples, side)
        if candidates.dim() != 2 or len(candidates) != len(edges):
            raise ValueError(f"candidates must have shape [{len(edges)}, k], not {list(candidates.shape)}.")
        return self._score(edges, self._names.entities(candidates).reshape(candidates.shape))

    @entry_point
    def score_all(
        self, relation: object, heads: Iterable[object] | None = None, tails: Iterable[object] | None = None
    ) -> Tensor:
        """``[n, entities]`` scores of every tail of each head, or every head of each tail, unfiltered.

        They equal those of :meth:`score`, except that where a question has more than 16 known answers, those
        are scored with their facts in place instead of each being hidden in turn.
        """
        if (heads is None) == (tails is None):
            raise ValueError("Give exactly one of heads and tails.")
        edge_type = self._names.edge_type(relation, "head" if heads is None else "tail")
        return torch.from_numpy(
            self._predictor.score_all(edge_type, self._names.entities(tails if heads is None else heads))
        )

    @entry_point
    def with_graph(self, graph: "KnowledgeGraph | Data | HeteroData") -> Self:
        """A new agent with the same knowledge and other facts. Relations are matched by name."""
        other = copy(self)
        other._attach(self._predictor.model, as_graph(graph))
        unknown = [name for name in other.graph.relations if name not in self._names.relations]
        if unknown:
            warnings.warn(
                f"The agent does not know these relations, and ignores their facts: {unknown}", stacklevel=3
            )
        return other

    def save(self, path: FilePath) -> None:
        """Write the model, its settings and its graph to one file, which :func:`load` reads."""
        write_model(
            path, Saved(self.kind, self.preset, self.seed, self.settings, self.graph, self._predictor.model)
        )
        self._checkpoint.discard()

    def _score(self, edges: np.ndarray, candidates: np.ndarray) -> Tensor:
        scores, width = np.empty(candidates.shape, np.float32), candidates.shape[1]
        for edge_type, rows in split_by(edges[:, 1]).items():
            found = self._predictor.judge(
                edge_type, np.repeat(edges[rows, 0], width), candidates[rows].ravel()
            )
            scores[rows] = found.score.reshape(len(rows), width)
        return torch.from_numpy(scores)

    def __repr__(self) -> str:
        fitted = f", {len(self.relations)} relations learned on {self.graph}" if self._fitted else ""
        return f"{type(self).__name__}(preset={self.preset!r}, seed={self.seed}{fitted})"
