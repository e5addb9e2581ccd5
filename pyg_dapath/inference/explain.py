"""The chains of facts behind an answer."""

import numpy as np

from pyg_dapath.arrays import slices, take
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.inference.rule_model import Reason

_SPARE_PATHS = 3


def find_reasons(
    predictor: Predictor, edge_type: int, head: int, answers: np.ndarray, most: int
) -> list[list[Reason]]:
    """For each of a head's distinct answers, the ``most`` paths that it owes the most to."""
    found: dict[int, list[Reason]] = {answer: [] for answer in answers.tolist()}
    rules = predictor.model.relation_models[edge_type].rules
    for _, queries, listed in predictor.questions(edge_type, np.full(len(answers), head), answers):
        for rows in slices(len(queries.head) if most else 0, 1):
            for reason in rules.reasons(
                predictor.graph, take(queries, rows), listed.take(rows), most + _SPARE_PATHS
            ):
                found[reason.entities[-1]].append(reason)
    return [_choose(reasons, most) for reasons in found.values()]


def _choose(reasons: list[Reason], most: int) -> list[Reason]:
    # A chain that loops only repeats a shorter one.
    plain = [reason for reason in reasons if len(set(reason.entities)) == len(reason.entities)]
    return sorted(plain or reasons, key=lambda reason: -reason.weight)[:most]
