"""Put a step's held-out facts to its ranker, to measure it and to calibrate it."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.evaluation.ranking import Scores, stand_among_all
from pyg_dapath.graph import Index
from pyg_dapath.paths.board import Board, Leaders
from pyg_dapath.paths.lookup import step_degree
from pyg_dapath.paths.queries import open_queries
from pyg_dapath.training.calibration import LEADERS, Trial, rescaled
from pyg_dapath.training.demand import Demand, Hazard, signals
from pyg_dapath.training.lessons import MOST_HELD_OUT, Lesson

_DRAWN_PER_LOST = 2


class Validation(NamedTuple):
    """Questions that lost an answer, then others drawn by their hazard."""

    answer: np.ndarray  # [lost] the held-out answers
    entity: np.ndarray  # [questions, LEADERS]; with the next two, the leaders
    score: np.ndarray
    log_total: np.ndarray
    known: np.ndarray  # [questions] the number of known answers
    hazard: np.ndarray  # [questions, 3]
    total_hazard: float  # of all entities, over the number of facts

    @property
    def leaders(self) -> Leaders:
        return Leaders(self.entity, self.score, self.log_total)

    @property
    def trial(self) -> Trial:
        return Trial(Leaders(*(part[: len(self.answer)] for part in self.leaders)), self.answer)


def validate(
    board: Board, whole: Board, true: Index, lesson: Lesson, hazard: Hazard, rng: np.random.Generator
) -> tuple[Validation, np.ndarray, np.ndarray]:
    """Also returns the filtered ranks of the held-out answers, and their ranks by frequency alone.

    ``board`` is on the graph that was learned from, and ``whole`` on the graph with its held-out facts back.
    """
    step, pairs, everyone = lesson.step, lesson.held_out[:MOST_HELD_OUT], np.arange(true.num_entities)
    pairs = pairs[np.argsort(pairs[:, 0], kind="stable")]
    frequency = np.bincount(lesson.true[:, 1], minlength=true.num_entities).astype(np.float32)
    unreached = Scores(np.zeros(2, np.int64), np.empty(0, np.int32), frequency[:0], frequency)
    baseline = stand_among_all(
        unreached, np.sort(frequency), np.zeros(len(pairs), np.int64), true, step, pairs
    )
    ranked = np.sort(board.prior)

    def ask_lost(rows: slice) -> tuple[Leaders, np.ndarray]:
        scored = board.score(open_queries(step, pairs[rows, 0]))
        scores = Scores(scored.row_ptr, scored.entity, scored.score, board.prior)
        standing = stand_among_all(scores, ranked, np.arange(rows.stop - rows.start), true, step, pairs[rows])
        return board.leaders(scored, LEADERS), standing.rank

    known_of = step_degree(whole.terrain.stored, everyone, step)
    chance = hazard.of(whole.terrain.stored, everyone, known_of)
    drawn = np.sort(
        rng.choice(len(everyone), _DRAWN_PER_LOST * len(pairs), p=chance[:, 0] / chance[:, 0].sum())
    )
    lost = board.batches(ask_lost, len(pairs))
    others = whole.batches(
        lambda rows: whole.leaders(whole.score(open_queries(step, drawn[rows])), LEADERS), len(drawn)
    )

    nobody = np.empty((0, min(LEADERS, len(everyone))))
    parts = [Leaders(nobody.astype(np.int64), nobody, np.empty(0)), *(part for part, _ in lost), *others]
    entity, score, log_total = map(np.concatenate, zip(*parts, strict=True))
    known = step_degree(board.terrain.stored, pairs[:, 0].copy(), step)
    rates = np.concatenate([hazard.of(board.terrain.stored, pairs[:, 0], known), chance[drawn]])
    total = chance[:, 0].sum() / (len(lesson.true) + len(lesson.held_out))
    validation = Validation(
        pairs[:, 1], entity, score, log_total, np.r_[known, known_of[drawn]], rates, total
    )
    return validation, np.concatenate([np.empty(0), *(rank for _, rank in lost)]), baseline.rank


def fit_demand(validations: dict[int, Validation], scales: list[float], num_steps: int, seed: int) -> Demand:
    demand, rows = Demand(num_steps), []
    for (step, validation), scale in zip(validations.items(), scales, strict=True):
        count = len(validation.known)
        signal = signals(validation.hazard, validation.known, rescaled(validation.leaders, scale), scale)
        lost, offset = (
            np.arange(count) < len(validation.answer),
            np.log(validation.total_hazard / _DRAWN_PER_LOST),
        )
        rows.append((np.full(count, step), signal, lost, np.full(count, offset)))
    steps, signal, lost, offset = map(np.concatenate, zip(*rows, strict=True))
    if len(lost):
        demand.fit(steps, signal, lost, offset, seed)
    return demand
