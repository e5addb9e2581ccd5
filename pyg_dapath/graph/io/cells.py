"""Delimited text as rows of cells."""

import csv
import io
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.graph.io.text import error_at


class Row(NamedTuple):
    line: int
    cells: list[str]


class Grid(NamedTuple):
    """Rows padded to one width. Rows with nothing in them may or may not be among them."""

    codes: np.ndarray  # [width, rows] equal for cells with equal text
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


def read_grid(
    path: Path, blocks: Iterator[tuple[int, str]], delimiter: str, width: int
) -> tuple[Grid, np.ndarray]:
    """The rows in numbered blocks of lines, and the cleaned text that each of their codes stands for."""
    code_of: dict[str, int] = defaultdict(count().__next__)
    grids = []
    for line, text in blocks:
        if '"' in text:
            # A quoted cell may run on into the next block.
            text = "".join([text, *(more for _, more in blocks)])
        even = _even_grid(text, delimiter, line, width, code_of)
        grids.append(even or _any_grid(path, text, delimiter, line, width, code_of))
    codes, lines, lengths = (np.concatenate(parts, axis=-1) for parts in zip(*grids, strict=True))
    merged, names = pd.factorize(np.fromiter(map(clean, code_of), dtype=object, count=len(code_of)))
    return Grid(merged.astype(np.int32)[codes], lines, lengths), names


def _any_grid(
    path: Path, text: str, delimiter: str, first_line: int, width: int, code_of: dict[str, int]
) -> Grid:
    codes, lines, lengths = array("i"), array("q"), array("i")
    for line, cells in split_rows(path, text, delimiter, first_line):
        lines.append(line)
        lengths.append(len(cells))
        if len(cells) != width:
            if any(map(clean, cells[width:])):
                advice = f"Put quotes around a name that contains {delimiter!r}."
                raise error_at(path, line, f"{len(cells)} cells where {width} were expected. {advice}")
            cells = (cells + [""] * width)[:width]
        codes.extend(map(code_of.__getitem__, cells))
    return Grid(np.asarray(codes).reshape(-1, width).T, np.asarray(lines), np.asarray(lengths))


def _even_grid(
    text: str, delimiter: str, first_line: int, width: int, code_of: dict[str, int]
) -> Grid | None:
    """The same result several times faster, for text with no quotes and ``width`` cells on every line."""
    if '"' in text or delimiter == " " or not delimiter.isascii():
        return None
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=delimiter,
            header=None,
            dtype=object,
            na_filter=False,
            low_memory=False,
        )
    except (pd.errors.ParserError, pd.errors.EmptyDataError):
        return None
    # pandas skips empty lines and pads short rows without a word; the counts show whether it did.
    num_lines = text.count("\n") + (not text.endswith("\n"))
    if frame.shape != (num_lines, width) or text.count(delimiter) != num_lines * (width - 1):
        return None
    codes = np.empty((width, num_lines), dtype=np.int32)
    for position in range(width):
        local, distinct = pd.factorize(frame[position].to_numpy())
        codes[position] = np.fromiter(map(code_of.__getitem__, distinct), dtype=np.int32)[local]
    return Grid(codes, first_line + np.arange(num_lines), np.full(num_lines, width, dtype=np.int32))
