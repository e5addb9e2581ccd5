"""The columns that were taken from a file or a DataFrame."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.graph.io.headers import fold, is_index
from pyg_dapath.graph.io.schema import Chosen, Schema, describe_column
from pyg_dapath.graph.io.text import FormatError
from pyg_dapath.graph.names import name_of

_NESTED = (list, dict, set, np.ndarray)


class TextColumn(NamedTuple):
    """Text that is stored once for many rows. Row ``i`` is ``names[codes[i]]``."""

    codes: np.ndarray
    names: np.ndarray

    @staticmethod
    def constant(name: str, num_rows: int) -> TextColumn:
        return TextColumn(np.zeros(num_rows, np.int32), np.array([name], dtype=object))

    def text(self) -> np.ndarray:
        return self.names[self.codes]

    def equals(self, name: str) -> np.ndarray:
        return (self.names == name)[self.codes]

    def used(self) -> np.ndarray:
        """Whether each name is in some row."""
        is_used = np.zeros(len(self.names), dtype=bool)
        is_used[self.codes] = True
        return is_used

    def distinct(self) -> list[str]:
        return self.names[self.used()].tolist()

    def take(self, rows: np.ndarray) -> TextColumn:
        return TextColumn(self.codes[rows], self.names)


@dataclass(frozen=True)
class Table:
    """Columns of text, by role."""

    source: str
    columns: dict[str, TextColumn]
    taken: dict[str, str]  # where each role was found, such as "column 2 ('Predicate')"
    lines: np.ndarray  # where each row was found
    unit: str = "line"
    headers: dict[str, str] = field(default_factory=dict)  # of each role, if the table has any
    others: Sequence[tuple[str, TextColumn | pd.Series]] = ()  # the columns with a header and no role
    is_false: np.ndarray | None = None  # for each row, if the table says
    nodes: Sequence[Table] = ()  # what the same source says about its entities
    order: tuple[Sequence[str], Sequence[str]] = ((), ())  # entities and relations, if the source lists them
    parts: Sequence[Table] = ()  # one for each file, if there were several

    def __len__(self) -> int:
        return len(self.lines)

    def describe(self) -> str:
        """One line that says what was read from where."""
        count = 0 if self.is_false is None else int(self.is_false.sum())
        false = f", of which {count:,} are marked as false and left out of the facts" if count else ""
        roles = "".join(f"; {role} from {column}" for role, column in self.taken.items())
        return f"{self.source}: {len(self):,} rows{false}{roles}"

    def error(self, row: int, cause: str) -> FormatError:
        return FormatError(f"{self.source}, {self.unit} {self.lines[row]}: {cause}")

    def check_filled(self, schema: Schema) -> None:
        empty = [
            (int(np.argmax(is_empty)), role)
            for role, column in self.columns.items()
            if role in schema.words
            and role not in schema.may_be_empty
            and (is_empty := column.equals("")).any()
        ]
        if empty:
            row, role = min(empty, key=lambda found: found[0])
            raise self.error(row, f"no {role} in {self.taken[role]}.")

    def take(self, rows: np.ndarray) -> Table:
        """The table with only these rows."""
        rows = np.arange(len(self))[rows]
        return replace(
            self,
            columns={role: column.take(rows) for role, column in self.columns.items()},
            lines=self.lines[rows],
            others=[(header, cells.take(rows)) for header, cells in self.others],
            is_false=None if self.is_false is None else self.is_false[rows],
        )

    def true_rows(self) -> Table:
        return self if self.is_false is None else self.take(~self.is_false)

    def with_constant(self, role: str, name: str, origin: str) -> Table:
        columns = self.columns | {role: TextColumn.constant(name, len(self))}
        return replace(self, columns=columns, taken=self.taken | {role: origin})

    def column(self, role: str) -> TextColumn:
        """A role's column, which is blank if the table lacks it."""
        return self.columns[role] if role in self.columns else TextColumn.constant("", len(self))

    def other_columns(self) -> pd.DataFrame:
        values = (cells.text() if isinstance(cells, TextColumn) else cells.array for _, cells in self.others)
        frame = pd.DataFrame(dict(enumerate(values)), index=range(len(self)))
        return frame.set_axis([header for header, _ in self.others], axis=1)


def build_table(
    source: str,
    header: Sequence[str],
    cells: Sequence[TextColumn | pd.Series],
    positions: dict[str, int],
    lines: np.ndarray,
    unit: str,
) -> Table:
    """The table whose roles are at these positions among all the columns."""
    taken = {role: describe_column(at, header) for role, at in positions.items()}
    return Table(
        source,
        {role: as_text(cells[at], role, f"{source}, {taken[role]}") for role, at in positions.items()},
        taken,
        lines,
        unit,
        {role: header[at] for role, at in positions.items() if header},
        [
            (name, cells[at])
            for at, name in enumerate(header)
            if at not in positions.values() and not is_index(name) and fold(name) != ":ignore"
        ],
    )


def frame_table(frame: pd.DataFrame, schema: Schema, chosen: Chosen, source: str) -> Table:
    """The columns of a DataFrame, with their values as text and otherwise untouched."""
    for level in frame.index.names:
        if level is not None and level not in frame.columns:
            frame = frame.assign(**{str(level): frame.index.get_level_values(str(level))})
    header = [str(label) for label in frame.columns]
    try:
        positions = schema.positions(header, chosen)
    except ValueError as error:
        raise FormatError(f"{source}: {error}") from None
    cells = [frame.iloc[:, at] for at in range(len(header))]
    return build_table(source, header, cells, positions, np.arange(1, len(frame) + 1), "row")


def as_text(values: TextColumn | pd.Series, role: str, where: str) -> TextColumn:
    if isinstance(values, TextColumn):
        return values

    def name(cell: object) -> str:
        if not isinstance(cell, _NESTED):
            return name_of(cell)
        if role in ("type", "label", "description") and not isinstance(cell, dict):
            return "|".join(map(name_of, cell))
        raise FormatError(f"{where}: {cell!r:.60} is not one name. Give each value a row of its own.")

    if values.dtype == object and pd.api.types.infer_dtype(values) != "string":
        # Hashing would take 1, 1.0 and True for one value.
        values = pd.Series([name(cell) for cell in values.tolist()], dtype=object).mask(
            values.isna().to_numpy()
        )
    codes, distinct = pd.factorize(values)
    # A missing value has the code -1, which picks the empty name at the end.
    merged, names = pd.factorize(np.array([*map(name, distinct.tolist()), ""], dtype=object))
    return TextColumn(merged[codes], names)


def joined(tables: Sequence[Table]) -> Table:
    """The rows of several tables of facts, one after another."""
    if len(tables) == 1:
        return tables[0]
    columns = {}
    for role in dict.fromkeys(role for table in tables for role in table.columns):
        parts = [table.column(role) for table in tables]
        starts = np.cumsum([0, *(len(part.names) for part in parts)])
        codes = np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=False)])
        columns[role] = TextColumn(codes, np.concatenate([part.names for part in parts]))
    is_false = [np.zeros(len(table), bool) if table.is_false is None else table.is_false for table in tables]
    return Table(
        ", ".join(dict.fromkeys(table.source for table in tables)),
        columns,
        {},
        np.concatenate([table.lines for table in tables]),
        tables[0].unit,
        is_false=np.concatenate(is_false),
        nodes=[nodes for table in tables for nodes in table.nodes],
        parts=tables,
    )
