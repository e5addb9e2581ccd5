"""Tables as rows of names: queries, labelled examples, and labels for entities."""

from typing import TypeAlias

import numpy as np

from pyg_dapath.graph.io.table import Table
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph, name_table
from pyg_dapath.graph.task import Example

#: (head, relation, tail) names, with ``None`` for the one that is asked for.
Query: TypeAlias = tuple[str | None, str | None, str | None]


def queries_of(table: Table, graph: KnowledgeGraph | None = None) -> list[Query]:
    """The rows of a ``QUERIES`` table, where an empty cell or ``?`` marks the unknown."""
    columns = (table.columns[role] for role in ("head", "relation", "tail"))
    asks = np.stack([column.equals("") | column.equals("?") for column in columns], axis=1)
    for row in np.flatnonzero(asks.sum(axis=1) != 1)[:1]:
        raise table.error(row, "exactly one of the head, the relation and the tail must be empty or '?'.")
    rows = name_table(table, graph)
    rows[asks] = None
    return list(map(tuple, rows.tolist()))


def examples_of(table: Table, graph: KnowledgeGraph | None = None) -> list[Example]:
    """The rows of an ``EXAMPLES`` table."""
    assert table.is_false is not None
    rows = zip(name_table(table, graph).tolist(), table.is_false.tolist(), strict=True)
    return [(head, relation, tail, not is_false) for (head, relation, tail), is_false in rows]


def labels_of(table: Table) -> dict[str, str]:
    """The rows of a ``LABELS`` table that have a label."""
    labels: dict[str, str] = {}
    rows = zip(table.columns["entity"].text(), table.columns["label"].text(), strict=True)
    for row, (entity, label) in enumerate(rows):
        if label and labels.setdefault(entity, label) != label:
            raise table.error(row, f"{entity!r} already has the label {labels[entity]!r}.")
    return labels
