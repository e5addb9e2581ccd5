"""Rows on standard output: a table for people, JSON and CSV for programs."""

import csv
import io
import json
import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from pyg_dapath.cli.options import Format
from pyg_dapath.graph.io.spreadsheets import escaped
from pyg_dapath.report.text import figure, printable

# In a pipe or a file, a row stays on one line.
_UNWRAPPED = 100_000


def print_table(table: pd.DataFrame, format: Format) -> None:
    rows = table.to_dict("records")
    if format.json:
        print_json(rows)
    elif format.csv:
        print_csv(list(table.columns), rows)
    else:
        shown = plain_table(
            *(
                Column(name, justify="right", no_wrap=True)
                if pd.api.types.is_numeric_dtype(table[name])
                else Column(name, overflow="fold")
                for name in table.columns
            )
        )
        for row in rows:
            shown.add_row(*(Text(printable(x) if isinstance(x, str) else figure(x)) for x in row.values()))
        show(shown)


def print_json(value: object) -> None:
    print(json.dumps(_finite(value), indent=2, allow_nan=False))


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_csv(columns: list[str], rows: Sequence[Mapping[Any, object]]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    writer, is_terminal = csv.writer(sys.stdout), sys.stdout.isatty()
    writer.writerow(columns)
    writer.writerows([_csv_cell(row[name], is_terminal) for name in columns] for row in rows)


def _csv_cell(value: object, is_terminal: bool) -> object:
    if not isinstance(value, str):
        return _finite(value)
    return printable(escaped(value)) if is_terminal else escaped(value)


def plain_table(*columns: Column) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def show(table: Table) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _UNWRAPPED
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())
