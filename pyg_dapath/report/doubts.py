"""The sentence against a fact, taken apart so that it can be shown with labels."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from pyg_dapath.agents import Agent, Path


class Entity(NamedTuple):
    name: str


class Relation(NamedTuple):
    name: str


Piece = str | Entity | Relation | Path


def reason_pieces(agent: Agent, row: Mapping[Any, Any]) -> list[Piece]:
    """The ``reason`` in a row of ``audit``, as plain words and the names and paths that it quotes."""
    fact = row["head"], row["relation"], row["tail"]
    quoted: dict[str, Piece] = {}
    for head, relation, tail in filter(None, (fact, row["alternative"])):
        quoted |= {relation: Relation(relation), head: Entity(head), tail: Entity(tail)}
    quoted |= {str(path): path for path in [*agent.explain(*fact).paths, *row["paths"]]}
    longest_first = "|".join(map(re.escape, sorted(quoted, key=len, reverse=True)))
    pieces = re.split(rf"(?<!\S)({longest_first})(?=[.,:]?(?:\s|$))", row["reason"])
    return [quoted[piece] if at % 2 else piece for at, piece in enumerate(pieces) if piece]


def labelled_reason(agent: Agent, row: Mapping[Any, Any], labels: Mapping[str, str]) -> str:
    def text(piece: Piece) -> str:
        if isinstance(piece, Entity | Relation):
            return labels.get(piece.name, piece.name)
        return piece if isinstance(piece, str) else str(piece.with_labels(labels))

    return "".join(map(text, reason_pieces(agent, row))) if labels else row["reason"]
