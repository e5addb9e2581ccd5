"""The case against a fact, in words."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.agents.answers import Path
from pyg_dapath.agents.vocabulary import Vocabulary
from pyg_dapath.inference.audit import make_case
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.inference.rounds import Found
from pyg_dapath.kernels.cycles import CIRCLE, MUTUAL
from pyg_dapath.parallel import parallel_map

_CYCLES = {MUTUAL: "hold both ways", CIRCLE: "run in a circle"}


class Entity(NamedTuple):
    name: str


class Relation(NamedTuple):
    name: str


Piece = str | Entity | Relation | Path


def doubts_table(predictor: Predictor, names: Vocabulary, found: Found) -> pd.DataFrame:
    def row(edge: np.ndarray) -> tuple:
        case = make_case(predictor, edge)
        head, relation, tail = names.triple(edge)
        said: list[Piece] = ["No path supports it."]
        if case.support is not None:
            said = ["Its best support is only ", names.path(case.support), "."]
        if case.cycle:
            said += [
                " It makes ",
                Relation(relation),
                f" {_CYCLES[case.cycle]}, which hardly any other fact does.",
            ]
        for entity, is_second in zip((head, tail), case.is_second, strict=True):
            if is_second:
                said += [" ", Entity(entity), " has another such fact, and nearly all have just one."]
        alternative, paths = None, list(map(names.path, case.reasons))
        if case.alternative is not None:
            alternative = names.triple(case.alternative)
            fact: list[Piece] = [Entity(alternative[0]), " ", Relation(relation), " ", Entity(alternative[2])]
            said += [" The graph points to ", *fact, " instead", *[": "] * bool(paths), *paths[:1], "."]
        return head, relation, tail, sentence(said, {}), alternative, paths, said

    columns = ["head", "relation", "tail", "reason", "alternative", "paths", "case"]
    table = pd.DataFrame(list(parallel_map(row, list(found.edges))), columns=columns, dtype=object)
    chance = predictor.doubt(found.edges, found.log_ratio)
    table.insert(3, "doubt", chance.mean)
    table.insert(4, "low", chance.low)
    table.insert(5, "high", chance.high)
    return table


def sentence(case: list[Piece], labels: Mapping[str, str]) -> str:
    def text(piece: Piece) -> str:
        if isinstance(piece, Entity | Relation):
            return labels.get(piece.name, piece.name)
        return piece if isinstance(piece, str) else str(piece.with_labels(labels))

    return "".join(map(text, case))
