"""Check what callers pass to an agent."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from torch import Tensor

from pyg_dapath.graph import Facts, KnowledgeGraph

Queries: TypeAlias = Iterable[Sequence[object] | Mapping[str, object]] | pd.DataFrame
#: (head, relation, tail, label) rows of names, or an ``[n, 4]`` tensor of ids and labels.
Examples: TypeAlias = Iterable[Sequence[object]] | pd.DataFrame | Tensor

_FACT = ["head", "relation", "tail"]


def whole_number(value: int, name: str) -> int:
    if not isinstance(value, Integral) or value < 0:
        raise ValueError(f"{name} must be a whole number, 0 or more, not {value!r}.")
    return int(value)


def listed_names(names: Any) -> list[object]:
    """One name stands for a list of one."""
    return [names] if isinstance(names, str) or not isinstance(names, Iterable) else list(names)


def rows_of(table: Any, columns: list[str]) -> list[Any]:
    """The rows of a table, with a DataFrame's columns in this order if it has them all."""
    if isinstance(table, pd.DataFrame):
        table = table[columns] if set(columns) <= set(table.columns) else table
        return list(table.itertuples(index=False, name=None))
    return list(table)


def parse_queries(queries: Queries) -> list[tuple[object, object, Literal["head", "tail"]]]:
    """Each question's entity, its relation, and the side that it asks for."""
    named = isinstance(queries, pd.DataFrame) and "relation" in queries.columns
    parsed: list[tuple[object, object, Literal["head", "tail"]]] = []
    for number, query in enumerate(queries.to_dict("records") if named else rows_of(queries, _FACT)):  # type: ignore[union-attr]
        cells: Any = query
        if not isinstance(query, tuple):
            cells = [query.get(name) for name in _FACT] if isinstance(query, Mapping) else listed_names(query)
        head, relation, tail = [*cells, None, None, None][:3]
        if len(cells) > 3 or _is_missing(relation) or _is_missing(head) == _is_missing(tail):
            raise ValueError(
                f"Query {number} must be (head, relation, None) or (None, relation, tail), not {query!r}."
            )
        parsed.append((tail, relation, "head") if _is_missing(head) else (head, relation, "tail"))
    return parsed


def _is_missing(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and pd.isna(cell))


def split_labels(examples: Examples) -> tuple[Facts, np.ndarray]:
    """The facts of labelled rows, and whether each is true."""
    facts: Facts
    if isinstance(examples, Tensor):
        if examples.dim() != 2 or examples.size(1) != 4:
            raise ValueError(f"Labelled ids must have shape [n, 4], not {list(examples.shape)}.")
        facts, labels = examples[:, :3], examples[:, 3].tolist()
    else:
        rows = rows_of(examples, [*_FACT, "label"])
        for number, row in enumerate(rows):
            if isinstance(row, str) or len(row) != 4:
                raise ValueError(f"Row {number} is not (head, relation, tail, label): {row!r}.")
        facts, labels = [row[:3] for row in rows], [row[3] for row in rows]
    for number, label in enumerate(labels):
        if label is pd.NA or label not in (1, 0, -1):
            raise ValueError(
                f"Row {number} has the label {label!r}. Use True and False, 1 and 0, or 1 and -1."
            )
    return facts, np.array([bool(label == 1) for label in labels], bool)


def split_test(test: Any) -> tuple[Facts, np.ndarray | None]:
    """The facts of a test set, and their labels if it has any."""
    if not isinstance(test, Tensor | KnowledgeGraph | pd.DataFrame):
        test = list(test)
    return split_labels(test) if _is_labelled(test) else (test, None)


def _is_labelled(test: Any) -> bool:
    if isinstance(test, pd.DataFrame) and {"head", "relation", "tail"} <= set(test.columns):
        return "label" in test.columns
    if isinstance(test, Tensor | pd.DataFrame):
        return test.shape[-1] == 4
    return isinstance(test, list) and bool(test) and not isinstance(test[0], str) and len(test[0]) == 4


def fact_sets(known: Any) -> list[Any]:
    """``known`` as a list of sets of facts."""
    if known is None:
        return []
    if isinstance(known, Tensor | KnowledgeGraph | pd.DataFrame):
        return [known]
    rows = rows_of(known, [])
    if not rows or isinstance(rows[0], Tensor | KnowledgeGraph | pd.DataFrame):
        return rows
    first = next(iter(rows[0]), ())
    return rows if isinstance(first, Iterable) and not isinstance(first, str) else [rows]
