"""What each edge type learns from, and which facts are held out to check it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.arrays import split_by
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import as_edges, as_facts, edge_type_of, is_inverse, oriented, relation_of
from pyg_dapath.kernels.lookup import types_between
from pyg_dapath.rules.equivalence import Overlaps, PairTable, merged_keys
from pyg_dapath.training.settings import SharedSettings

#: The column of a fact that each value of ``holdout_by`` names.
END_COLUMN = {"head": 0, "tail": 2}
# A relation with fewer facts than this is cross-validated instead, if it has at least the second number.
_LEAST_FACTS_TO_HOLD_OUT, _LEAST_FACTS_TO_CHECK = 50, 4
# One that is taught by examples is not, so it spares a fact sooner.
_LEAST_EXAMPLES_TO_HOLD_OUT = 10
_FOLDS = 3
# More held-out facts of one relation than this would add time, and little precision.
_MOST_HELD_OUT = 500
# Validation facts are of new entities if this many more of them, as a share, are than chance would make.
_MOSTLY_NEW = 0.4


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
    fold: int = 0  # above 0 in cross-validation, where the held-out pairs stay in the graph

    @property
    def loops(self) -> bool:
        return bool((self.true[:, 0] == self.true[:, 1]).any())


class DataSplit(NamedTuple):
    graph: KnowledgeGraph  # without the held-out facts
    relations: list[RelationData]
    folds: list[RelationData]  # of the relations too small to hold facts out
    held_out: np.ndarray  # [n, 3]
    is_given: bool  # whether those are the user's validation facts, which the graph never had
    new_end: dict[int, int]  # where a relation's questions are about entities that lack it, their column

    @property
    def edges(self) -> np.ndarray:
        """``[n, 3]``: every true (head, edge type, answer) that is learned from."""
        return np.concatenate([np.insert(data.true, 1, data.edge_type, axis=1) for data in self.relations])


def split_facts(
    graph: KnowledgeGraph,
    merged_type: np.ndarray,
    overlaps: Overlaps,
    supervision: Supervision,
    settings: SharedSettings,
    seed: int,
) -> DataSplit:
    edge_types, true, false, valid = supervision
    rng = np.random.default_rng(seed)
    learned = np.unique(relation_of(np.array(edge_types))).tolist()
    new_end = (
        dict.fromkeys(learned, END_COLUMN[settings.holdout_by]) if settings.holdout_by in END_COLUMN else {}
    )
    if valid is None:
        own = np.concatenate(
            [graph.facts[np.isin(graph.facts[:, 1], np.setdiff1d(learned, true[:, 1]))], true]
        )
        keys = merged_keys(as_edges(own), merged_type, graph.num_entities)
        valid = own[
            np.isin(keys, keys[_choose(own, keys, set(true[:, 1].tolist()), new_end, settings.holdout, rng)])
        ]
        graph = without_facts(graph, merged_type, np.r_[valid, _near_copies(graph, overlaps, valid, rng)])
    elif not new_end:
        new_end = _new_ends(graph, valid)
    true, valid = true[~np.isin(graph.keys(true), graph.keys(valid))], rng.permutation(valid)

    facts, positives, negatives, held_out = (split_by(x[:, 1], x) for x in (graph.facts, true, false, valid))
    nothing, relations, folds = np.empty((0, 3), np.int64), [], []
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
        relations.append(data := RelationData(edge_type, *(oriented(part, edge_type) for part in rows)))  # type: ignore[arg-type]
        is_small = _LEAST_FACTS_TO_CHECK <= len(data.true) < _LEAST_FACTS_TO_HOLD_OUT * (2 if new_end else 1)
        if is_small and settings.holdout and not len(data.held_out) and relation not in positives:
            keys = merged_keys(as_edges(rows[0]), merged_type, graph.num_entities)
            distinct, group = np.unique(keys, return_inverse=True)
            fold = 1 + np.random.default_rng([seed, relation]).permutation(len(distinct))[group] % _FOLDS
            folds += [
                data._replace(true=data.true[fold != i], held_out=data.true[fold == i], fold=i)
                for i in np.unique(fold).tolist()
            ]
    return DataSplit(graph, relations, folds, valid, supervision.valid is not None, new_end)


def without_facts(graph: KnowledgeGraph, merged_type: np.ndarray, facts: np.ndarray) -> KnowledgeGraph:
    """The graph less some facts and their equivalents."""
    if not len(facts):
        return graph
    keys, removed = (merged_keys(as_edges(x), merged_type, graph.num_entities) for x in (graph.facts, facts))
    return graph.with_facts(graph.facts[~np.isin(keys, removed)])


def _choose(
    facts: np.ndarray,
    keys: np.ndarray,
    labelled: set[int],
    new_end: dict[int, int],
    share: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """The rows of a share of each relation's facts, or of all the facts of a share of its entities."""
    distinct = np.flatnonzero(~pd.Index(keys).duplicated())
    chosen = [distinct[:0]]
    for relation, rows in split_by(facts[distinct, 1], distinct).items():
        if len(rows) >= (_LEAST_EXAMPLES_TO_HOLD_OUT if relation in labelled else _LEAST_FACTS_TO_HOLD_OUT):
            rows = np.flatnonzero(facts[:, 1] == relation) if relation in new_end else rows
            unit = facts[rows, new_end[relation]] if relation in new_end else rows
            units = np.unique(unit)
            count = min(int(np.ceil(share * len(units))), len(units) - 1, _MOST_HELD_OUT)
            chosen.append(rows[np.isin(unit, rng.choice(units, count, replace=False))])
    return np.concatenate(chosen)


def _near_copies(
    graph: KnowledgeGraph, overlaps: Overlaps, facts: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The facts that would be missing along with these, as they mostly repeat them."""
    row, other = types_between(graph.index, facts[:, 0], facts[:, 2])
    together = PairTable.of(overlaps.edge_type, overlaps.other, overlaps.missing_together)
    chance = together.look_up(edge_type_of(facts[row, 1]), other)
    goes = rng.random(len(facts))[row] < chance
    # A small relation is not emptied for the sake of another's check.
    lost = np.bincount(relation_of(other[goes]), minlength=graph.num_relations)
    goes &= (2 * lost <= np.bincount(graph.facts[:, 1], minlength=graph.num_relations))[relation_of(other)]
    return as_facts(facts[row[goes], 0], other[goes], facts[row[goes], 2])


def _new_ends(graph: KnowledgeGraph, valid: np.ndarray) -> dict[int, int]:
    """The relations whose validation facts were held out by whole entities, with that end's column."""
    found, facts = {}, split_by(graph.facts[:, 1], graph.facts)
    for relation, asked in split_by(valid[:, 1], valid).items():
        if relation in facts and len(asked) >= _LEAST_EXAMPLES_TO_HOLD_OUT:
            for column in END_COLUMN.values():
                ends, counts = np.unique(facts[relation][:, column], return_counts=True)
                if (
                    1 - np.isin(asked[:, column], ends).mean()
                    > (counts == 1).sum() / counts.sum() + _MOSTLY_NEW
                ):
                    found[relation] = column
    return found
