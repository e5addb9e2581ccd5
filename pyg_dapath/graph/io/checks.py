"""Catching a wrong guess about a table of facts from what its columns hold."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pyg_dapath.graph.io import headers
from pyg_dapath.graph.io.dialects import FALSE, TRUE
from pyg_dapath.graph.io.layout import NO_HEADER_ADVICE
from pyg_dapath.graph.io.table import Table, TextColumn
from pyg_dapath.graph.io.text import FormatError

# With fewer rows than this, what the columns hold says little.
_ENOUGH_ROWS = 6
_SAMPLE_ROWS = 1000
_MANY_RELATIONS = 50
_MOST_OVERLAP = 0.25
_GEPHI_TYPES = ("directed", "undirected", "mixed")
_OTHER_READINGS = (
    "Choose the relation's column with the relation option. If all rows have one relation, give it with "
    "the relation_name option. If each column is a relation, set the wide option."
)


def check_first_row(table: Table) -> None:
    """Refuse a first row that may be a header in words of its own."""
    columns = [table.columns[role] for role in ("head", "relation", "tail") if role in table.columns]
    rows = np.stack([column.names[column.codes[:_SAMPLE_ROWS]] for column in columns], axis=1)
    # The columns of a text file share their codes.
    uses = np.sum([np.bincount(column.codes, minlength=len(column.names)) for column in columns], axis=0)
    is_stranger = np.all([uses[column.codes[:_SAMPLE_ROWS]] == 1 for column in columns], axis=0)
    if len(table) < 2 or not is_stranger[0]:
        return
    is_word = np.array([[not re.search(r"[\d/]", cell) for cell in row] for row in rows])
    is_lower = np.array([[cell[0].islower() for cell in row] for row in rows])
    stands_out = (is_word[0] & ~is_word[1:].any(axis=0)).any() or (
        is_lower[0].all() and not is_lower[1:].any()
    )
    # Strangers are common in an edge list, and in a table with a row for each entity.
    may_be_wide = is_word[0].all() and columns[0].used().sum() > 0.9 * len(table)
    is_rare = len(table) >= _ENOUGH_ROWS and (may_be_wide or (is_stranger.sum() == 1 and len(columns) == 3))
    is_pair = re.fullmatch(r"(\D{2,})1 (?:\1)2", " ".join(rows[0]))  # protein1, protein2
    if stands_out or is_rare or (len(columns) == 2 and (is_word[0].all() or is_pair)):
        raise table.error(
            0,
            "this may be a header, as none of its words is used again. If it names the "
            f"{'head, relation and tail' if len(columns) == 3 else 'head and tail'}, set the header option. "
            f"If each column after the first is a relation, set the wide option. {NO_HEADER_ADVICE}",
        )


def check_relation_column(table: Table) -> None:
    """Refuse a column that was taken for the relation by its place or a weak word, and holds other things."""
    word = headers.fold(table.headers.get("relation", ""))
    if word in headers.SURE_WORDS or not len(table):
        return
    head, relation, tail = (table.columns[role] for role in ("head", "relation", "tail"))
    names = relation.distinct()
    is_named = headers.is_relation(word)
    is_leftover = not is_named and not word.isdigit() and word != ""
    fewest = min(head.used().sum(), tail.used().sum())
    if word and all(name.lower() in _GEPHI_TYPES for name in names):
        cause = "says whether edges are directed"
    elif (word == "label" or is_leftover) and all(name.lower() in TRUE + FALSE for name in names):
        cause = "says whether facts are true"
    elif is_leftover and all(re.fullmatch(r"[-+.]?\d[-+\d.,:/ eETZ]*", name) for name in names):
        cause = "holds numbers"
    elif is_named:
        return
    elif len(names) > max(_MANY_RELATIONS, min(10 * fewest, len(table) / 2)):
        cause = f"has {len(names):,} distinct values, too many for relations"
    elif len(table) >= _ENOUGH_ROWS and _overlap(head, relation) > max(
        _MOST_OVERLAP, 2 * _overlap(head, tail)
    ):
        cause = "holds the same names as the heads, as in the order head, tail, relation"
    else:
        return
    raise FormatError(f"{table.source}: {table.taken['relation']} {cause}. {_OTHER_READINGS}")


def _overlap(first: TextColumn, second: TextColumn) -> float:
    """The Jaccard index of two columns' names."""
    if first.names is second.names:
        uses = first.used().astype(int) + second.used()
        return (uses == 2).sum() / (uses > 0).sum()
    names, others = set(first.distinct()), set(second.distinct())
    return len(names & others) / len(names | others)


def warn_of_shared_numbers(table: Table) -> None:
    """Two of a database's tables may each number their rows from 1."""
    ends = [table.headers.get(role, "") for role in ("head", "tail")]
    is_named = (
        all(re.search("[a-zA-Z]", end) for end in ends) and tuple(map(headers.fold, ends)) not in headers.ENDS
    )
    if (
        not is_named
        or headers.fold(ends[0]) == ":start_id"
        or {"head_type", "tail_type"} & table.columns.keys()
    ):
        return
    heads, tails = (set(table.columns[role].distinct()) for role in ("head", "tail"))
    if heads & tails and all(name.isdecimal() for name in heads | tails):
        warnings.warn(
            f"{table.source}: {min(heads & tails)} in {ends[0]!r} and in {ends[1]!r} is taken as one entity. "
            "If they differ, give each column a type with the column_types option.",
            stacklevel=2,
        )


def warn_of_unused_columns(tables: Sequence[Table], options: Mapping[str, Any]) -> None:
    """One of several files may lack a column that an option names, but not all of them."""
    wide = options.get("wide")
    wanted = [(column, column, ["relation"]) for column in (wide if isinstance(wide, list | tuple) else ())]
    types = options.get("column_types") or {}
    wanted += [(column, kind, ["head_type", "tail_type"]) for column, kind in types.items()]
    for column, name, roles in wanted:
        if not any(table.column(role).equals(name).any() for table in tables for role in roles):
            warnings.warn(f"No fact came from a column named {column!r}.", stacklevel=2)
