"""Delimited text as a table."""

import warnings
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from pyg_dapath.graph.io.cells import read_grid
from pyg_dapath.graph.io.layout import Layout, find_layout
from pyg_dapath.graph.io.schema import Chosen, Schema
from pyg_dapath.graph.io.table import Table, TextColumn, build_table
from pyg_dapath.graph.io.text import FormatError, error_at


def text_table(
    path: Path,
    blocks: Iterator[tuple[int, str]],
    schema: Schema,
    chosen: Chosen,
    header: bool | None,
    delimiter: str | None,
) -> Table:
    """The table in numbered blocks of lines."""
    _, text = next(blocks)
    layout = find_layout(path, text, schema, chosen, header, delimiter)
    below_title = (layout.first_line, text.split("\n", layout.first_line - 1)[-1])
    grid, names = read_grid(path, chain([below_title], blocks), layout.delimiter, layout.width, layout.split)
    columns = [TextColumn(codes, names) for codes in grid.codes]
    is_data = ~np.all([column.equals("") for column in columns], axis=0)
    if layout.header:
        is_header = np.all(list(map(TextColumn.equals, columns, layout.header)), axis=0)
        # Files that were joined end to end repeat their header.
        is_data &= ~is_header
    if not is_data.any():
        raise FormatError(f"{path}: no rows below the header.")
    if not is_data.all():
        columns = [column.take(is_data) for column in columns]
    table = build_table(str(path), layout.header, columns, layout.positions, grid.lines[is_data], "line")
    if delimiter is None and (np.diff(grid.lines, append=grid.lines[-1] + 2)[is_data] > 1).any():
        _check_stray_quotes(table, columns, layout)
    # A row that lacks a cell may have the rest in the wrong columns. Only an unknown may be cut off.
    optional = any(layout.positions[role] == layout.width - 1 for role in schema.may_be_empty)
    for row in np.flatnonzero(is_data & (grid.lengths < layout.width - optional))[:1]:
        table.check_filled(schema)
        cause = f"{grid.lengths[row]} cells where {layout.width} were expected. Which is missing is unclear."
        raise error_at(path, grid.lines[row], cause)
    return table


def _check_stray_quotes(table: Table, columns: list[TextColumn], layout: Layout) -> None:
    """Two stray quotes make one cell of the rest of their row, the rows between, and the start of another."""
    for code in [code for code, name in enumerate(columns[0].names.tolist()) if "\n" in name]:
        lines = columns[0].names[code].split("\n")
        at = lines[-1].count(layout.delimiter)
        if lines[0].count(layout.delimiter) != layout.width - 1 - at:
            continue
        for row in np.flatnonzero(columns[at].codes == code)[:1]:
            error = table.error(
                row,
                "a quote is not closed until what looks like a later row. "
                "If this is one cell of several lines, give the delimiter option.",
            )
            if at in (layout.positions.get(role) for role in ("head", "relation", "tail", "entity")):
                raise error
            warnings.warn(str(error), stacklevel=2)
            return
