"""A text table's first rows, and the delimiter that they show."""

import re
from pathlib import Path

from pyg_dapath.graph.io.cells import Row, clean, split_rows
from pyg_dapath.graph.io.text import FormatError

_SAMPLE_CHARACTERS = 2**18
_SAMPLE_ROWS = 50


def has_delimiters(rows: list[Row]) -> bool:
    """Names often contain spaces, so these count only where the first row has no likelier delimiter."""
    return any(re.search("[\t,;|]", cell) for row in rows[:1] for cell in row.cells)


def sample_rows(path: Path, text: str, delimiter: str) -> list[Row]:
    """The first rows that hold anything, without the empty cells at their ends."""
    rows: list[Row] = []
    try:
        for line, raw in split_rows(path, text[:_SAMPLE_CHARACTERS], delimiter, 1):
            cells = [clean(cell) for cell in raw]
            while cells and (not cells[-1] or (len(cells) == 4 and cells[-1] == ".")):
                cells.pop()
            is_excel_hint = line == 1 and re.match("sep=.\n", text, re.IGNORECASE)
            if cells and not is_excel_hint:
                rows.append(Row(line, cells))
            if len(rows) == _SAMPLE_ROWS:
                break
    except FormatError:
        pass  # Quotes look broken under the wrong delimiter. If it is the right one, the full read says so.
    return rows


def filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def choose_delimiter(path: Path, samples: dict[str, list[Row]], num_roles: int) -> str:
    widths = {delimiter: [len(row.cells) for row in rows] for delimiter, rows in samples.items()}
    split = {delimiter: sum(width > 1 for width in found) for delimiter, found in widths.items()}
    if 2 * split["\t"] >= len(widths["\t"]) > 0:
        return "\t"
    comma, semicolon = ((widths[mark].count(num_roles), split[mark]) for mark in ",;")
    if comma == semicolon and split[","]:
        raise FormatError(f"{path}: both ',' and ';' split its rows. Choose one with the delimiter option.")
    mark = "," if comma >= semicolon else ";"
    evenly = max(widths[" "].count(3), widths[" "].count(2) * (len(widths[" "]) > 1))
    return " " if evenly > split[mark] and not has_delimiters(samples[" "]) else mark
