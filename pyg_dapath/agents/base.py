"""What every agent does: fit, answer and save."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_dapath.agents.answers import Answer, Answers
from pyg_dapath.agents.doubts import doubts_table
from pyg_dapath.agents.inputs import Examples, QueryRows, listed_names, parse_queries, whole_number
from pyg_dapath.agents.model_file import Saved, write_model
from pyg_dapath.agents.moving import move_links, warn_of_unknown
from pyg_dapath.agents.ordering import NameOrder
from pyg_dapath.agents.progress import progress_bars, working
from pyg_dapath.agents.settings import settings_of
from pyg_dapath.agents.supervision import supervise, usable_links
from pyg_dapath.agents.tables import answers_to, facts_table, quality_table, rates_table, rules_table
from pyg_dapath.agents.vocabulary import Vocabulary, of_types
from pyg_dapath.arrays import places
from pyg_dapath.atomic import FilePath
from pyg_dapath.checks import checked_device
from pyg_dapath.cluster import spread_over
from pyg_dapath.graph import Facts, KnowledgeGraph, as_graph
from pyg_dapath.graph.directions import Side, as_edges, edges_from, opposite, relation_of
from pyg_dapath.inference.asking import best, judge, rank_entities, rank_relations, score_all
from pyg_dapath.inference.audit import find_doubts
from pyg_dapath.inference.explain import Narrowing
from pyg_dapath.inference.model import EntityTypes, Event, Model
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.inference.suggest import Request, find_suggestions
from pyg_dapath.inference.verdicts import predictor_on
from pyg_dapath.kernels.lookup import has_edge
from pyg_dapath.parallel import entry_point
from pyg_dapath.rules.links import Links
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.checkpoint import Checkpoint
from pyg_dapath.training.context import Callback
from pyg_dapath.training.embeddings import Embeddings
from pyg_dapath.training.fit import fit
from pyg_dapath.training.settings import SharedSettings, Shares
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
        self._settings = settings_of(self.kind, preset, settings)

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
        given, supervision = supervise(as_graph(graph), relations, valid, examples)
        self.settings.stated_shares(given.relations)  # refuses an unknown relation before the work
        order = NameOrder.of(given)
        ordered = order.graph(given)
        supervision = order.supervision(supervision)
        vectors = None if embeddings is None else order.embeddings(Embeddings.of(embeddings, given))
        find_paths = self._path_finder(vectors)
        links = usable_links(ordered)
        inputs = [self.settings, self.seed, self.device, *supervision]
        inputs += [ordered.relations, ordered.num_entities, ordered.entity_types, ordered.facts]
        inputs += [links.types, len(links.values), links.edges, *(x.cpu().numpy() for x in vectors or ())]
        pieces = Checkpoint(checkpoint, inputs)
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

            model = fit(
                ordered,
                links,
                supervision,
                find_paths,
                self.settings,
                seed=self.seed,
                device=self.device,
                checkpoint=pieces,
                spread=spread,
                callback=report,
            )
        del ordered  # or two indices of a large graph would be held at once
        self._attach(model, given, order.restored(links))
        self._checkpoint = pieces
        return self

    def _attach(self, model: Model, graph: KnowledgeGraph, links: Links) -> None:
        names = Vocabulary(model, graph, links)
        own = names.renumbered()
        paths = PathGraph.of(own, model.merged_type, links)
        types = EntityTypes.of(graph, model.entity_types)
        self._fitted = predictor_on(model, own, paths, types, self.settings), names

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
    def settings(self) -> Any:
        """The preset with its overrides. Those that only answering reads may be replaced after the fit."""
        return self._settings

    @settings.setter
    def settings(self, settings: SharedSettings) -> None:
        if self._fitted is not None:
            old, names = self._fitted
            settings.stated_shares(old.model.relations)  # refuses an unknown relation
            self._fitted = (
                Predictor(old.model, old.graph, old.types, settings, old.settled, old.verdicts),
                names,
            )
        self._settings = settings

    @property
    def missing_share(self) -> Shares:
        """Your own figure for the share of true facts that the graph lacks: a number, or one by relation."""
        return self.settings.missing_share

    @missing_share.setter
    def missing_share(self, share: Shares) -> None:
        self.settings = replace(self.settings, missing_share=share)

    @property
    def error_share(self) -> Shares:
        """Your own figure for the share of the graph's facts that are wrong. Both can be set at any time."""
        return self.settings.error_share

    @error_share.setter
    def error_share(self, share: Shares) -> None:
        self.settings = replace(self.settings, error_share=share)

    @property
    def rates(self) -> pd.DataFrame:
        """For each relation, the shares missing and wrong, their ranges, and what each rests on."""
        return rates_table(self._predictor).loc[self.relations]

    @property
    def graph(self) -> KnowledgeGraph:
        """The facts that answers are drawn from."""
        return self._names.graph

    @property
    def relations(self) -> list[str]:
        """The relations that were learned, in the graph's order."""
        model = self._predictor.model
        learned = model.fact_model.relations
        return [model.relations[each] for each in learned[np.argsort(self._names.places[learned])]]

    @property
    def quality(self) -> pd.DataFrame:
        """For each relation, its filtered MRR on held-out facts, beside that of two simple methods."""
        return quality_table(self._predictor.model).loc[self.relations]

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
        types: Iterable[object] | None = None,
        include_known: bool = False,
        max_paths: int = 5,
    ) -> Answers:
        """The ``k`` best tails of a head, or heads of a tail, each with its weightiest paths.

        Given both ends and no relation, it ranks the relations that could join them, by probability.

        Args:
            candidates: Rank only these entities. Their ``share`` is still a share of all entities.
            types: Rank only entities of these types.
            include_known: Also rank the answers that the graph holds, each scored as if it were hidden.
            max_paths: The most paths shown for one answer.
        """
        if (head is None) + (relation is None) + (tail is None) != 1:
            raise ValueError(
                "Give a relation and exactly one of head and tail, or both ends and no relation."
            )
        predictor, names = self._require_fit()
        k = whole_number(k, "k")
        max_paths, wanted = whole_number(max_paths, "max_paths"), of_types(self.graph, types)
        if relation is None:
            if candidates is not None or types is not None:
                raise ValueError("candidates and types narrow entities, and here a relation is asked for.")
            start = names.entity(head)
            ranked = rank_relations(
                predictor, edges_from(start, self._edge_types(None), names.entity(tail)), k, include_known
            )
            return Answers(
                answers_to(predictor, names, each, start, own, max_paths)[0] for each, own in ranked
            )
        edge_type = names.edge_type(relation, "head" if head is None else "tail")
        start, listed = (
            names.entity(tail if head is None else head),
            None if candidates is None else names.entities(candidates),
        )
        found = rank_entities(predictor, edge_type, start, k, listed, wanted, include_known)
        return answers_to(predictor, names, edge_type, start, found, max_paths)

    @entry_point
    def explain(
        self,
        head: object,
        relation: object,
        tail: object,
        *,
        side: Side = "tail",
        max_paths: int = 10,
        via: Iterable[object] = (),
        avoid: Iterable[object] = (),
    ) -> Answer:
        """One fact as an answer for its ``side``. A fact of the graph is explained as if it were hidden.

        ``via`` shows only the chains through any of some relations, entity types or entities, and ``avoid``
        only those clear of them all. Neither changes the figures.
        """
        narrowing = Narrowing(self._names.selection(via), self._names.selection(avoid))
        edge_type = self._names.edge_type(relation, side)
        start, end = map(self._names.entity, (tail, head) if side == "head" else (head, tail))
        predictions = judge(self._predictor, edges_from(start, edge_type, [end]))
        return answers_to(
            *self._require_fit(),
            edge_type,
            start,
            predictions,
            whole_number(max_paths, "max_paths"),
            narrowing,
        )[0]

    @entry_point
    def predict_many(
        self,
        queries: QueryRows,
        k: int = 10,
        paths: bool = False,
        *,
        probabilities: bool = True,
        cluster: str | None = None,
    ) -> pd.DataFrame:
        """The ``k`` best answers to each of many questions, one to a row.

        A question is ``(head, relation, None)``, ``(None, relation, tail)``, ``(head, relation)``, or a
        dictionary or a table's row with those names. The ``query`` column counts them from 0.

        A probability takes a question from the answer's end too. For a large ``k``, ``probabilities=False``
        is many times quicker, and leaves that column and its range out.
        """
        asked, k = parse_queries(queries, self.graph), whole_number(k, "k")
        type_of = lru_cache(None, typed=True)(self._names.edge_type)
        edge_types = np.array([type_of(relation, side) for _, relation, side in asked], np.int64)
        starts = self.graph.entities.ids(start for start, _, _ in asked)
        with working("questions", cluster) as spread:
            found = best(self._predictor, edge_types, starts, k, probabilities, spread)
        edges = edges_from(starts[found.query], edge_types[found.query], found.entity)
        table = facts_table(self._predictor, self._names, edges, found, paths, probabilities)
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
        tails: Iterable[object] | None = None,
        min_probability: float | None = None,
        *,
        types: Iterable[object] | None = None,
        cluster: str | None = None,
    ) -> pd.DataFrame:
        """The ``k`` likeliest missing facts, with their paths. A symmetric or mirrored pair is listed once.

        Args:
            relations: Only facts of these relations; ``heads`` and ``tails`` narrow their ends.
            min_probability: Leave out the facts below it.
            types: Only tails of these types.
            cluster: The address of a Ray cluster to share the search among.
        """
        if min_probability is not None and not 0 <= min_probability <= 1:
            raise ValueError(f"min_probability must be from 0 to 1, not {min_probability!r}.")
        predictor, names = self._require_fit()
        masks = [mask for mask in (names.mask(tails), of_types(self.graph, types)) if mask is not None]
        ends = names.mask(heads), np.all(masks, axis=0) if masks else None
        confirmed = as_edges(names.renumbered_facts(self.graph.confirmed_facts))
        request = Request(
            self._edge_types(relations), *ends, whole_number(k, "k"), min_probability or 0.0, confirmed
        )
        with working("suggestions", cluster) as spread:
            edges, log_ratio, _ = find_suggestions(predictor, request, spread)
        found = judge(predictor, edges, probabilities=False)._replace(log_ratio=log_ratio)
        return facts_table(predictor, names, edges, found, paths=True)

    @entry_point
    def check(self, triples: Facts, *, reasons: bool = True, cluster: str | None = None) -> pd.DataFrame:
        """A row for each fact, in order: its probability, whether the graph holds it, and the reason.

        A fact of the graph is judged as if it were hidden. Without ``reasons`` it is several times quicker.
        """
        edges = self._names.edges(triples)
        with working("facts", cluster) as spread:
            found = judge(self._predictor, edges, spread, shares=False)
        table = facts_table(self._predictor, self._names, edges, found, reasons)
        table["known"] = has_edge(self._predictor.graph.original, *edges.T)
        return table[
            [
                "head",
                "relation",
                "tail",
                "probability",
                "low",
                "high",
                "known",
                *["reason", "paths"] * reasons,
            ]
        ]

    def _edge_types(self, relations: Iterable[object] | None) -> list[int]:
        return sorted(
            set(map(self._names.edge_type, self.relations if relations is None else listed_names(relations)))
        )

    @entry_point
    def audit(
        self, relations: Iterable[object] | None = None, k: int = 100, *, cluster: str | None = None
    ) -> pd.DataFrame:
        """The ``k`` facts of the graph that are likeliest to be wrong. Confirmed ones are never listed.

        ``doubt`` is the chance that a fact is wrong, and ``reason`` the evidence against it. ``alternative``
        is the likeliest replacement, if there is one, and ``paths`` are the alternative's. ``case`` is
        the reason in pieces: words, names and paths.
        """
        predictor, names = self._require_fit()
        k = whole_number(k, "k")
        both_ways = [
            each for each in self._edge_types(None) if opposite(each) in predictor.model.relation_models
        ]
        wanted = both_ways if relations is None and both_ways else self._edge_types(relations)
        for edge_type in wanted:
            names.edge_type(names.relations[relation_of(edge_type)], "head")
        confirmed = as_edges(names.renumbered_facts(self.graph.confirmed_facts))
        edges = as_edges(names.renumbered_facts(self.graph.facts))
        edges = edges[np.isin(edges[:, 1], wanted)]
        # Of a fact and its mirror, that of the graph's earlier relation is listed.
        edges = edges[np.argsort(names.places[relation_of(edges[:, 1])], kind="stable")]
        with working("facts", cluster) as spread:
            found = find_doubts(predictor, edges, confirmed, k, spread)
        return doubts_table(predictor, names, found)

    @entry_point
    def rules(self, relation: object, side: Side = "tail", *, examples: int = 0) -> pd.DataFrame:
        """The relation paths that lead to a relation's tails, or to its heads, the most useful first.

        The first ``examples`` of them get an ``example``: the rule at work on a fact of the graph.
        """
        return rules_table(
            self._predictor,
            self._names,
            self._names.edge_type(relation, side),
            whole_number(examples, "examples"),
        )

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
            score_all(self._predictor, edge_type, self._names.entities(tails if heads is None else heads))
        )

    @entry_point
    def with_graph(self, graph: "KnowledgeGraph | Data | HeteroData") -> Self:
        """A new agent with the same knowledge and other facts. Relations are matched by name."""
        graph = as_graph(graph)
        model = self._predictor.model
        warn_of_unknown(model, graph)
        other = copy(self)
        other._attach(model, graph, move_links(self._names, graph))
        return other

    def save(self, path: FilePath) -> None:
        """Write the model, its settings and its graph to one file, which :func:`load` reads."""
        write_model(
            path,
            Saved(
                self.kind,
                self.preset,
                self.seed,
                self.settings,
                self.graph,
                self._names.links,
                self._predictor.model,
            ),
        )
        self._checkpoint.discard()

    def _score(self, edges: np.ndarray, candidates: np.ndarray) -> Tensor:
        pairs = np.column_stack([np.repeat(edges[:, :2], candidates.shape[1], axis=0), candidates.ravel()])
        return torch.from_numpy(
            judge(self._predictor, pairs, probabilities=False).score.reshape(candidates.shape)
        )

    def __repr__(self) -> str:
        fitted = f", {len(self.relations)} relations learned on {self.graph}" if self._fitted else ""
        return f"{type(self).__name__}(preset={self.preset!r}, seed={self.seed}{fitted})"
