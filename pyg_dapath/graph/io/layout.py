"""Finding a text table's header and columns from its first rows."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pyg_dapath.graph.io import headers
from pyg_dapath.graph.io.cells import Row, Splitter, split_kgtk, split_rows, split_sif
from pyg_dapath.graph.io.sampling import choose_delimiter, filled, has_delimiters, sample_rows
from pyg_dapath.graph.io.schema import Chosen, Found, Schema
from pyg_dapath.graph.io.text import FormatError, error_at, extension

NO_HEADER_ADVICE = "If this line is data, set the header option to false."


class Layout(NamedTuple):
    delimiter: str
    header: list[str]  # empty if the file has none
    first_line: int  # of the header, or else of the data
    width: int
    positions: dict[str, int]
    split: Splitter = split_rows


def find_layout(
    path: Path, text: str, schema: Schema, chosen: Chosen, header: bool | None, delimiter: str | None
) -> Layout:
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise ValueError(f"The delimiter must be one character, and no quote or line end, not {delimiter!r}.")
    if re.match(r"\s*(@prefix\s|PREFIX\s+\w*:|<\?xml)", text):
        raise FormatError(
            f"{path}: not a table. Give it its format's extension, such as .ttl, .rdf or .graphml."
        )
    is_by_name = any(isinstance(column, str) for column in chosen.values())
    if header is False and is_by_name:
        raise ValueError("Without a header, columns must be given by number.")
    samples = {candidate: sample_rows(path, text, candidate) for candidate in delimiter or "\t,; "}
    if header is not False and (layout := _find_header(path, samples, schema, chosen)):
        line = text.split("\n", layout.first_line)[layout.first_line - 1]
        is_kgtk = {"node1", "label", "node2"} <= {cell.strip().lower() for cell in line.split("\t")}
        return layout._replace(split=split_kgtk) if is_kgtk else layout
    if extension(path) == ".sif" and not (header or chosen):
        positions = {"head": 0, "relation": 1, "tail": 2}
        return Layout(delimiter or ("\t" if "\t" in text else " "), [], 1, 3, positions, split_sif)
    delimiter = delimiter or choose_delimiter(path, samples, max(len(schema.words), 2))
    rows = samples[delimiter]
    if not rows:
        # The sample ends at a broken quote without a word; reading on gives the message.
        all(split_rows(path, text, delimiter, 1))
        raise FormatError(f"{path}: no rows.")
    first = next((row for row in rows if filled(row) > 1), rows[0])
    if header or is_by_name:
        width = min(Counter(map(filled, rows)).most_common(1)[0][0], max(len(schema.words), 3))
        first = next(row for row in rows if filled(row) >= width)
        return _with_header(path, delimiter, first, schema, chosen, in_order=bool(header))
    has_words = schema.resembles_header(first.cells) and not _is_fact(
        first, rows, schema.match(first.cells, {})
    )
    if header is None and (has_words or _is_pandas_header(path, delimiter, rows)):
        try:
            return _with_header(path, delimiter, first, schema, chosen)
        except FormatError as error:
            raise FormatError(f"{error} {NO_HEADER_ADVICE}") from None
    return _without_header(path, delimiter, rows, schema, chosen)


def _find_header(path: Path, samples: dict[str, list[Row]], schema: Schema, chosen: Chosen) -> Layout | None:
    """The layout under the first row that names every required column."""
    # A choice by number would match any row, so only names can show which row is the header.
    by_name = {role: column for role, column in chosen.items() if isinstance(column, str)}
    for delimiter, rows in samples.items():
        for number, row in enumerate(rows):
            found = schema.match(row.cells, by_name)
            if not all(found.values()) or (delimiter == " " and len(samples) > 1 and has_delimiters(rows)):
                continue
            if _is_fact(row, rows, found):
                continue
            is_one_word = len(found) == 1 and not (by_name or schema.resembles_header(row.cells))
            if is_one_word and any(len(above.cells) >= len(row.cells) for above in rows[:number]):
                continue
            layout = _with_header(path, delimiter, row, schema, chosen)
            _check_title(path, rows[:number], layout)
            return layout
    return None


def _is_fact(row: Row, rows: list[Row], found: Found) -> bool:
    """Whether a row like "start, before, end" is data, as other rows have "before" too."""
    unnamed = [at for at in found.get("relation", []) if not headers.is_relation(row.cells[at])]
    others = [other.cells for other in rows if other.cells != row.cells]
    return any(cells[at : at + 1] == [row.cells[at]] for at in unnamed for cells in others)


def _is_pandas_header(path: Path, delimiter: str, rows: list[Row]) -> bool:
    if delimiter == " " or not headers.is_numbered(rows[0].cells):
        return False
    if rows[0].cells[0] and all(cell.isdecimal() for row in rows for cell in row.cells):
        cause = "this may be the header that pandas writes. If it is, set the header option."
        raise error_at(path, rows[0].line, f"{cause} {NO_HEADER_ADVICE}")
    return True


def _with_header(
    path: Path, delimiter: str, row: Row, schema: Schema, chosen: Chosen, in_order: bool = False
) -> Layout:
    try:
        return Layout(
            delimiter, row.cells, row.line, len(row.cells), schema.positions(row.cells, chosen, in_order)
        )
    except ValueError as error:
        raise error_at(path, row.line, str(error)) from None


def _check_title(path: Path, rows: Sequence[Row], layout: Layout) -> None:
    for row in rows:
        is_filled = all(at < len(row.cells) and row.cells[at] for at in layout.positions.values())
        if is_filled and len(row.cells) >= min(layout.width, 3) and not row.cells[0].startswith("#"):
            cause = (
                f"looks like data, but is above the header on line {layout.first_line}. Move or remove it."
            )
            raise error_at(path, row.line, f"{cause} {NO_HEADER_ADVICE}")


def _without_header(path: Path, delimiter: str, rows: list[Row], schema: Schema, chosen: Chosen) -> Layout:
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    # Two columns are an edge list only if no row has a third.
    is_pairs = max(map(filled, rows)) == 2 and "relation" not in chosen
    roles = schema.in_order(2 if is_pairs else len(schema.words))
    if width == 1:
        cause = f"one column where {', '.join(roles)} were expected. Check the delimiter."
        raise error_at(path, rows[0].line, cause)
    if filled(rows[0]) < len(roles) - len(schema.may_be_empty) and len(rows[0].cells) < width:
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
    # Where an option names the relation, a third column of numbers is a weight.
    is_weighted = (
        "tail" in roles and width == 3 and all(re.fullmatch(r"\d*\.\d+", row.cells[-1]) for row in rows)
    )
    widest = next((row for row in rows if len(row.cells) == width), rows[0])
    if unplaced and len(free) != len(unplaced) and not (len(unplaced) == 2 == len(roles) and is_weighted):
        cause = (
            f"{len(used)} columns, and no header that says which is the {unplaced[0]}. "
            f"Add one ({', '.join(roles)}), or give the columns' names or numbers as options."
            + " Give a column that says whether facts are true with the label option."
            * ("label" in schema.optional)
            + schema.advice
        )
        raise error_at(path, widest.line, cause)
    for at in free if not unplaced and "label" in schema.optional and "label" not in chosen else ():
        values = {cell.lower() for row in rows for cell in row.cells[at : at + 1]}
        if values & {"0", "-1", "false"} and values <= {"0", "-1", "false", "1", "true"}:
            advice = "If it says whether facts are true, give it with the label option."
            warnings.warn(f"{path}: column {at + 1} is ignored. {advice}", stacklevel=2)
    numbers = {role: at + 1 for role, at in zip(unplaced, free, strict=False)} | dict(chosen)
    layout = _with_header(path, delimiter, Row(widest.line, [""] * width), schema, numbers)
    return layout._replace(header=[], first_line=rows[0].line)
