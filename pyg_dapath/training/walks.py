"""Train an agent's walker, and keep the relation paths by which it joined training pairs."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import pad

from pyg_dapath.arrays import split_by
from pyg_dapath.graph import Index, KnowledgeGraph, build_index
from pyg_dapath.graph.directions import as_facts, edge_type_of, opposite, relation_of
from pyg_dapath.kernels.enumeration import enumerate_paths
from pyg_dapath.kernels.queries import hiding_queries
from pyg_dapath.kernels.trie import unpad_paths
from pyg_dapath.rules.links import Links
from pyg_dapath.rules.path_graph import with_links
from pyg_dapath.training.context import Callback, FitContext
from pyg_dapath.training.embeddings import MOST_FACTS_READ, Embeddings, train_embeddings
from pyg_dapath.training.mwalk import SearchTrainingSettings, draw_episodes, train_searcher
from pyg_dapath.training.split import DataSplit
from pyg_dapath.training.walk_settings import WalkSettings
from pyg_dapath.walk import Walker
from pyg_dapath.walk.tree_search import TreeSearch

# A path recurs if it joins this many pairs of one edge type.
_LEAST_RECURRENCE = 3
# Once this many pairs are joined, the policy must have added a path for this share of them.
_PAIRS_TO_JUDGE, _LEAST_ADDED = 200, 0.01
_MOST_EPISODES_A_FACT = 8


class Walked(NamedTuple):
    paths: np.ndarray  # [n, 1 + hops] an edge type, then a path padded with -1; once for each pair joined
    search: TreeSearch | None = None  # if it is to answer questions in place of a path scorer


PathFinder = Callable[[FitContext, DataSplit, Links, Callback], Walked]


def walk_by_policy(
    settings: WalkSettings,
    embeddings: Embeddings | None,
    context: FitContext,
    split: DataSplit,
    links: Links,
    report: Callback,
) -> Walked:
    """DAPath: REINFORCE on walks that see their target."""
    if not settings.walks:
        return Walked(np.empty((0, 1), np.int64))
    from pyg_dapath.training.explore import explore  # imports PyG, which answering does without

    graph, edges, merged_type = split.graph, split.edges, context.graph.merged_type
    most_facts = min(settings.embedding_epochs * len(graph), MOST_FACTS_READ)
    if links.types:
        facts, index = torch.from_numpy(with_links(graph, links)), context.graph.original
        graph = KnowledgeGraph(
            facts[:, ::2].T, facts[:, 1], range(index.num_entities), range(index.num_relations)
        )
        if embeddings is not None:
            more = len(links.values), len(links.types)
            embeddings = Embeddings(
                *(pad(x, (0, 0, 0, rows)) for x, rows in zip(embeddings, more, strict=True))
            )
    if embeddings is None and settings.learn_policy:
        embeddings = train_embeddings(
            graph,
            settings.embedding_width,
            settings.embedding_epochs,
            max_facts=most_facts,
            seed=context.seed,
            device=context.device,
            report=lambda figures: report({"stage": "embeddings", **figures}),
        )

    def walk(index: Index, own: np.ndarray) -> np.ndarray:
        found = explore(
            index,
            np.column_stack([own[:, 0], merged_type[own[:, 1]], own[:, 2]]),
            embeddings,
            replace(settings, walks=min(settings.walks, settings.walks_per_fact * len(own))),
            seed=context.seed,
            device=context.device,
            report=lambda figures: report({"stage": "policy", **figures}),
            is_useful=partial(_adds_paths, context, own) if context.settings.max_hops else None,
        )
        return _both_ways(index, own[:, 1], found.pair, found.steps)

    def without(relation: int) -> Index:
        merged = relation_of(merged_type[edge_type_of(np.append(graph.facts[:, 1], relation))])
        others = graph.facts[merged[:-1] != merged[-1]]
        return build_index(others, graph.num_entities, graph.num_relations, merged_type)

    if settings.keep_relation:
        return Walked(walk(context.graph.merged, edges))
    by_relation = split_by(relation_of(edges[:, 1]), edges).items()
    return Walked(np.concatenate([walk(without(relation), own) for relation, own in by_relation]))


def _adds_paths(context: FitContext, edges: np.ndarray, pair: np.ndarray, paths: np.ndarray) -> bool:
    """Whether the walks keep finding paths that enumeration misses. Only paths that recur could be kept."""
    joined = np.unique(np.column_stack([pair, paths]), axis=0)
    keys = np.column_stack([edges[joined[:, 0], 1], joined[:, 1:]])
    _, path, count = np.unique(keys, axis=0, return_inverse=True, return_counts=True)
    recurs, settings, added = count[path] >= _LEAST_RECURRENCE, context.settings, 0
    for edge_type, own in split_by(keys[recurs, 0], joined[recurs]).items():
        heads, _, tails = edges[np.unique(own[:, 0])[: settings.mined_facts]].T
        limits = settings.max_hops, settings.search_budget, settings.probability_floor, settings.max_paths
        known = enumerate_paths(
            context.graph, hiding_queries(context.graph, edge_type, heads, tails), *limits
        )
        added += sum(walked not in known for walked in unpad_paths(own[:, 1:]))
    pairs = len(np.unique(pair))
    return pairs < _PAIRS_TO_JUDGE or added >= _LEAST_ADDED * pairs


def walk_by_search(
    settings: SearchTrainingSettings, context: FitContext, split: DataSplit, links: Links, report: Callback
) -> Walked:
    """M-Walk: Q-learning on the walks of a tree search, which does not see its target."""
    graph, edges, device = context.graph, split.edges, context.device
    rng, walker = np.random.default_rng(context.seed), Walker(graph.merged, device)
    rows = draw_episodes(edges[:, 1], min(settings.episodes, _MOST_EPISODES_A_FACT * len(edges)), rng)
    queries = context.visibility.queries(graph, edges[rows, 1], edges[rows][:, ::2], rng)
    # Positive examples are true too, though the graph may lack them.
    taught, facts = as_facts(*edges.T), split.graph.facts
    facts = np.r_[facts[np.isin(facts[:, 1], taught[:, 1])], taught]
    known = Walker(build_index(facts, graph.original.num_entities, graph.original.num_relations), device)

    search = TreeSearch.untrained(graph.merged.num_edge_types, settings, context.seed)
    search.network.to(device)
    generator, joined, paths = torch.Generator(device).manual_seed(context.seed), [], []
    for batch in train_searcher(search, walker, known, queries, settings, generator):
        node = batch.last[batch.rewarded & (batch.tree.depth[batch.last] > 0)].unique()
        joined.append(rows[batch.rows][batch.tree.question[node].cpu().numpy()])
        paths.append(batch.tree.edge_types_to(node, walker.group_type).cpu().numpy())
        rates = {
            "success_rate": batch.rewarded.float().mean().item(),
            "reach_rate": batch.rewarded.any(dim=1).float().mean().item(),
        }
        report({"stage": "search", "done": batch.rows.stop, "total": len(rows), "loss": batch.loss, **rates})
    found = _both_ways(graph.merged, edges[:, 1], np.concatenate(joined), np.concatenate(paths))
    return Walked(found, None if settings.path_scorer else search)


def _both_ways(index: Index, edge_type: np.ndarray, pair: np.ndarray, paths: np.ndarray) -> np.ndarray:
    """The distinct paths of each pair under its edge type, and undone under the opposite one."""
    distinct = np.unique(np.column_stack([pair, paths]), axis=0)
    edge_type, paths = edge_type[distinct[:, 0]], distinct[:, 1:]
    back = (paths >= 0).sum(axis=1, keepdims=True) - 1 - np.arange(paths.shape[1])
    undone = np.where(back >= 0, index.inverse[np.take_along_axis(paths, back, axis=1)], -1)
    return np.r_[np.column_stack([edge_type, paths]), np.column_stack([opposite(edge_type), undone])]
