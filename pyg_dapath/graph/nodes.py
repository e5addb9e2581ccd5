"""What is known about each entity besides its facts."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

Kind = Literal["text", "number", "date", "category", "categories", "vector"]

LABEL, DESCRIPTION = "label", "description"
#: The column that :meth:`NodeTable.encoded` adds.
ENCODED = "encoded text"

# A column of numbers or dates may have a few cells such as "unknown".
_MIN_PARSED_SHARE = 0.9
# Categories repeat, and are shorter than sentences.
_MAX_DISTINCT_SHARE, _MAX_CATEGORY_LENGTH = 0.75, 50
_MIN_LIST_SHARE = 0.05
_SEPARATORS = "|;,"
# The thousands mark, then the decimal mark.
_NUMBER_MARKS = ((",", "."), (".", ","))
_DATE_FORMATS = ("ISO8601", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y")
_SAMPLE_SIZE = 1000


class Column(NamedTuple):
    """The cells of one column that are not blank."""

    kind: Kind
    #: ``[m]`` entity ids, in order. In a column of lists, an entity has a row for each of its categories.
    rows: np.ndarray
    #: ``[m]`` strings, numbers or seconds since 1970, or ``[m, d]`` vectors.
    values: np.ndarray

    def take(self, index: np.ndarray) -> Column:
        return Column(self.kind, self.rows[index], self.values[index])

    def to_pandas(self) -> pd.Series:
        """The cells, indexed by entity id."""
        if self.kind == "date":
            return pd.Series(self.values.astype(np.int64).astype("datetime64[s]"), self.rows)
        cells = pd.Series(list(self.values) if self.kind == "vector" else self.values, self.rows)
        return cells.groupby(level=0).agg(list) if self.kind == "categories" else cells


@dataclass(frozen=True, eq=False, repr=False)
class NodeTable:
    """Labels, descriptions and attributes, with a row for each entity in order of id."""

    num_rows: int
    columns: Mapping[str, Column]

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> NodeTable:
        """Work out each column's kind from its cells, which may be raw text. Empty columns are left out."""
        names = pd.Index(map(str, frame.columns))
        if names.has_duplicates:
            raise ValueError(f"The node table has two columns named {names[names.duplicated()][0]!r}.")
        items = frame.set_axis(names, axis=1).reset_index(drop=True).items()
        columns = {str(name): _read_column(str(name), cells) for name, cells in items}
        return cls(len(frame), {name: column for name, column in columns.items() if len(column.rows)})

    @cached_property
    def labels(self) -> np.ndarray:
        """Each entity's label, or ``""``."""
        return self.text(LABEL)

    def text(self, name: str) -> np.ndarray:
        """Each entity's cell in a column of text, or ``""``."""
        cells = np.full(self.num_rows, "", dtype=object)
        if name in self.columns:
            cells[self.columns[name].rows] = self.columns[name].values
        return cells

    def resized(self, num_rows: int) -> NodeTable:
        """The table with blank rows added at its end, or its last rows dropped."""
        columns = {name: column.take(column.rows < num_rows) for name, column in self.columns.items()}
        return NodeTable(num_rows, {name: column for name, column in columns.items() if len(column.rows)})

    def merged(self, other: NodeTable) -> NodeTable:
        """This table, overlaid with each cell of ``other`` that is not blank."""
        if len(other) != len(self):
            raise ValueError(f"Cannot merge node tables of {len(self)} and {len(other)} rows.")
        columns = dict(self.columns)
        for name, new in other.columns.items():
            old = columns.get(name, new)
            kept = old.take(~np.isin(old.rows, new.rows))
            if not len(kept.rows):
                columns[name] = new
            elif (kept.kind, kept.values.shape[1:]) == (new.kind, new.values.shape[1:]):
                rows, values = (np.concatenate(parts) for parts in zip(kept[1:], new[1:], strict=True))
                columns[name] = Column(new.kind, rows, values).take(np.argsort(rows, kind="stable"))
            else:
                # A few new rows say little about a column's kind, so it is worked out again from all.
                cells = pd.concat([kept.to_pandas().astype(object), new.to_pandas().astype(object)])
                columns[name] = _read_column(name, cells.sort_index())
        return NodeTable(len(self), columns)

    def encoded(self, model_name: str) -> NodeTable:
        """The table with a column of vectors of its text, by a sentence-transformers model or its folder."""
        from pyg_dapath.graph.encoder import encode

        names = [name for name, column in self.columns.items() if column.kind == "text"]
        if not names:
            raise ValueError("The encoder needs text, and the node table has no label or description.")
        names.sort(key=lambda name: (name != LABEL, name != DESCRIPTION, name))
        texts = np.array(
            [": ".join(filter(None, row)) for row in zip(*map(self.text, names), strict=True)], object
        )
        rows = np.flatnonzero(texts != "").astype(np.int32)
        vectors = Column("vector", rows, encode(texts[rows].tolist(), model_name))
        return NodeTable(len(self), {**self.columns, ENCODED: vectors})

    def to_pandas(self) -> pd.DataFrame:
        """A row for each entity, indexed by id. Blank cells are missing values."""
        cells = {name: column.to_pandas() for name, column in self.columns.items()}
        return pd.DataFrame(cells, index=pd.RangeIndex(len(self)))

    def to_record(self) -> dict[str, Any]:
        """Nested dicts of numeric arrays and JSON values. Model files hold them, so keys never change."""
        columns = {}
        for position, (name, (kind, rows, values)) in enumerate(self.columns.items()):
            record = {"name": name, "kind": kind, "rows": rows, "values": values}
            if values.dtype == object:
                codes, strings = pd.factorize(values)
                text = json.dumps(strings.tolist(), ensure_ascii=False).encode(errors="surrogatepass")
                record |= {"values": codes.astype(np.int32), "strings": np.frombuffer(text, np.uint8).copy()}
            columns[str(position)] = record
        return {"num_rows": self.num_rows, "columns": columns}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> NodeTable:
        """The table that :meth:`to_record` describes."""
        columns, stored = {}, record.get("columns", {})
        for column in (stored[str(position)] for position in range(len(stored))):
            values = column["values"]
            if "strings" in column:
                values = np.array(json.loads(column["strings"].tobytes()), dtype=object)[values]
            columns[column["name"]] = Column(column["kind"], column["rows"], values)
        return cls(int(record["num_rows"]), columns)

    def __len__(self) -> int:
        return self.num_rows

    def __repr__(self) -> str:
        kinds = "".join(f", {name}: {column.kind}" for name, column in self.columns.items())
        return f"NodeTable({len(self)} rows{kinds})"


def _read_column(name: str, cells: pd.Series) -> Column:
    cells = cells.dropna()
    if name in (LABEL, DESCRIPTION):
        return _column("text", _strings(cells))
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return _column("category", _strings(cells))
    if cells.dtype.kind in "iuf":
        return _column("number", cells)
    if cells.dtype.kind == "M":
        return _column("date", pd.to_datetime(cells, utc=True))
    if cells.dtype == object and any(map(_is_list, cells)):
        return _read_lists(name, cells)
    return _read_strings(name, _strings(cells))


def _read_strings(name: str, cells: pd.Series) -> Column:
    if cells.empty:
        return _column("text", cells)
    # Parsing is slow, so a sample rules most kinds out first.
    sample = cells.iloc[:: len(cells) // _SAMPLE_SIZE + 1]
    # A leading zero marks a code, such as a postcode.
    is_code = sample.str.match(r"0\d+$").any()
    as_number = {marks: _numbers(sample, marks).notna().mean() for marks in _NUMBER_MARKS}
    if not is_code and max(as_number.values()) >= _MIN_PARSED_SHARE:
        return _column("number", _numbers(cells, max(as_number, key=as_number.__getitem__)).dropna())
    parsed = {form: _dates(sample, form).notna().mean() for form in _DATE_FORMATS}
    if not is_code and max(parsed.values()) >= _MIN_PARSED_SHARE:
        return _column("date", _dates(cells, max(parsed, key=parsed.__getitem__)).dropna())
    if sample.str.match(r"(?s)\[.*\]$").all():
        return _read_lists(name, cells.str.slice(1, -1).str.findall(r"""[^\s,'"](?:[^,"]*[^\s,'"])?"""))
    for separator in _SEPARATORS:
        if sample.str.contains(separator, regex=False).mean() >= _MIN_LIST_SHARE:
            column = _read_lists(name, cells.str.split(separator))
            if column.kind == "vector" or _are_categories(pd.Series(column.values)):
                return column
    return _column("category" if _are_categories(cells) else "text", cells)


def _read_lists(name: str, cells: pd.Series) -> Column:
    lists = cells.map(_as_list)
    lists = lists[lists.map(len) > 0]
    sample = lists.iloc[:: len(lists) // _SAMPLE_SIZE + 1].explode().dropna()
    numbers = pd.to_numeric(sample.map(str), errors="coerce")
    lengths = sorted(set(map(len, lists)))
    if len(sample) and numbers.notna().all() and lengths[0] > 1:
        if len(lengths) == 1:
            vectors = np.array(lists.tolist(), dtype=np.float32)
            column = Column("vector", lists.index.to_numpy(np.int32), vectors)
            return column.take(np.isfinite(vectors.sum(axis=1)))
        if (numbers % 1 > 0).any():
            raise ValueError(f"The vectors in {name!r} have from {lengths[0]} to {lengths[-1]} numbers.")
    items = _strings(lists.explode().dropna())
    return _column("categories", items[~pd.MultiIndex.from_arrays([items.index, items]).duplicated()])


def _column(kind: Kind, cells: pd.Series) -> Column:
    rows = cells.index.to_numpy(np.int32)
    if kind == "date":
        return Column(kind, rows, cells.dt.tz_localize(None).to_numpy("datetime64[s]").astype(np.float64))
    if kind == "number":
        numbers = cells.to_numpy(np.float64)
        return Column(kind, rows, numbers).take(np.isfinite(numbers))
    return Column(kind, rows, cells.to_numpy(object))


def _strings(cells: pd.Series) -> pd.Series:
    """Cells as text, without the blank ones."""
    strings = pd.Series(list(map(_string, cells.tolist())), cells.index, dtype=object)
    return strings[strings != ""]


def _string(cell: object) -> str:
    if _is_list(cell):
        return "; ".join(map(_string, _as_list(cell)))
    # Beside blanks, pandas turns 7 into 7.0.
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip()


def _numbers(cells: pd.Series, marks: tuple[str, str]) -> pd.Series:
    thousands, decimal = marks
    is_grouped = cells.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d+)?")
    plain = cells.mask(is_grouped, cells[is_grouped].str.replace(thousands, ""))
    return pd.to_numeric(plain.str.replace(decimal, "."), errors="coerce")


def _dates(cells: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(cells.where(cells.str.match(r"\d")), format=form, errors="coerce", utc=True)


def _are_categories(cells: pd.Series) -> bool:
    distinct = cells.unique()
    is_short = sum(map(len, distinct)) <= _MAX_CATEGORY_LENGTH * len(distinct)
    return is_short and len(distinct) <= _MAX_DISTINCT_SHARE * len(cells)


def _is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple | set | np.ndarray)


def _as_list(cell: Any) -> Any:
    if isinstance(cell, set):
        return sorted(cell, key=str)
    return cell if _is_list(cell) else [cell]
