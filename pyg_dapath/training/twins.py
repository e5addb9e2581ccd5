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


def _link_counts(graph: KnowledgeGraph, facts: np.ndarray) -> dict[int, np.ndarray]:
    """For each relation, the share of its facts whose head each step links to its tail."""
    facts = facts[:: len(facts) // _MOST_FACTS_COMPARED + 1]
    linked = links(graph.index, facts[:, 0], facts[:, 2])
    order = np.argsort(facts[:, 1], kind="stable")
    relations, starts = np.unique(facts[order, 1], return_index=True)
    groups = (linked[rows] for rows in np.split(order, starts[1:]))
    return {
        relation: np.bincount(steps[steps >= 0], minlength=graph.index.num_steps) / len(steps)
        for relation, steps in zip(relations.tolist(), groups, strict=False)
    }


def merge_twins(graph: KnowledgeGraph) -> np.ndarray:
    """``[steps]``: the first of each step's twins, which is the step itself if it has none.

    A mirror (``employs`` for ``works_for``) is a twin of the inverse step, and a symmetric relation is a twin
    of its own inverse.
    """
    overlap = _link_counts(graph, graph.facts[graph.facts[:, 0] != graph.facts[:, 2]])
    sizes = np.bincount(graph.facts[:, 1], minlength=graph.num_relations)
    merged = np.arange(2 * graph.num_relations)
    for relation, shares in overlap.items():
        for other in np.flatnonzero(shares >= _TWIN_OVERLAP).tolist():
            back = overlap.get(other // 2)
            mutual = back is not None and back[2 * relation + other % 2] >= _TWIN_OVERLAP
            if mutual and min(sizes[relation], sizes[other // 2]) >= _LEAST_TWIN_FACTS:
                for one, two in ((2 * relation, other), (2 * relation + 1, other ^ 1)):
                    first, last = sorted((merged[one], merged[two]))
                    merged[merged == last] = first
    return merged


def keep_rates(graph: KnowledgeGraph, merged: np.ndarray, valid: np.ndarray) -> dict[int, np.ndarray]:
    """For each relation, how often each other step between a training pair should stay visible.

    Training questions then look like the validation facts: if those come without their twins, or with no
    other edge at all, so do most training questions.
    """
    trained, asked = _link_counts(graph, graph.facts), _link_counts(graph, valid)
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
