"""Evaluate an agent, or a PyG embedding model, with the same code."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import torch
from torch import Tensor

from pyg_dapath.agents.base import Agent
from pyg_dapath.agents.inputs import Examples, fact_sets, split_test
from pyg_dapath.agents.progress import working
from pyg_dapath.agents.supervision import refuse_known
from pyg_dapath.agents.vocabulary import of_types
from pyg_dapath.arrays import slices
from pyg_dapath.evaluation import (
    CandidateEvaluation,
    Evaluation,
    Sides,
    evaluate_candidates,
    evaluate_ranking,
)
from pyg_dapath.graph import Facts, KnowledgeGraph, as_graph, directions
from pyg_dapath.graph.directions import as_facts, edge_type_of
from pyg_dapath.graph.knowledge_graph import name_table
from pyg_dapath.inference.asking import Ranking
from pyg_dapath.kernels.rank import Scores
from pyg_dapath.parallel import entry_point

if TYPE_CHECKING:
    from torch_geometric.nn import KGEModel

# An embedding model builds a vector for each triple that it scores.
_TRIPLES_AT_ONCE = 2**14
_SCORES_AT_ONCE = 2**21


@entry_point
def evaluate(
    model: Agent | KGEModel,
    test: Facts | Examples,
    known: Facts | list[Facts] | None = None,
    *,
    side: Sides = "both",
    types: Iterable[object] | None = None,
    graph: KnowledgeGraph | None = None,
    cluster: str | None = None,
) -> Evaluation | CandidateEvaluation:
    """Rank every entity for each test fact, leaving out the other true answers.

    Given (head, relation, tail, label) rows instead, rank each head's listed tails: the task protocol.

    Args:
        model: A fitted agent, or a trained PyG ``KGEModel``.
        test: Facts that the graph does not hold. For an agent, an entity that the graph lacks is taken as one
            with no fact.
        known: More true facts to leave out, such as the validation facts, or a list of several such sets.
            The graph's facts and the test's are always left out.
        side: Rank the ``"head"``, the ``"tail"``, or ``"both"``.
        types: Rank only entities of these types, and only where the answer is one.
        graph: The graph that a ``KGEModel`` was trained on, for its facts and names, if not in ``known``.
        cluster: The address of a Ray cluster, to share the ranking of all entities among its workers.
    """
    (facts, labels), parts = split_test(test), fact_sets(known)
    scorer: _AgentScorer | _EmbeddingScorer
    if isinstance(model, Agent):
        if graph is not None:
            model = model.with_graph(graph)
        scorer = _AgentScorer(model, facts)
    elif _is_embedding_model(model):
        graph = next((part for part in [graph, *parts] if isinstance(part, KnowledgeGraph)), graph)
        scorer = _EmbeddingScorer(model, graph)
    else:
        raise TypeError(f"Expected an agent or a KGEModel, not a {type(model).__name__}.")
    graph = scorer.graph
    ids = graph.ids(facts)
    refuse_known(graph, ids if labels is None else ids[labels], "test", "Fit on a graph without them.")
    if labels is not None:
        if types is not None:
            raise ValueError("types does not apply to labelled candidates.")
        return evaluate_candidates(ids, labels, scorer.score(ids))
    others = np.concatenate([ids[:0], *(graph.ids(part, strict=False) for part in parts)])
    ranking = scorer.ranking(ids, side) if isinstance(scorer, _AgentScorer) else scorer
    with working("ranking", cluster) as spread:
        return evaluate_ranking(
            ranking, graph, ids, others[(others >= 0).all(axis=1)], side, spread, of_types(graph, types)
        )


def _is_embedding_model(model: object) -> bool:
    from torch_geometric.nn import KGEModel

    return isinstance(model, KGEModel)


class _AgentScorer:
    def __init__(self, agent: Agent, test: Any) -> None:
        graph = agent.graph
        if not isinstance(test, Tensor):
            names = name_table(test, graph)
            new = [name for name in dict.fromkeys(names[:, [0, 2]].ravel()) if name not in graph.entities]
            if new and (graph.entities.find(names[:, [0, 2]].ravel()) < 0).all():
                graph.entities.id(new[0])  # with no entity in common, these are the wrong facts or graph
            if new:
                graph = graph.extended(new)
                agent = agent.with_graph(graph)
        self.agent, self.graph = agent, graph

    def score(self, facts: np.ndarray) -> np.ndarray:
        return self.agent.score(torch.from_numpy(facts)).numpy()

    def ranking(self, facts: np.ndarray, side: Sides) -> Ranking:
        edge_types = {
            edge_type_of(relation, end == "head"): self.agent._names.edge_type(
                self.graph.relations[relation], end
            )
            for relation in np.unique(facts[:, 1]).tolist()
            for end in get_args(directions.Side)
            if side in (end, "both")
        }
        return Ranking(self.agent._predictor, edge_types)


class _EmbeddingScorer:
    def __init__(self, model: KGEModel, graph: KnowledgeGraph | None) -> None:
        if graph is None:
            none = torch.empty(0, dtype=torch.long)
            graph = KnowledgeGraph(none.view(2, 0), none, range(model.num_nodes), range(model.num_relations))
        self.model, self.graph = model, as_graph(graph)
        if self.graph.num_entities != model.num_nodes or self.graph.num_relations > model.num_relations:
            raise ValueError(
                f"The model has {model.num_nodes} entities and {model.num_relations} relations, "
                f"but the graph has {self.graph.num_entities} and {self.graph.num_relations}."
            )

    def score(self, facts: np.ndarray) -> np.ndarray:
        ids = torch.from_numpy(facts).to(self.model.node_emb.weight.device)
        with torch.no_grad():
            scores = [self.model(*ids[rows].unbind(1)) for rows in slices(len(ids), _TRIPLES_AT_ONCE)]
        return torch.cat(scores).float().cpu().numpy()

    def batch_size(self, edge_type: int) -> int:
        return max(_SCORES_AT_ONCE // self.graph.num_entities, 1)

    def scores(self, edge_type: int, heads: np.ndarray, question: np.ndarray, answer: np.ndarray) -> Scores:
        count = self.graph.num_entities
        facts = as_facts(np.repeat(heads, count), edge_type, np.tile(np.arange(count), len(heads)))
        return Scores.dense(self.score(facts).reshape(-1, count))
