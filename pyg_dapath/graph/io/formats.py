"""A file's cells, through the library that reads its format."""

import json
from datetime import datetime, time
from importlib import import_module
from pathlib import Path
from typing import Any
from uuid import UUID
from zipfile import BadZipFile

import pandas as pd

from pyg_dapath.graph.io.cells import clean
from pyg_dapath.graph.io.delimited import text_table
from pyg_dapath.graph.io.schema import Chosen, Schema
from pyg_dapath.graph.io.table import Table, frame_table
from pyg_dapath.graph.io.text import FormatError, error_at, extension, read_blocks, read_text
from pyg_dapath.graph.names import name_of

PARQUET = (".parquet", ".pq")
# Some of these would split into two or three cells a line, and be misread.
_UNREAD = ".json .yaml .yml .obo .gml .gexf .dot .ods .xls .pairs .xml .zip .bz2 .xz .tar .tgz .pt .pkl .npy"


def read_cells(
    path: Path,
    schema: Schema,
    chosen: Chosen,
    header: bool | None = None,
    delimiter: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Table:
    """The columns of a file, with no check of what they hold."""
    kind = extension(path)
    if kind in _UNREAD.split():
        raise FormatError(f"{path}: cannot read {kind} files. Save it as CSV, xlsx, JSON Lines or Parquet.")
    if kind in PARQUET or path.is_dir():
        return frame_table(_read_parquet(path), schema, chosen, str(path))
    if kind in (".jsonl", ".ndjson"):
        return frame_table(_read_json_lines(path, encoding), schema, chosen, str(path))
    if kind in (".xlsx", ".xlsm"):
        return text_table(path, iter([(1, _read_sheet(path, sheet))]), schema, chosen, header, "\t")
    return text_table(path, read_blocks(path, encoding), schema, chosen, header, delimiter)


def require(module: str, kind: str) -> Any:
    """An optional library."""
    try:
        return import_module(module)
    except ImportError as error:
        package = module.split(".")[0]
        raise ImportError(f"Reading {kind} needs {package}: pip install {package}") from error


def _read_parquet(path: Path) -> pd.DataFrame:
    arrow, parquet = require("pyarrow", "Parquet"), require("pyarrow.parquet", "Parquet")
    try:
        # An absolute path cannot be taken for a URL.
        table = parquet.read_table(path.resolve(strict=True))
    except arrow.ArrowException as error:
        raise FormatError(f"{path}: not a whole Parquet file, or a folder of its parts.") from error
    # Arrow's own types keep 64-bit ids exact.
    frame = table.to_pandas(
        types_mapper=lambda kind: pd.ArrowDtype(kind) if arrow.types.is_integer(kind) else None
    )
    for field in table.schema:
        if getattr(field.type, "extension_name", "") == "arrow.uuid" and field.name in frame:
            frame[field.name] = [
                UUID(bytes=cell) if isinstance(cell, bytes) else cell for cell in frame[field.name]
            ]
    return frame


def _read_json_lines(path: Path, encoding: str) -> pd.DataFrame:
    rows: list[Any] = []
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        if not line.strip():
            continue
        try:
            rows.append(json.loads(line))
        except json.JSONDecodeError as error:
            raise error_at(path, number, f"not one JSON value ({error.msg}).") from error
        if not isinstance(rows[-1], dict | list) or type(rows[-1]) is not type(rows[0]):
            raise error_at(path, number, "every line must be an object, or every line a list.")
    if not rows:
        raise FormatError(f"{path}: no rows.")
    frame = pd.DataFrame(rows, dtype=object)
    # TextColumn by column, as DataFrame.map would turn long ids beside a blank into floats.
    cleaned = {
        name: [clean(cell) if isinstance(cell, str) else cell for cell in frame[name]] for name in frame
    }
    return pd.DataFrame(cleaned, dtype=object)


def _read_sheet(path: Path, sheet: str | None) -> str:
    """A sheet as tab-separated text, so that its title and header are found as a text file's are."""
    require("openpyxl", "xlsx")
    try:
        with path.open("rb") as file:
            sheets = pd.read_excel(file, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    except (BadZipFile, KeyError) as error:
        raise FormatError(f"{path}: not a whole xlsx file.") from error
    filled = [name for name, frame in sheets.items() if frame.size]
    if not filled:
        raise FormatError(f"{path}: no rows.")
    if sheet not in filled and (sheet is not None or len(filled) > 1):
        listed = ", ".join(map(repr, filled))
        raise FormatError(f"{path}: its sheets are {listed}. Choose one with the sheet option.")

    def text(cell: Any) -> str:
        if pd.isna(cell):  # An error, such as #N/A.
            return ""
        return name_of(cell.date() if isinstance(cell, datetime) and cell.time() == time() else cell)

    return (
        sheets[sheet or filled[0]].map(text).to_csv(sep="\t", header=False, index=False, lineterminator="\n")
    )
