"""Check what callers pass to an agent."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from torch import Tensor

from pyg_dapath.graph import EXAMPLES, QUERIES, Facts, KnowledgeGraph, Table, queries_of
from pyg_dapath.graph.fact_rows import fact_table, frame_rows, is_pyg

QueryRows: TypeAlias = Iterable[Sequence[object] | Mapping[str, object]] | pd.DataFrame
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


def parse_queries(
    queries: QueryRows, graph: KnowledgeGraph | None = None
) -> list[tuple[object, object, Literal["head", "tail"]]]:
    """Each question's entity, its relation, and the side that it asks for."""
    if isinstance(queries, pd.DataFrame):
        queries = queries_of(frame_rows(_with_both_ends(queries), QUERIES), graph)
    parsed: list[tuple[object, object, Literal["head", "tail"]]] = []
    for number, query in enumerate(queries):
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


def _with_both_ends(queries: pd.DataFrame) -> pd.DataFrame:
    """Questions that all ask for one end need no column for it."""
    header = [str(label) for label in queries.columns]
    if header == ["0", "1"]:
        return queries.assign(**{"2": None})
    found = QUERIES.match(header, {})
    missing = [end for end in ("head", "tail") if not found[end]]
    return queries.assign(**{missing[0]: None}) if len(missing) == 1 else queries


def _is_missing(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and pd.isna(cell))


def split_labels(examples: Examples) -> tuple[Facts, np.ndarray]:
    """The facts of labelled rows, and whether each is true."""
    facts: Facts
    if not isinstance(examples, Tensor | pd.DataFrame):
        examples = list(examples)
        if examples and isinstance(examples[0], Mapping):
            examples = pd.DataFrame(examples, dtype=object)
    if isinstance(examples, pd.DataFrame):
        return _labelled(frame_rows(examples, EXAMPLES))
    if isinstance(examples, Tensor):
        if examples.dim() != 2 or examples.size(1) != 4:
            raise ValueError(f"Labelled ids must have shape [n, 4], not {list(examples.shape)}.")
        facts, labels = examples[:, :3], examples[:, 3].tolist()
    else:
        rows = list(examples)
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


def _labelled(table: Table) -> tuple[Facts, np.ndarray]:
    assert table.is_false is not None
    return table, ~table.is_false


def split_test(test: Any) -> tuple[Facts, np.ndarray | None]:
    """The facts of a test set, and their labels if it has any."""
    if isinstance(test, Tensor):
        return split_labels(test) if test.shape[-1] == 4 else (test, None)
    if not _is_one_set(test):
        test = list(test)
        if test and not isinstance(test[0], str | Mapping) and len(test[0]) == 4:
            return split_labels(test)
    table = fact_table(test)
    return _labelled(table) if "label" in table.taken else (table.true_rows(), None)


def true_facts(facts: Any) -> Facts:
    """The facts of any set, less those that it marks as false. For ``valid=`` and ``known=``."""
    rows, labels = split_test(facts)
    if labels is None:
        return rows
    return rows[labels] if isinstance(rows, Tensor) else fact_table(rows).take(labels)


def _is_one_set(facts: Any) -> bool:
    return isinstance(facts, Tensor | KnowledgeGraph | pd.DataFrame | Table) or is_pyg(facts)


def fact_sets(known: Any) -> list[Any]:
    """``known`` as a list of sets of true facts. A graph stays a graph."""
    sets = [] if known is None else [known] if _is_one_set(known) else list(known)
    if sets and not _is_one_set(sets[0]):
        first = next(iter(sets[0]), ())
        sets = sets if isinstance(first, Iterable) and not isinstance(first, str) else [sets]
    return [facts if isinstance(facts, KnowledgeGraph) else true_facts(facts) for facts in sets]
