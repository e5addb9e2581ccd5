"""Search a whole graph for its likeliest missing facts."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import join, slices, split_by, take
from pyg_dapath.graph.directions import opposite
from pyg_dapath.inference.predictor import NO_PREDICTIONS, Predictions, Predictor
from pyg_dapath.kernels.queries import open_queries
from pyg_dapath.parallel import Spread

#: Past this many questions, only those likeliest to lack an answer are asked.
MOST_QUESTIONS = 100_000
_ANSWERS_A_QUESTION = 10
_QUESTIONS_A_TASK = 4096


class _Task(NamedTuple):
    edge_type: int
    question: np.ndarray  # [n] places among all the questions
    head: np.ndarray  # [n]
    answers_each: int
    answers: int


def find_suggestions(
    predictor: Predictor, edge_types: list[int], heads: np.ndarray | None, k: int, spread: Spread
) -> tuple[np.ndarray, np.ndarray, Predictions]:
    """The edge type, the head and the verdict of the ``k`` most probable facts."""
    if heads is None:
        step_of, head_of = _promising_questions(predictor, edge_types, max(MOST_QUESTIONS, k))
    else:
        step_of, head_of = (
            np.repeat(np.array(edge_types, np.int64), len(heads)),
            np.tile(heads, len(edge_types)),
        )
    # With few questions, one of them may fill much of the table.
    each = min(k, max(_ANSWERS_A_QUESTION, 100 * k // max(len(head_of), 1)))

    rows = split_by(step_of, np.arange(len(step_of)))
    tasks = [
        _Task(edge_type, own[part], head_of[own[part]], each, k)
        for edge_type, own in rows.items()
        for part in slices(len(own), _QUESTIONS_A_TASK)
    ]
    found = _likeliest(join([NO_PREDICTIONS, *spread(_ask, predictor, tasks)]), k)
    return step_of[found.query], head_of[found.query], found


def _likeliest(predictions: Predictions, k: int) -> Predictions:
    return take(predictions, np.argsort(-predictions.probability, kind="stable")[:k])


def _ask(predictor: Predictor, task: _Task) -> Predictions:
    predictions = _likeliest(
        predictor.predict(open_queries(task.edge_type, task.head), k=task.answers_each), task.answers
    )
    return predictions._replace(query=task.question[predictions.query])


def _promising_questions(
    predictor: Predictor, edge_types: list[int], count: int
) -> tuple[np.ndarray, np.ndarray]:
    step_of, head_of, promise = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    for edge_type in edge_types:
        back = predictor.model.relation_models.get(opposite(edge_type))
        heads = np.flatnonzero(predictor.types.allow(None if back is None else back.answer_types))
        step_of, head_of = np.r_[step_of, np.full(len(heads), edge_type)], np.r_[head_of, heads]
        promise = np.r_[promise, predictor.of(edge_type).expected_missing()[heads]]
        if len(promise) > count:
            kept = np.sort(np.argpartition(-promise, count)[:count])
            step_of, head_of, promise = step_of[kept], head_of[kept], promise[kept]
    return step_of, head_of
