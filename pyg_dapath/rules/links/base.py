"""The records that hold links, and what each kind of link needs to build them."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph.nodes import LABEL, NodeTable

#: The type that leads from an entity to its own name.
IS_NAMED = "is named"


class Links(NamedTuple):
    """Edges that come from the node table. Each type leads only to entities, or only to values."""

    #: Each type's name. Graphs with the same columns have the same types, even those with no edge.
    types: list[str]
    #: The columns behind each type.
    columns: list[tuple[str, ...]]
    #: The text of each word, name, category or range. Its id is the number of entities plus its position.
    values: list[str]
    #: ``[n, 3]`` distinct rows of entity id, type, and entity or value id, in order of type.
    edges: np.ndarray


class LinkType(NamedTuple):
    """The links of one type, before their values have ids. A link may be repeated."""

    name: str
    columns: tuple[str, ...]
    source: np.ndarray  # [n] entity ids
    target: np.ndarray  # [n] positions in values, or entity ids if there are none
    values: np.ndarray | None = None  # those that differ only in case are one, whatever their type


def column_groups(table: NodeTable, kinds: set[str], most: int, pooled: str) -> dict[str, tuple[str, ...]]:
    """The columns of these kinds, by their types' name. Many are pooled, since paths multiply with types."""
    names = sorted(name for name, column in table.columns.items() if column.kind in kinds and name != LABEL)
    return {name: (name,) for name in names} if len(names) <= most else {pooled: tuple(names)}


def quoted(texts: np.ndarray) -> np.ndarray:
    return '"' + texts + '"'


def distinct_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of ids in order, each once."""
    keys = first.astype(np.int64)
    keys <<= 32
    keys |= second
    keys.sort()
    keys = keys[starts(keys)]
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


def starts(rows: np.ndarray) -> np.ndarray:
    """Whether each item differs from the one before."""
    return np.append(True, rows[1:] != rows[:-1])[: len(rows)]


def positions(rows: np.ndarray) -> np.ndarray:
    """Each item's place among the items of its row, for sorted rows."""
    place = np.arange(len(rows), dtype=np.int32)
    return place - np.maximum.accumulate(place * starts(rows))
