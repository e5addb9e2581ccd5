"""Tables that are not facts: queries, labelled examples, and labels for entities."""

from typing import TypeAlias

from pyg_dapath.graph.io.table import Table
from pyg_dapath.graph.task import Example

#: (head, relation, tail) names, with ``None`` for the one that is asked for.
Query: TypeAlias = tuple[str | None, str, str | None]

_TRUE = ("1", "+1", "1.0", "+", "true", "yes")
_FALSE = ("0", "-1", "0.0", "-1.0", "-", "false", "no")


def queries_of(table: Table) -> list[Query]:
    """The rows of a ``QUERIES`` table, where an empty cell or ``?`` marks the unknown."""
    queries = []
    for row, (head, relation, tail) in enumerate(_rows(table, "head", "relation", "tail")):
        asks_head, asks_tail = head in ("", "?"), tail in ("", "?")
        if asks_head == asks_tail:
            raise table.error(row, "exactly one of the head and the tail must be empty or '?'.")
        queries.append((None if asks_head else head, relation, None if asks_tail else tail))
    return queries


def examples_of(table: Table) -> list[Example]:
    """The rows of an ``EXAMPLES`` table."""
    examples = []
    for row, (head, relation, tail, label) in enumerate(_rows(table, "head", "relation", "tail", "label")):
        if label.lower() not in _TRUE + _FALSE:
            raise table.error(row, f"the label {label!r} is not one of 1, 0, -1, true, false, yes and no.")
        examples.append((head, relation, tail, label.lower() in _TRUE))
    return examples


def labels_of(table: Table) -> dict[str, str]:
    """The rows of a ``LABELS`` table."""
    labels: dict[str, str] = {}
    for row, (entity, label) in enumerate(_rows(table, "entity", "label")):
        if labels.setdefault(entity, label) != label:
            raise table.error(row, f"{entity!r} already has the label {labels[entity]!r}.")
    return labels


def _rows(table: Table, *roles: str) -> list[tuple[str, ...]]:
    return list(zip(*(table.columns[role].text() for role in roles), strict=True))
