"""Facts that say the same thing twice, and how often other edges link a question's pair."""

import numpy as np

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.paths.lookup import links

# Two steps are twins when each links at least this share of the other's pairs.
_TWIN_OVERLAP = 0.75
_LEAST_TWIN_FACTS = 5
# A twin makes a question trivial, so a few such questions teach all there is to know about it.
_LEAST_TWIN_KEEP = 0.15
_PRIOR_LINKS = 10.0
_MOST_FACTS_COMPARED = 500_000


def _link_shares(graph: KnowledgeGraph, facts: np.ndarray) -> dict[int, dict[int, float]]:
    """For each relation, the share of its facts whose head a step links to its tail, where any does."""
    facts = facts[:: len(facts) // _MOST_FACTS_COMPARED + 1]
    linked, sizes = links(graph.index, facts[:, 0], facts[:, 2]), np.bincount(facts[:, 1]).tolist()
    keys, counts = np.unique(
        (facts[:, 1:2] * graph.index.num_steps + linked)[linked >= 0], return_counts=True
    )
    shares: dict[int, dict[int, float]] = {relation: {} for relation in np.flatnonzero(sizes).tolist()}
    for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
        relation, step = divmod(key, graph.index.num_steps)
        shares[relation][step] = count / sizes[relation]
    return shares


def _link_counts(graph: KnowledgeGraph, facts: np.ndarray) -> dict[int, np.ndarray]:
    """The same with a place for every step."""
    shares = _link_shares(graph, facts).items()
    return {
        relation: np.bincount(np.array(list(own), int), list(own.values()), graph.index.num_steps).astype(
            float
        )
        for relation, own in shares
    }


def merge_twins(graph: KnowledgeGraph) -> np.ndarray:
    """``[steps]``: the first of each step's twins, which is the step itself if it has none.

    A mirror (``employs`` for ``works_for``) is a twin of the inverse step, and a symmetric relation is a twin
    of its own inverse.
    """
    overlap = _link_shares(graph, graph.facts[graph.facts[:, 0] != graph.facts[:, 2]])
    sizes = np.bincount(graph.facts[:, 1], minlength=graph.num_relations)
    merged = np.arange(2 * graph.num_relations)
    for relation, shares in overlap.items():
        for other in (step for step, share in shares.items() if share >= _TWIN_OVERLAP):
            mutual = overlap.get(other // 2, {}).get(2 * relation + other % 2, 0) >= _TWIN_OVERLAP
            if mutual and min(sizes[relation], sizes[other // 2]) >= _LEAST_TWIN_FACTS:
                for one, two in ((2 * relation, other), (2 * relation + 1, other ^ 1)):
                    first, last = sorted((merged[one], merged[two]))
                    merged[merged == last] = first
    return merged


def keep_rates(
    graph: KnowledgeGraph, merged: np.ndarray, valid: np.ndarray, relations: list[int]
) -> dict[int, np.ndarray]:
    """For each of the relations, how often each other step between a training pair should stay visible.

    Training questions then look like the validation facts: if those come without their twins, or with no
    other edge at all, so do most training questions.
    """
    own = graph.facts[np.isin(graph.facts[:, 1], np.union1d(relations, valid[:, 1]))]
    trained, asked = _link_counts(graph, own), _link_counts(graph, valid)
    sizes = np.bincount(valid[:, 1], minlength=graph.num_relations)
    for relation, shares in trained.items():
        shares[2 * relation] = 0.0
    expected = {relation: shares * sizes[relation] for relation, shares in trained.items()}
    seen = {
        relation: asked.get(relation, 0.0 * shares) * sizes[relation] for relation, shares in trained.items()
    }
    is_twin = {relation: merged == merged[2 * relation] for relation in trained}

    def overall(twins: bool) -> float:
        found, due = (
            sum(counts[relation][is_twin[relation] == twins].sum() for relation in trained)
            for counts in (seen, expected)
        )
        return (found + (_LEAST_TWIN_KEEP if twins else 1.0)) / (due + 1.0)

    for_twins, for_others = overall(True), overall(False)
    rates = {}
    for relation, twin in is_twin.items():
        prior = np.where(twin, for_twins, for_others)
        rate = (seen[relation] + _PRIOR_LINKS * prior) / (expected[relation] + _PRIOR_LINKS)
        rates[relation] = np.maximum(rate, twin * _LEAST_TWIN_KEEP).astype(np.float32)
    return rates
