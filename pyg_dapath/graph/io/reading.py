"""The one way from a file or a DataFrame to a table of facts, queries, examples, labels or nodes."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from pyg_dapath.graph.io import checks, dialects
from pyg_dapath.graph.io.formats import read_cells
from pyg_dapath.graph.io.schema import EDGES, EXAMPLES, FACTS, WIDE, Schema
from pyg_dapath.graph.io.table import Table, frame_table
from pyg_dapath.graph.io.text import FilePath, FormatError, extension, stem
from pyg_dapath.graph.io.wide import melted

#: Where the relation of an edge list came from, if no option named it.
FILE_NAME = "the file's name"


def read_table(
    source: FilePath | pd.DataFrame,
    schema: Schema = FACTS,
    *,
    header: bool | None = None,
    delimiter: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
    relation_name: str | None = None,
    wide: bool | Sequence[str] = False,
    column_types: Mapping[str, str] | None = None,
    **columns: Any,
) -> Table:
    """Read a DataFrame, delimited text, SIF, xlsx, JSON Lines or Parquet. See :class:`ReadOptions`.

    Args:
        schema: The kind of table.
        columns: For any role, such as ``head=``, a column's name or its number, counted from 1.
    """
    chosen = schema.chosen(columns)
    if ("head_type" in chosen) != ("tail_type" in chosen) and not column_types:
        raise ValueError("Give both head_type and tail_type, or neither.")
    if wide or relation_name is not None:
        if "relation" in chosen or (wide and (relation_name is not None or chosen.keys() - {"head"})):
            raise ValueError("Give one of: the relation option, the relation_name option, the wide option.")
        schema, chosen, header = (WIDE, {"head": 1, **chosen}, True) if wide else (EDGES, chosen, header)
    if isinstance(source, pd.DataFrame):
        path, read = None, partial(frame_table, source, source="DataFrame")
    else:
        path = Path(source).expanduser()
        read = partial(read_cells, path, header=header, delimiter=delimiter, encoding=encoding, sheet=sheet)
    table = read(schema, chosen)
    if table.unit == "line":
        table = dialects.without_points(table)
    if schema not in (FACTS, EDGES):
        table.check_filled(schema)
        if schema is WIDE:
            return melted(table, wide, column_types or {})
        table = dialects.with_column_types(table, column_types or {})
        return dialects.with_truth(table, is_label_chosen=True) if schema is EXAMPLES else table
    is_sif = path is not None and extension(path) == ".sif"
    table = dialects.without_node_rows(table, is_sif)
    table.check_filled(schema)
    if not table.headers and header is None and not is_sif:
        checks.check_first_row(table)
    if table.unit == "line":
        table = dialects.without_closing_dots(table)
    if relation_name is not None:
        table = table.with_constant("relation", relation_name, f"an option ({relation_name!r})")
    elif "relation" not in table.columns:
        if path is None:
            raise FormatError("DataFrame: no column is the relation. Give it with the relation_name option.")
        table = table.with_constant("relation", stem(path), FILE_NAME)
    elif "relation" not in chosen and not is_sif:
        checks.check_relation_column(table)
    table = dialects.with_column_types(dialects.with_truth(table, "label" in chosen), column_types or {})
    checks.warn_of_shared_numbers(table)
    return table
