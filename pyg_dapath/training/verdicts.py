"""Correct each relation's probabilities by how people judged its suggestions."""

import numpy as np

from pyg_dapath.arrays import split_by
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import as_edges
from pyg_dapath.inference.asking import judge
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.parallel import Spread

_CORRECTIONS = np.linspace(-6, 6, 121)
# How far a relation's correction is expected to be from that of all relations, and that from zero.
_OWN_SPREAD, _OVERALL_SPREAD = 1.0, 0.5
# A less probable fact was hardly ever suggested, so its verdict says nothing about suggestions.
_LEAST_PROBABILITY = 0.03
_MOST_VERDICTS = 20_000


def learn_from_verdicts(predictor: Predictor, graph: KnowledgeGraph, spread: Spread) -> None:
    """``predictor`` must not know that the graph's rejected facts are settled."""
    model, facts = predictor.model, np.r_[graph.confirmed_facts, graph.rejected_facts]
    if model.second_look is None:
        return
    rows = np.flatnonzero(
        np.isin(as_edges(facts)[:, 1], list(filter(model.is_two_sided, model.relation_models)))
    )
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_VERDICTS]
    chance = judge(predictor, as_edges(facts[rows]), spread, shares=False).probability
    rows, chance = rows[chance >= _LEAST_PROBABILITY], chance[chance >= _LEAST_PROBABILITY]
    if not len(rows):
        return
    logit, sign = np.log(chance / (1 - chance)), np.where(rows < len(graph.confirmed_facts), 1, -1)
    losses = np.zeros((len(model.relations), len(_CORRECTIONS)))
    for relation, own in split_by(facts[rows, 1]).items():
        losses[relation] = np.logaddexp(0, -sign[own] * (logit[own] + _CORRECTIONS[:, None])).sum(axis=1)
    apart = ((_CORRECTIONS - _CORRECTIONS[:, None]) / _OWN_SPREAD) ** 2 / 2
    together = sum((losses[relation] + apart).min(axis=1) for relation in np.unique(facts[rows, 1]))
    overall = np.argmin(together + (_CORRECTIONS / _OVERALL_SPREAD) ** 2 / 2)
    model.second_look.correction = _CORRECTIONS[np.argmin(losses + apart[overall], axis=1)]
