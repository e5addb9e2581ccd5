"""How tools' conventions turn the rows of a table into facts."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pyg_dapath.graph.io.headers import TRUTH, fold, id_space
from pyg_dapath.graph.io.schema import NODES
from pyg_dapath.graph.io.table import Table, TextColumn, frame_table

TRUE: tuple[str, ...] = ("1", "+1", "1.0", "+", "true", "yes", "t", "y")
FALSE: tuple[str, ...] = ("0", "-1", "0.0", "-1.0", "-", "false", "no", "f", "n")
_SAMPLE_ROWS = 100


def with_truth(table: Table, is_label_chosen: bool) -> Table:
    """Mark the rows that are negated, or labelled as false."""
    columns, taken, is_false = dict(table.columns), dict(table.taken), None
    for role in [role for role in ("label", "negated") if role in columns]:
        column, header = columns.pop(role), fold(table.headers.get(role, ""))
        words = {name: name.strip().lower() for name in column.distinct()}
        true, false = (TRUE, FALSE) if role == "label" else ((*FALSE, "", "na"), (*TRUE, "not"))
        is_required = role == "label" and (is_label_chosen or not any(header in tier for tier in TRUTH))
        is_known = {name: word in true + false or not (word or is_required) for name, word in words.items()}
        if header == "qualifier":
            false = ("not",)
        elif not all(is_known.values()):
            # A column called label may as well hold an edge's caption.
            if role == "label" and not is_required and not set(false) & set(words.values()):
                del taken[role]
                continue
            row = next(row for row, name in enumerate(column.text()) if not is_known[name])
            advice = "" if is_required else " Rename the column if it does not say whether a fact is true."
            cause = f"{column.text()[row]!r} is not one of 1, 0, -1, true, false, yes and no.{advice}"
            raise table.error(row, f"the {'label' if role == 'label' else 'negation'} {cause}")
        marked = pd.Index(column.names).isin([name for name in words if words[name] in false])[column.codes]
        is_false = marked if is_false is None else is_false | marked
    return replace(table, columns=columns, taken=taken, is_false=is_false)


def with_column_types(table: Table, column_types: Mapping[str, str]) -> Table:
    """Give a column's entities the type that an option or a Neo4j id space names."""
    for role, typed in (("head", "head_type"), ("tail", "tail_type"), ("entity", "space")):
        header = table.headers.get(role, "")
        kind = column_types.get(header) or column_types.get(role) or id_space(header)
        if kind and role in table.columns:
            table = table.with_constant(
                typed, kind, f"{'the header' if id_space(header) else 'an option'} ({kind!r})"
            )
    return table


def without_node_rows(table: Table, is_sif: bool) -> Table:
    """APOC lists nodes above its edges, and SIF lists a node with no edge alone on a line."""
    if is_sif:
        is_node = table.column("relation").equals("") & table.columns["tail"].equals("")
        frame = pd.DataFrame({"id": table.columns["head"].take(is_node).text()})
    elif fold(table.headers.get("head", "")) == ":start_id" and ":id" in (
        fold(name) for name, _ in table.others
    ):
        is_node = table.columns["head"].equals("") & table.columns["tail"].equals("")
        frame = table.take(is_node).other_columns()
        # A node's property may have been taken for one of the edges' roles.
        for role in table.columns.keys() - {"head", "relation", "tail"}:
            frame[table.headers[role]] = table.columns[role].take(is_node).text()
    else:
        return table
    if not is_node.any():
        return table
    nodes = replace(
        without_points(frame_table(frame, NODES, {}, table.source)),
        lines=table.lines[is_node],
        unit=table.unit,
    )
    return replace(table.take(~is_node), nodes=[nodes])


def without_closing_dots(table: Table) -> Table:
    """Drop a dot that closes each line, as in N-Triples."""
    tail = table.columns["tail"]
    sample = tail.names[tail.codes[:_SAMPLE_ROWS]].tolist()
    is_apart = 2 * sum(name.endswith((" .", ">.")) for name in sample) > len(sample)
    if not (is_apart or all(name.endswith(".") for name in sample)):
        return table
    cut = _without(tail, r'( +|(?<=[>"]))\.$' if is_apart else r"\.$")
    # "Acme Inc." is a name, unless more tails are found among the heads once they are cut.
    heads = set(table.columns["head"].distinct())
    if is_apart or len(heads.intersection(cut.distinct())) > len(heads.intersection(tail.distinct())):
        return replace(table, columns=table.columns | {"tail": cut})
    return table


def without_points(table: Table) -> Table:
    """Drop the ``.0`` that pandas writes after every id of a column that had a blank."""
    columns = dict(table.columns)
    for role in columns.keys() & {"head", "tail", "entity"}:
        column = columns[role]
        if len(table) and re.fullmatch(r"(\d+\.0)?", column.names[column.codes[0]]):
            names = set(column.distinct()) - {""}
            if len(names) > 1 and all(re.fullmatch(r"\d+\.0", name) for name in names):
                columns[role] = _without(column, r"\.0$")
    return replace(table, columns=columns)


def _without(column: TextColumn, suffix: str) -> TextColumn:
    return TextColumn(
        column.codes, np.array([re.sub(suffix, "", name) for name in column.names], dtype=object)
    )
