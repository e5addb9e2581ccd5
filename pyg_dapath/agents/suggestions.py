"""Search a whole graph for its likeliest missing facts."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.agents.reasoner import Reasoner, Verdicts
from pyg_dapath.parallel import Spread, slices
from pyg_dapath.paths.lookup import split_by

#: Past this many questions, only those likeliest to lack an answer are asked.
MOST_QUESTIONS = 100_000
_ANSWERS_A_QUESTION = 10
_QUESTIONS_A_TASK = 4096


class _Task(NamedTuple):
    step: int
    question: np.ndarray  # [n] places among all the questions
    head: np.ndarray  # [n]
    answers_each: int
    answers: int


def find_suggestions(
    reasoner: Reasoner, steps: list[int], heads: np.ndarray | None, k: int, spread: Spread
) -> tuple[np.ndarray, np.ndarray, Verdicts]:
    """The step, the head and the verdict of the ``k`` most probable facts."""
    if heads is None:
        step_of, head_of = _promising_questions(reasoner, steps, max(MOST_QUESTIONS, k))
    else:
        step_of, head_of = np.repeat(np.array(steps, np.int64), len(heads)), np.tile(heads, len(steps))
    # With few questions, one of them may fill much of the table.
    each = min(k, max(_ANSWERS_A_QUESTION, 100 * k // max(len(head_of), 1)))

    rows = split_by(step_of, np.arange(len(step_of)))
    tasks = [
        _Task(step, own[part], head_of[own[part]], each, k)
        for step, own in rows.items()
        for part in slices(len(own), _QUESTIONS_A_TASK)
    ]
    found = _likeliest(Verdicts.join(list(spread(_ask, reasoner.without_names(), tasks))), k)
    return step_of[found.query], head_of[found.query], found


def _likeliest(verdicts: Verdicts, k: int) -> Verdicts:
    return verdicts.take(np.argsort(-verdicts.probability, kind="stable")[:k])


def _ask(reasoner: Reasoner, task: _Task) -> Verdicts:
    verdicts = _likeliest(reasoner.best(task.step, task.head, task.answers_each), task.answers)
    return verdicts._replace(query=task.question[verdicts.query])


def _promising_questions(reasoner: Reasoner, steps: list[int], count: int) -> tuple[np.ndarray, np.ndarray]:
    step_of, head_of, promise = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0)
    for step in steps:
        heads = reasoner.possible_heads(step)
        step_of, head_of = np.r_[step_of, np.full(len(heads), step)], np.r_[head_of, heads]
        promise = np.r_[promise, reasoner.expected_missing(step, heads)]
        if len(promise) > count:
            kept = np.sort(np.argpartition(-promise, count)[:count])
            step_of, head_of, promise = step_of[kept], head_of[kept], promise[kept]
    return step_of, head_of
