"""Delimited text as rows of cells."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.graph.files.text import error_at


class Row(NamedTuple):
    line: int
    cells: list[str]


class Grid(NamedTuple):
    """Rows padded to one width. Rows with nothing in them may or may not be among them."""

    columns: list[np.ndarray]  # [width][rows] text
    lines: np.ndarray  # [rows] the line that each starts on
    lengths: np.ndarray  # [rows] how many cells each had


def clean(cell: str) -> str:
    """A cell without the differences that nobody can see."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.replace("\xa0", " ").strip().strip("\ufeff\u200b"))
    return cell.strip()


def split_rows(path: Path, text: str, delimiter: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line, and its cells."""
    lines = text.split("\n")
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    while (start := reader.line_num) < len(lines):
        try:
            cells = next(reader)
        except csv.Error as error:
            cells = _split_loosely(lines[start], delimiter)
            if reader.line_num > start + 1 or any(cell.rfind('"') == 0 for cell in cells):
                raise error_at(path, first_line + start, "a quote is opened and not closed.") from error
        # Two stray quotes make one cell of all the rows between them.
        if reader.line_num > start + 1 and _holds_rows(cells, delimiter):
            raise error_at(path, first_line + start, "a quote is not closed until a later row.")
        yield first_line + start, cells


def _split_loosely(line: str, delimiter: str) -> list[str]:
    """Allow spaces after a closing quote, and keep quotes that enclose only part of a cell."""
    end = re.escape(delimiter)
    cells = re.findall(f' *(?:"((?:[^"]|"")*)" *|([^{end}]*)){end}', line + delimiter)
    return [quoted.replace('""', '"') or bare for quoted, bare in cells]


def _holds_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell starts with the rest of its own row, and ends with the start of another."""
    return any(
        (lines[0].count(delimiter), lines[-1].count(delimiter)) == (len(cells) - 1 - position, position)
        for position, cell in enumerate(cells)
        if len(lines := cell.split("\n")) > 1
    )


def read_grid(path: Path, text: str, delimiter: str, first_line: int, width: int) -> Grid:
    """The first ``width`` cells of the rows from ``first_line`` on. A value beyond them is an error."""
    body = text.split("\n", first_line - 1)[-1].rstrip("\n")
    grid = _read_even_grid(body, delimiter, first_line, width)
    if grid is not None:
        return grid
    table: list[str] = []
    lines, lengths = [], []
    one_copy: dict[str, str] = {}
    for line, cells in split_rows(path, body, delimiter, first_line):
        lines.append(line)
        lengths.append(len(cells))
        if len(cells) != width:
            if any(map(clean, cells[width:])):
                raise error_at(
                    path,
                    line,
                    f"{len(cells)} cells where {width} were expected. "
                    f"Put quotes around a name that contains {delimiter!r}.",
                )
            cells = (cells + [""] * width)[:width]
        table.extend(map(one_copy.setdefault, cells, cells))
    columns = np.fromiter(table, dtype=object, count=len(table)).reshape(-1, width).T
    return Grid(list(columns), np.array(lines), np.array(lengths))


def _read_even_grid(body: str, delimiter: str, first_line: int, width: int) -> Grid | None:
    """The same result several times faster, for text with no quotes and ``width`` cells on every line."""
    if '"' in body or delimiter == " " or not delimiter.isascii():
        return None
    try:
        frame = pd.read_csv(
            io.BytesIO(body.encode()), sep=delimiter, header=None, dtype=object, na_filter=False
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    # pandas skips empty lines and pads short rows without a word; the counts show whether it did.
    num_lines = body.count("\n") + 1
    if frame.shape != (num_lines, width) or body.count(delimiter) != num_lines * (width - 1):
        return None
    columns = [column.to_numpy() for _, column in frame.items()]
    return Grid(columns, first_line + np.arange(num_lines), np.full(num_lines, width))
