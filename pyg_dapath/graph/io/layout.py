"""Finding a text table's delimiter, header and columns from its first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pyg_dapath.graph.io.cells import Row, clean, split_rows
from pyg_dapath.graph.io.schema import Chosen, Schema, positions_of
from pyg_dapath.graph.io.text import FormatError, error_at

_SAMPLE_CHARACTERS = 2**18
_SAMPLE_ROWS = 50
NO_HEADER_ADVICE = "If this line is data, set the header option to false."


class Layout(NamedTuple):
    delimiter: str
    header: list[str]  # empty if the file has none
    first_line: int  # of the header, or else of the data
    width: int
    positions: dict[str, int]


def find_layout(
    path: Path, text: str, schema: Schema, chosen: Chosen, header: bool | None, delimiter: str | None
) -> Layout:
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"The delimiter must be one character, and no quote or line end, not {delimiter!r}.")
    samples = {candidate: _sample(path, text, candidate) for candidate in delimiter or "\t,; "}
    is_by_name = any(isinstance(column, str) for column in chosen.values())
    if header is False and is_by_name:
        raise ValueError("Without a header, columns must be given by number.")
    # A choice by number would match any row, so only names can show which row is the header.
    by_name = {role: column for role, column in chosen.items() if isinstance(column, str)}
    if header is not False:
        for candidate, rows in samples.items():
            for number, row in enumerate(rows):
                if all(schema.match(row.cells, by_name).values()):
                    layout = _with_header(path, candidate, row, schema, chosen)
                    _check_title(path, rows[:number], layout)
                    return layout
    delimiter = delimiter or _choose_delimiter(path, samples, len(schema.words))
    rows = samples[delimiter]
    if not rows:
        # The sample ends at a broken quote without a word; reading on gives the message.
        all(split_rows(path, text, delimiter))
        raise FormatError(f"{path}: no rows.")
    if header or is_by_name:
        wide = (row for row in rows if _filled(row) >= len(schema.words))
        return _with_header(path, delimiter, next(wide, rows[0]), schema, chosen, in_order=bool(header))
    if header is None:
        first = next((row for row in rows if _filled(row) > 1), rows[0])
        if schema.resembles_header(first.cells):
            try:
                return _with_header(path, delimiter, first, schema, chosen)
            except FormatError as error:
                raise FormatError(f"{error} {NO_HEADER_ADVICE}") from None
    return _without_header(path, delimiter, rows, schema, chosen)


def _sample(path: Path, text: str, delimiter: str) -> list[Row]:
    """The first rows that hold anything, without the empty cells at their ends."""
    rows: list[Row] = []
    try:
        for line, raw in split_rows(path, text[:_SAMPLE_CHARACTERS], delimiter):
            cells = [clean(cell) for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            is_excel_hint = line == 1 and re.match("sep=.\n", text, re.IGNORECASE)
            if cells and not is_excel_hint:
                rows.append(Row(line, cells))
            if len(rows) == _SAMPLE_ROWS:
                break
    except FormatError:
        pass  # Quotes look broken under the wrong delimiter. If it is the right one, the full read says so.
    return rows


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells))


def _choose_delimiter(path: Path, samples: dict[str, list[Row]], num_roles: int) -> str:
    widths = {delimiter: [len(row.cells) for row in rows] for delimiter, rows in samples.items()}
    split = {delimiter: sum(width > 1 for width in found) for delimiter, found in widths.items()}
    if 2 * split["\t"] >= len(widths["\t"]) > 0:
        return "\t"
    comma, semicolon = ((widths[mark].count(num_roles), split[mark]) for mark in ",;")
    if comma == semicolon and split[","]:
        raise FormatError(f"{path}: both ',' and ';' split its rows. Choose one with the delimiter option.")
    mark = "," if comma >= semicolon else ";"
    # Names often contain spaces, so these count only where the first row has no likelier delimiter.
    first_row = "".join(cell for row in samples[" "][:1] for cell in row.cells)
    if widths[" "].count(num_roles) > split[mark] and not re.search("[\t,;|]", first_row):
        return " "
    return mark


def _with_header(
    path: Path, delimiter: str, row: Row, schema: Schema, chosen: Chosen, in_order: bool = False
) -> Layout:
    found = schema.match(row.cells, chosen)
    if in_order and len(row.cells) == len(schema.words):
        usual = {role: [position] for position, role in enumerate(schema.words)}
        if all(found[role] in ([], usual[role]) and role not in chosen for role in usual):
            found |= usual
    try:
        return Layout(delimiter, row.cells, row.line, len(row.cells), positions_of(found, row.cells, chosen))
    except ValueError as error:
        raise error_at(path, row.line, str(error)) from None


def _check_title(path: Path, rows: Sequence[Row], layout: Layout) -> None:
    for row in rows:
        if all(at < len(row.cells) and row.cells[at] for at in layout.positions.values()):
            cause = (
                f"looks like data, but is above the header on line {layout.first_line}. Move or remove it."
            )
            raise error_at(path, row.line, f"{cause} {NO_HEADER_ADVICE}")


def _without_header(path: Path, delimiter: str, rows: list[Row], schema: Schema, chosen: Chosen) -> Layout:
    roles = list(schema.words)
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    if width == 1:
        cause = f"one column where {', '.join(roles)} were expected. Check the delimiter."
        raise error_at(path, rows[0].line, cause)
    if _filled(rows[0]) < len(roles) - len(schema.may_be_empty) and len(rows[0].cells) < width:
        cause = "too few cells for a row of data. If it is a title, remove it or add a header below it."
        raise error_at(path, rows[0].line, cause)
    width = max(width, len(roles))
    if len(rows[0].cells) > width and not chosen:
        cause = (
            f"{len(rows[0].cells)} cells where {width} were expected. Put quotes around a name that holds "
            "the delimiter or, if this is a header, give the columns' names or numbers as options."
        )
        raise error_at(path, rows[0].line, cause)
    used = [
        at for at in range(width) if width == len(roles) or any(any(row.cells[at : at + 1]) for row in rows)
    ]
    found = {role: [int(column) - 1] for role, column in chosen.items()}
    free = [at for at in used if [at] not in found.values()]
    unplaced = [role for role in roles if role not in chosen]
    widest = next((row for row in rows if len(row.cells) == width), rows[0])
    if unplaced and len(free) != len(unplaced):
        cause = (
            f"{len(used)} columns, and no header that says which is the {unplaced[0]}. "
            f"Add one ({', '.join(roles)}), or give the columns' names or numbers as options."
        )
        raise error_at(path, widest.line, cause)
    numbers = {role: at + 1 for role, at in zip(unplaced, free, strict=False)} | dict(chosen)
    cells = widest.cells + [""] * (width - len(widest.cells))
    layout = _with_header(path, delimiter, Row(widest.line, cells), schema, numbers)
    return layout._replace(header=[], first_line=rows[0].line)
