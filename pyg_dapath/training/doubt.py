"""Learn what an error looks like in this graph, by making some: a fact with one end swapped for another."""

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from pyg_dapath.arrays import join, split_by, take
from pyg_dapath.graph.directions import opposite
from pyg_dapath.inference.audit import DoubtModel, evidence_against
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.inference.second_look import NUM_FEATURES, Evidence, corrected
from pyg_dapath.kernels.lookup import has_edge
from pyg_dapath.kernels.queries import hiding_queries, open_queries
from pyg_dapath.nn.reranker import Reranker
from pyg_dapath.parallel import Spread
from pyg_dapath.training.missing_share import Surest, learn_missing_odds
from pyg_dapath.training.reranking import Contrast, Draw, train_network

# This many facts are learned from, with as many errors, and at least the second number of each relation.
_FACTS, _LEAST_FACTS = 5000, 16
_USUAL_ERROR_RATE = 0.02
# The rate is read off this share of the errors. The graph's own were learned from, so none is as plain as the
# very plainest made here.
_PLAIN_SHARE = 0.5


def train_doubt(predictor: Predictor, edges: np.ndarray, seed: int, spread: Spread) -> DoubtModel:
    """``edges`` are the graph's facts. Some of them are errors too, which shows how many."""
    num_edge_types = len(predictor.model.merged_type)
    if not len(edges):
        return DoubtModel(Reranker(NUM_FEATURES, num_edge_types), _USUAL_ERROR_RATE, 1.0)
    share = _FACTS / len(edges)
    tasks = [
        (own, min(max(round(share * len(own)), _LEAST_FACTS), len(own)))
        for own in split_by(edges[:, 1], edges).values()
    ]
    parts = list(spread(_sample, (predictor, seed), tasks))
    evidence, contrast = join(part[0] for part in parts), join(part[1] for part in parts)
    labels = torch.from_numpy(contrast.is_fact.astype(np.float32))

    def loss(network: Reranker, draw: Draw) -> torch.Tensor:
        rows, weight = draw(len(labels))
        return weight * binary_cross_entropy_with_logits(
            corrected(network, take(evidence, rows)), labels[rows], reduction="sum"
        )

    network = train_network(loss, len(labels), num_edge_types, seed)
    # Errors are to the graph's facts what facts are to its non-facts, so the same estimate serves.
    surest = Surest.of(corrected(network, evidence).detach().numpy(), contrast, (_PLAIN_SHARE,))
    log_rate, ceiling = learn_missing_odds([surest], np.zeros(1), _USUAL_ERROR_RATE)
    return DoubtModel(network, float(np.exp(log_rate[0])), float(ceiling[0, 0]))


def _sample(shared: tuple[Predictor, int], task: tuple[np.ndarray, int]) -> tuple[Evidence, Contrast]:
    (predictor, seed), (edges, count) = shared, task
    graph, edge_type = predictor.graph, int(edges[0, 1])
    rng = np.random.default_rng([seed, edge_type])
    heads, _, tails = rng.permutation(edges)[:count].T
    parts = [evidence_against(predictor, hiding_queries(graph, edge_type, heads, tails), tails)]
    # An error replaces a fact's tail, or its head, or stands beside the fact.
    for kind, chosen in enumerate(np.array_split(rng.permutation(edges)[:count], 3)):
        asked, (start, end) = (opposite(edge_type), (2, 0)) if kind == 1 else (edge_type, (0, 2))
        by_fact, by_entity = (
            rng.choice(pool, len(chosen)) for pool in (edges[:, end], np.unique(edges[:, end]))
        )
        wrong = np.where(rng.random(len(chosen)) < 0.5, by_fact, by_entity)
        is_error = ~has_edge(graph.original, chosen[:, start], asked, wrong) & (wrong != chosen[:, start])
        kept, replaced = chosen[is_error, start], chosen[is_error, end]
        if len(kept):
            queries = open_queries(asked, kept) if kind == 2 else hiding_queries(graph, asked, kept, replaced)
            parts.append(evidence_against(predictor, queries, wrong[is_error]))
    evidence = join(parts)
    return evidence, Contrast(np.arange(len(evidence.base)) >= count, np.zeros(len(evidence.base)))
