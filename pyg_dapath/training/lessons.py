"""What each relation and direction learns from, and which facts are held out to check it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.paths.lookup import oriented, split_by

# A relation with fewer facts needs them all for learning.
_LEAST_FACTS_TO_SPARE_ONE = 10
#: More held-out facts of one relation than this would add time, and little precision.
MOST_HELD_OUT = 500


class Lesson(NamedTuple):
    """The (head, answer) pairs of one step."""

    step: int
    true: np.ndarray  # [n, 2]
    false: np.ndarray  # [n, 2] the user's known negatives
    held_out: np.ndarray  # [n, 2] true, and not in the graph that is learned from


class Syllabus(NamedTuple):
    graph: KnowledgeGraph  # without the held-out facts
    lessons: list[Lesson]
    held_out: np.ndarray  # [n, 3]


def plan_lessons(
    graph: KnowledgeGraph,
    merged: np.ndarray,
    steps: list[int],
    examples: np.ndarray,
    labels: np.ndarray,
    valid: np.ndarray | None,
    holdout: float,
    seed: int,
) -> Syllabus:
    """Split the facts of the steps. A relation with ``examples`` learns its tails from those alone."""
    true = np.unique(examples[labels], axis=0)
    false = np.unique(examples[~labels], axis=0)
    false = false[~np.isin(graph.keys(false), graph.keys(true))]
    if valid is None:
        own = graph.facts[np.isin(graph.facts[:, 1], np.setdiff1d(np.array(steps) // 2, true[:, 1]))]
        valid = _hold_out(graph, merged, np.concatenate([own, true]), holdout, seed)
        unseen = _twin_keys(graph, merged, valid)
        graph = graph.with_facts(graph.facts[~np.isin(_twin_keys(graph, merged, graph.facts), unseen)])
    true = true[~np.isin(graph.keys(true), graph.keys(valid))]
    valid = valid[np.random.default_rng(seed).permutation(len(valid))]

    facts, positives, negatives, held_out = (split_by(x[:, 1], x) for x in (graph.facts, true, false, valid))
    nothing = np.empty((0, 3), np.int64)
    lessons = []
    for step in steps:
        relation = step // 2
        labelled = step % 2 == 0 and relation in positives
        rows = (
            positives[relation] if labelled else facts.get(relation, nothing),
            negatives.get(relation, nothing) if labelled else nothing,
            held_out.get(relation, nothing),
        )
        if not len(rows[0]):
            raise ValueError(f"Every true fact of {graph.relations[relation]!r} is a validation fact.")
        lessons.append(Lesson(step, *(oriented(part, step) for part in rows)))
    return Syllabus(graph, lessons, valid)


def pairs_of(lessons: list[Lesson]) -> np.ndarray:
    """``[n, 3]``: every true (head, step, answer)."""
    return np.concatenate([np.insert(lesson.true, 1, lesson.step, axis=1) for lesson in lessons])


def _twin_keys(graph: KnowledgeGraph, merged: np.ndarray, facts: np.ndarray) -> np.ndarray:
    """One integer for each fact, which its twins share."""
    head, relation, tail = facts.T
    size, steps = graph.num_entities, len(merged)
    forward = (head * steps + merged[2 * relation]) * size + tail
    return np.minimum(forward, (tail * steps + merged[2 * relation + 1]) * size + head)


def _hold_out(
    graph: KnowledgeGraph, merged: np.ndarray, facts: np.ndarray, share: float, seed: int
) -> np.ndarray:
    """A share of each relation's facts, each with its twins."""
    keys = _twin_keys(graph, merged, facts)
    distinct = np.flatnonzero(~pd.Index(keys).duplicated())
    chosen, rng = [np.empty(0, np.int64)], np.random.default_rng(seed)
    for rows in split_by(facts[distinct, 1], distinct).values():
        if len(rows) >= _LEAST_FACTS_TO_SPARE_ONE:
            count = min(int(np.ceil(share * len(rows))), len(rows) - 1, MOST_HELD_OUT)
            chosen.append(rng.choice(rows, count, replace=False))
    return facts[np.isin(keys, keys[np.concatenate(chosen)])]
