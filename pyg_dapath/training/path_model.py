"""Learn one edge type's paths and scorer: hide each fact in turn, mine paths, draw wrong answers, train."""

from collections import Counter
from dataclasses import replace

import numpy as np
import torch

from pyg_dapath.arrays import places
from pyg_dapath.graph.directions import opposite
from pyg_dapath.inference.ensemble import Ensemble
from pyg_dapath.inference.path_model import PathModel, new_scorer
from pyg_dapath.inference.rule_model import RuleModel
from pyg_dapath.kernels.queries import Queries
from pyg_dapath.kernels.statistics import PathStatistics
from pyg_dapath.kernels.trie import RelationPath
from pyg_dapath.nn.path_scorer import PathScorer
from pyg_dapath.rules.mining import mine_paths, mined_count
from pyg_dapath.rules.path_graph import PathGraph, common_types
from pyg_dapath.rules.screening import answer_popularity
from pyg_dapath.training.batches import build_batches
from pyg_dapath.training.context import FitContext
from pyg_dapath.training.new_entities import NewPairs
from pyg_dapath.training.scoring import fit_scorer
from pyg_dapath.training.settings import SharedSettings
from pyg_dapath.training.sharing import find_families
from pyg_dapath.training.split import RelationData

# Degree features are of the edge types commonest among the heads, among the answers, and in the whole graph.
_DEGREE_TYPES = (40, 40, 10)
# How much the user's labels count one by one, beside their order for each head.
_POINTWISE_WEIGHT = 2.0
# Those labels also say more for each question, so the weights need less of a prior.
_LABELLED_L2 = 0.15
# Training starts from what nearly always holds: the head is not its own answer, and frequent answers recur.
_FIRST_LOOP_LOGIT, _FIRST_FREQUENCY_WEIGHTS = -8.0, (1.0, 2.0)
# No head gives more than one training fact in this many, while other heads have more to give.
_HEADS_AT_LEAST = 4
# About how many paths reach one candidate, which only sizes batches.
_PATHS_A_CANDIDATE = 4


def train_path_model(
    context: FitContext,
    data: RelationData,
    new: NewPairs,
    walked: Counter[RelationPath],
    rng: np.random.Generator,
) -> tuple[RuleModel, float]:
    """The model and its training loss. ``walked`` counts the pairs that each of the walker's paths joined."""
    settings = context.settings
    if len(data.false) and not settings.binary_scorer:
        hops = min(settings.max_hops, settings.labelled_hops)
        settings = replace(settings, max_hops=hops, scorer_l2=_LABELLED_L2 * settings.scorer_l2)
    trained = (
        _train_member(context._replace(settings=settings), data, new, walked, rng)
        for _ in range(settings.committee)
    )
    members, losses = zip(*trained, strict=True)
    return Ensemble.of(list(members)) if len(members) > 1 else members[0], float(np.mean(losses))


def _train_member(
    context: FitContext,
    data: RelationData,
    new: NewPairs,
    walked: Counter[RelationPath],
    rng: np.random.Generator,
) -> tuple[PathModel, float]:
    graph, settings, size = context.union, context.settings, context.graph.original.num_entities
    queries = context.visibility.queries(graph, data.edge_type, _training_pairs(context, data, new, rng), rng)
    popularity = answer_popularity(context.graph, data.true[:, 1], queries.answer % size)
    paths, statistics, merit = mine_paths(
        graph, queries, popularity, walked, context.to_values, data.loops, settings
    )
    model = _untrained(graph, len(context.types.code), data, queries, paths, statistics, settings, rng)
    measured = mined_count(len(queries.head), settings)
    batches, matches = build_batches(context, model, data, queries, measured, rng)
    pointwise = _POINTWISE_WEIGHT * bool(len(data.false))
    families = find_families(paths, statistics, merit)
    loss = fit_scorer(model.scorer, batches, families, pointwise, settings, rng)
    # Half precision halves the model file, and rounding now makes the saved model the same as this one.
    model.scorer.half().float()

    lost, uses = np.zeros((2, len(model.paths)))
    for batch, seen in zip(batches, matches, strict=False):
        _, path, weight = model.lost_without(batch.features, seen, batch.is_answer > 0)
        lost += np.bincount(path, weight, len(lost))
        uses += np.bincount(path, minlength=len(lost))
    model.weights = (lost / np.maximum(uses, 1)).astype(np.float32)
    return model, loss


def _training_pairs(
    context: FitContext, data: RelationData, new: NewPairs, rng: np.random.Generator
) -> np.ndarray:
    pairs, most = rng.permutation(data.true), context.settings.training_facts
    # An answer with no other edge would teach only that isolated entities are good guesses.
    is_linked = context.graph.original.degrees()[pairs[:, 1]] > 1
    pairs = pairs[is_linked] if is_linked.any() else pairs
    if len(pairs) > most:
        # A hub's facts get only the room that the other heads leave.
        order = np.argsort(pairs[:, 0], kind="stable")
        is_surplus = (places(pairs[order, 0]) >= max(most // _HEADS_AT_LEAST, 1))[np.argsort(order)]
        pairs = pairs[np.sort(np.argsort(is_surplus, kind="stable")[:most])]
    if len(new.pairs):
        added = rng.permutation(new.pairs)[
            : int(min(new.share * most, len(pairs) * new.share / (1 - new.share)))
        ]
        kept = most - len(added) if new.share < 0.5 else max(int(len(added) * (1 - new.share) / new.share), 1)
        pairs = rng.permutation(np.r_[pairs[:kept], added])
    return pairs


def _untrained(
    graph: PathGraph,
    num_entities: int,
    data: RelationData,
    queries: Queries,
    paths: list[RelationPath],
    statistics: PathStatistics,
    settings: SharedSettings,
    rng: np.random.Generator,
) -> PathModel:
    original, edge_type, count = graph.original, data.edge_type, len(queries.head)
    groups = queries.head, queries.answer, rng.integers(num_entities, size=count)
    common = (common_types(original, *group) for group in zip(groups, _DEGREE_TYPES, strict=True))
    degree_types = np.unique(np.concatenate([[edge_type, opposite(edge_type)], *common]))
    scorer = new_scorer(settings.binary_scorer, len(paths), len(degree_types))
    scorer.reset_parameters(torch.Generator().manual_seed(int(rng.integers(2**62))))
    with torch.no_grad():
        scorer.path_weight.view(-1)[0] = 0.0 if data.loops else _FIRST_LOOP_LOGIT
        if isinstance(scorer, PathScorer):
            column = 1 + int(np.searchsorted(degree_types, opposite(edge_type)))
            scorer.profile_weight[column, :, 0] = torch.tensor(_FIRST_FREQUENCY_WEIGHTS)
    reached = float(statistics.reach.sum()) / mined_count(count, settings) / _PATHS_A_CANDIDATE
    return PathModel(
        edge_type=edge_type,
        paths=paths,
        statistics=statistics,
        weights=np.zeros(len(paths), np.float32),
        floor=settings.probability_floor,
        closed_walks=data.loops,
        degree_types=degree_types,
        scorer=scorer,
        mean_reached=min(reached + 1, num_entities),
        loops=data.loops,
    )
