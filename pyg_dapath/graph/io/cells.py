"""Delimited text as rows of cells."""

import csv
import io
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from pyg_dapath.graph.io.text import error_at

#: From a file's path, some of its text, a delimiter and the first line's number, each row's line and cells.
Splitter: TypeAlias = Callable[[Path, str, str, int], Iterator[tuple[int, list[str]]]]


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


def split_rows(path: Path, text: str, delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """Rows with CSV's quotes."""
    lines = text.split("\n")
    reader = csv.reader(
        (line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    limit = csv.field_size_limit(2**31 - 1)
    try:
        while (start := reader.line_num) < len(lines):
            try:
                cells = next(reader)
            except csv.Error as error:
                cells = _split_loosely(lines[start], delimiter)
                if reader.line_num > start + 1 or any(cell.rfind('"') == 0 for cell in cells):
                    raise error_at(path, first_line + start, "a quote is opened and not closed.") from error
            yield first_line + start, cells
    finally:
        csv.field_size_limit(limit)


def split_kgtk(path: Path, text: str, delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """KGTK's quotes are part of a value: the string "Q5" is not the item Q5."""
    return enumerate((line.split(delimiter) for line in text.split("\n")), first_line)


def split_sif(path: Path, text: str, delimiter: str, first_line: int) -> Iterator[tuple[int, list[str]]]:
    """SIF has a head, a relation and any number of tails on a line, or a node alone."""
    for line, raw in split_kgtk(path, text, delimiter, first_line):
        cells = [cell for cell in raw if cell.strip()]
        for tail in cells[2:] or [""]:
            yield line, [*[*cells, "", ""][:2], tail]


def _split_loosely(line: str, delimiter: str) -> list[str]:
    """Allow spaces after a closing quote, and keep quotes that enclose only part of a cell."""
    end = re.escape(delimiter)
    cells = re.findall(
        f' *(?:"((?:[^"]|"")*)" *|("(?:[^"\\\\]|\\\\.)*"[^{end}]*|[^{end}]*)){end}', line + delimiter
    )
    return [quoted.replace('""', '"') or bare for quoted, bare in cells]


def read_grid(
    path: Path, blocks: Iterator[tuple[int, str]], delimiter: str, width: int, split: Splitter
) -> tuple[Grid, np.ndarray]:
    """The rows in numbered blocks of lines, and the cleaned text that each of their codes stands for."""
    code_of: dict[str, int] = defaultdict(count().__next__)
    grids = []
    for line, text in blocks:
        if '"' in text:
            # A quoted cell may run on into the next block.
            text = "".join([text, *(more for _, more in blocks)])
        even = _even_grid(text, delimiter, line, width, code_of)
        grids.append(even or _any_grid(path, split(path, text, delimiter, line), delimiter, width, code_of))
    codes, lines, lengths = (np.concatenate(parts, axis=-1) for parts in zip(*grids, strict=True))
    merged, names = pd.factorize(np.fromiter(map(clean, code_of), dtype=object, count=len(code_of)))
    return Grid(merged.astype(np.int32)[codes], lines, lengths), names


def _any_grid(
    path: Path, rows: Iterator[tuple[int, list[str]]], delimiter: str, width: int, code_of: dict[str, int]
) -> Grid:
    codes, lines, lengths = array("i"), array("q"), array("i")
    for line, cells in rows:
        lines.append(line)
        lengths.append(len(cells))
        if len(cells) != width:
            # A dot may close the line, as in N-Triples.
            if "".join(map(clean, cells[width:])) not in ("", "."):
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
