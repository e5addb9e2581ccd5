"""Search a whole graph for its likeliest missing facts."""

import numpy as np

from pyg_dapath.agents.reasoner import Reasoner, Verdicts
from pyg_dapath.parallel import parallel_map
from pyg_dapath.paths.lookup import split_by

#: Past this many questions, only those likeliest to lack an answer are asked.
MOST_QUESTIONS = 100_000
_ANSWERS_A_QUESTION = 10


def find_suggestions(
    reasoner: Reasoner, steps: list[int], heads: np.ndarray | None, k: int
) -> tuple[np.ndarray, np.ndarray, Verdicts]:
    """The step, the head and the verdict of the ``k`` most probable facts."""
    if heads is None:
        step_of, head_of = _promising_questions(reasoner, steps, max(MOST_QUESTIONS, k))
    else:
        step_of, head_of = np.repeat(np.array(steps, np.int64), len(heads)), np.tile(heads, len(steps))
    # With few questions, one of them may fill much of the table.
    each = min(k, max(_ANSWERS_A_QUESTION, 100 * k // max(len(head_of), 1)))

    def likeliest(verdicts: Verdicts) -> Verdicts:
        return verdicts.take(np.argsort(-verdicts.probability, kind="stable")[:k])

    def ask(rows: np.ndarray) -> Verdicts:
        verdicts = likeliest(reasoner.best(int(step_of[rows[0]]), head_of[rows], each))
        return verdicts._replace(query=rows[verdicts.query])

    questions = list(split_by(step_of, np.arange(len(step_of))).values())
    found = likeliest(Verdicts.join(list(parallel_map(ask, questions))))
    return step_of[found.query], head_of[found.query], found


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
