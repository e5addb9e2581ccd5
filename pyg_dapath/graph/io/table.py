"""The one reader for every kind of table: facts, queries, labelled examples and labels."""

import math
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.graph.io.cells import Grid, read_grid
from pyg_dapath.graph.io.layout import NO_HEADER_ADVICE, Layout, find_layout
from pyg_dapath.graph.io.schema import FACTS, Chosen, Schema, describe_column, positions_of
from pyg_dapath.graph.io.text import FilePath, FormatError, error_at, extension, read_blocks

# Some of these would split into three cells a line, and be misread.
_NOT_TABLES = ".json .jsonl .jsonld .ndjson .nq .ods .owl .pairs .rdf .xls .xlsx .xml .zip .bz2 .xz"
# With fewer rows than this, a first row unlike the rest is no sign of a header.
_ROWS_TO_SHOW_A_HEADER = 6
_MANY_RELATIONS = 50


class Column(NamedTuple):
    """Text stored once for each distinct value. Row ``i`` is ``names[codes[i]]``."""

    codes: np.ndarray
    names: np.ndarray

    def text(self) -> np.ndarray:
        return self.names[self.codes]

    def equals(self, name: str) -> np.ndarray:
        return (self.names == name)[self.codes]


@dataclass(frozen=True)
class Table:
    """The columns that were taken from a file or a DataFrame, by role."""

    source: str
    columns: dict[str, Column]
    taken: dict[str, str]  # where each role was found, such as "column 2 ('Predicate')"
    lines: np.ndarray  # where each row was found
    unit: str = "line"

    def describe(self) -> str:
        """One line that says what was read from where."""
        roles = "".join(f"; {role} from {column}" for role, column in self.taken.items())
        return f"{self.source}: {len(self.lines):,} rows{roles}"

    def error(self, row: int, cause: str) -> FormatError:
        return FormatError(f"{self.source}, {self.unit} {self.lines[row]}: {cause}")

    def check_filled(self, schema: Schema) -> None:
        empty = [
            (int(np.argmax(is_empty)), role)
            for role, column in self.columns.items()
            if role not in schema.may_be_empty and (is_empty := column.equals("")).any()
        ]
        if empty:
            row, role = min(empty, key=lambda found: found[0])
            raise self.error(row, f"no {role} in {self.taken[role]}.")


def read_table(
    path: FilePath,
    schema: Schema = FACTS,
    *,
    header: bool | None = None,
    delimiter: str | None = None,
    encoding: str = "utf-8",
    **columns: str | int | None,
) -> Table:
    """Read delimited text, which may be gzipped, or Parquet.

    Args:
        schema: The kind of table.
        header: Whether the file has a header. By default it has one if a row names the columns.
        delimiter: By default a tab, a comma, a semicolon or spaces, whichever the file uses.
        columns: For any role, such as ``head=``, a column's name or its number, counted from 1.
    """
    path = Path(path).expanduser()
    chosen = schema.chosen(columns)
    if extension(path) in _NOT_TABLES.split():
        raise FormatError(f"{path}: cannot read {extension(path)} files. Save it as CSV, TSV or Parquet.")
    if extension(path) in (".parquet", ".pq"):
        return frame_table(_read_parquet(path), schema, chosen, str(path))
    blocks = read_blocks(path, encoding)
    _, text = next(blocks)
    layout = find_layout(path, text, schema, chosen, header, delimiter)
    below_title = (layout.first_line, text.split("\n", layout.first_line - 1)[-1])
    grid, names = read_grid(path, chain([below_title], blocks), layout.delimiter, layout.width)
    table = _text_table(path, grid, names, layout, schema)
    if schema is FACTS and not layout.header:
        if header is None and _starts_with_a_stranger(table):
            cause = (
                "this may be a header, as none of its words is used again. If it is, set the header option."
            )
            raise table.error(0, f"{cause} {NO_HEADER_ADVICE}")
        if "relation" not in chosen:
            _check_relation_column(table)
    return table


def _text_table(path: Path, grid: Grid, names: np.ndarray, layout: Layout, schema: Schema) -> Table:
    columns = [Column(codes, names) for codes in grid.codes]
    is_data = ~np.all([column.equals("") for column in columns], axis=0)
    if layout.header:
        # Files that were joined end to end repeat their header.
        is_data &= ~np.all(list(map(Column.equals, columns, layout.header)), axis=0)
    if not is_data.any():
        raise FormatError(f"{path}: no rows below the header.")
    table = Table(
        str(path),
        {role: Column(grid.codes[at][is_data], names) for role, at in layout.positions.items()},
        {role: describe_column(at, layout.header) for role, at in layout.positions.items()},
        grid.lines[is_data],
    )
    table.check_filled(schema)
    # A row that lacks a cell may have the rest in the wrong columns. Only a query's unknown may be cut off.
    optional = any(layout.positions[role] == layout.width - 1 for role in schema.may_be_empty)
    for row in np.flatnonzero(is_data & (grid.lengths < layout.width - optional))[:1]:
        cause = f"{grid.lengths[row]} cells where {layout.width} were expected. Which is missing is unclear."
        raise error_at(path, grid.lines[row], cause)
    return table


def _starts_with_a_stranger(table: Table) -> bool:
    """Whether the first row alone has a relation of its own, and shares no entity with another row."""
    head, relation, tail = (table.columns[role] for role in FACTS.words)
    uses = np.bincount(relation.codes)
    if len(table.lines) < _ROWS_TO_SHOW_A_HEADER or uses[relation.codes[0]] > 1 or np.sum(uses == 1) > 1:
        return False
    ends = [column.names[column.codes[0]] for column in (head, tail)]
    return not any(column.equals(name)[1:].any() for column in (head, tail) for name in ends)


def _check_relation_column(table: Table) -> None:
    """Catch the order head, tail, relation: a graph has far fewer relations than entities."""
    counts = {role: len(pd.unique(table.columns[role].codes)) for role in FACTS.words}
    fewest = min(counts, key=counts.__getitem__)
    if counts["relation"] > max(_MANY_RELATIONS, 10 * counts[fewest]):
        raise FormatError(
            f"{table.source}: {table.taken['relation']} has {counts['relation']:,} distinct values and "
            f"{table.taken[fewest]} only {counts[fewest]:,}. Choose one with the relation option."
        )


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError as error:
        raise ImportError("Reading Parquet needs pyarrow: pip install pyarrow") from error
    with path.open("rb") as file:
        try:
            # Arrow's own types keep 64-bit ids exact.
            return parquet.read_table(file).to_pandas(types_mapper=pd.ArrowDtype)
        except (ArrowException, OSError) as error:
            raise FormatError(f"{path}: not a whole Parquet file.") from error


def frame_table(frame: pd.DataFrame, schema: Schema, chosen: Chosen, source: str) -> Table:
    """The columns of a DataFrame, with their values as text and otherwise untouched."""
    for level in frame.index.names:
        if level is not None and level not in frame.columns:
            frame = frame.assign(**{str(level): frame.index.get_level_values(str(level))})
    header = [str(label) for label in frame.columns]
    if not chosen and header == [str(position) for position in range(len(schema.words))]:
        chosen = dict(zip(schema.words, header, strict=True))
    try:
        positions = positions_of(schema.match(header, chosen), header, chosen)
    except ValueError as error:
        raise FormatError(f"{source}: {error}") from None
    table = Table(
        source,
        {role: _as_text(frame.iloc[:, at]) for role, at in positions.items()},
        {role: describe_column(at, header) for role, at in positions.items()},
        np.arange(1, len(frame) + 1),
        unit="row",
    )
    table.check_filled(schema)
    return table


def _as_text(values: pd.Series) -> Column:
    if values.dtype == object:
        # Hashing would take 1, 1.0 and True for one value.
        values = values.map(_name, na_action="ignore")
    codes, distinct = pd.factorize(values)
    # A missing value has the code -1, which picks the empty name at the end.
    merged, names = pd.factorize(np.array([*map(_name, distinct.tolist()), ""], dtype=object))
    return Column(merged[codes], names)


def _name(value: object) -> str:
    if isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, float) and value.is_integer():
        # One missing value is enough for pandas to turn a column of ids into floats.
        return str(int(value))
    return value.decode() if isinstance(value, bytes) else str(value)
