"""The chains of facts behind an answer."""

import numpy as np

from pyg_dapath.arrays import slices, take
from pyg_dapath.graph.directions import edges_from, opposite
from pyg_dapath.inference.asking import questions
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.inference.rule_model import Reason

_SPARE_PATHS = 3


def find_reasons(
    predictor: Predictor, edge_type: int, head: int, answers: np.ndarray, most: int
) -> dict[int, list[Reason]]:
    """For each of a head's answers, the ``most`` paths that it owes the most to.

    Where only the other end's question finds any, its paths are given, from this head on.
    """
    found = _reasons(predictor, edge_type, head, np.unique(answers), most)
    for answer, reasons in found.items():
        if most and not reasons and predictor.model.is_two_sided(edge_type):
            back = _reasons(predictor, opposite(edge_type), answer, np.array([head]), most)[head]
            reasons += [
                each._replace(
                    entities=each.entities[::-1], edge_types=list(map(opposite, each.edge_types[::-1]))
                )
                for each in back
            ]
    return {answer: _choose(reasons, most) for answer, reasons in found.items()}


def _reasons(
    predictor: Predictor, edge_type: int, head: int, answers: np.ndarray, most: int
) -> dict[int, list[Reason]]:
    found: dict[int, list[Reason]] = {answer: [] for answer in answers.tolist()}
    rules = predictor.model.relation_models[edge_type].rules
    for _, queries, listed in questions(predictor, edges_from(head, edge_type, answers)) if most else ():
        for rows in slices(len(queries.head), 1):
            for reason in rules.reasons(
                predictor.graph, take(queries, rows), listed.take(rows), most + _SPARE_PATHS
            ):
                found[reason.entities[-1]].append(reason)
    return found


def _choose(reasons: list[Reason], most: int) -> list[Reason]:
    # A chain that loops only repeats a shorter one.
    plain = [reason for reason in reasons if len(set(reason.entities)) == len(reason.entities)]
    return sorted(plain or reasons, key=lambda reason: -reason.weight)[:most]
