"""What each edge type learns from, and which facts are held out to check it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.arrays import split_by
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import as_edges, is_inverse, oriented, relation_of
from pyg_dapath.rules.equivalence import merged_keys

# A relation with fewer facts needs them all for learning.
_LEAST_FACTS_TO_SPARE_ONE = 10
# More held-out facts of one relation than this would add time, and little precision.
_MOST_HELD_OUT = 500


class Supervision(NamedTuple):
    """What the user asked for, in ids."""

    edge_types: list[int]
    true: np.ndarray  # [n, 3] positive examples. A relation that has any learns its tails from those alone
    false: np.ndarray  # [n, 3] negative examples
    valid: np.ndarray | None  # [n, 3] true facts outside the graph


class RelationData(NamedTuple):
    """The (head, answer) pairs of one edge type."""

    edge_type: int
    true: np.ndarray  # [n, 2]
    false: np.ndarray  # [n, 2] the user's known negatives
    held_out: np.ndarray  # [n, 2] true, and not learned from

    @property
    def loops(self) -> bool:
        return bool((self.true[:, 0] == self.true[:, 1]).any())


class DataSplit(NamedTuple):
    graph: KnowledgeGraph  # without the held-out facts
    relations: list[RelationData]
    held_out: np.ndarray  # [n, 3]

    @property
    def edges(self) -> np.ndarray:
        """``[n, 3]``: every true (head, edge type, answer) that is learned from."""
        return np.concatenate([np.insert(data.true, 1, data.edge_type, axis=1) for data in self.relations])


def split_facts(
    graph: KnowledgeGraph, merged_type: np.ndarray, supervision: Supervision, holdout: float, seed: int
) -> DataSplit:
    edge_types, true, false, valid = supervision
    if valid is None:
        learned = np.setdiff1d(relation_of(np.array(edge_types)), true[:, 1])
        own = np.concatenate([graph.facts[np.isin(graph.facts[:, 1], learned)], true])
        keys, all_keys = (
            merged_keys(as_edges(x), merged_type, graph.num_entities) for x in (own, graph.facts)
        )
        chosen = _choose(own, keys, holdout, seed)
        valid, graph = own[np.isin(keys, chosen)], graph.with_facts(graph.facts[~np.isin(all_keys, chosen)])
    true = true[~np.isin(graph.keys(true), graph.keys(valid))]
    valid = np.random.default_rng(seed).permutation(valid)

    facts, positives, negatives, held_out = (split_by(x[:, 1], x) for x in (graph.facts, true, false, valid))
    nothing, relations = np.empty((0, 3), np.int64), []
    for edge_type in edge_types:
        relation = relation_of(edge_type)
        labelled = not is_inverse(edge_type) and relation in positives
        rows = (
            positives[relation] if labelled else facts.get(relation, nothing),
            negatives.get(relation, nothing) if labelled else nothing,
            held_out.get(relation, nothing)[:_MOST_HELD_OUT],
        )
        if not len(rows[0]):
            raise ValueError(f"Every true fact of {graph.relations[relation]!r} is a validation fact.")
        relations.append(RelationData(edge_type, *(oriented(part, edge_type) for part in rows)))
    return DataSplit(graph, relations, valid)


def _choose(facts: np.ndarray, keys: np.ndarray, share: float, seed: int) -> np.ndarray:
    """The keys of a share of each relation's facts."""
    distinct = np.flatnonzero(~pd.Index(keys).duplicated())
    chosen, rng = [distinct[:0]], np.random.default_rng(seed)
    for rows in split_by(facts[distinct, 1], distinct).values():
        if len(rows) >= _LEAST_FACTS_TO_SPARE_ONE:
            count = min(int(np.ceil(share * len(rows))), len(rows) - 1, _MOST_HELD_OUT)
            chosen.append(rng.choice(rows, count, replace=False))
    return keys[np.concatenate(chosen)]
