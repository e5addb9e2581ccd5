"""Links from categories, numbers, dates and vectors."""

from collections.abc import Iterator
from math import isqrt

import numpy as np
import pandas as pd

from pyg_dapath.graph.nodes import NodeTable
from pyg_dapath.rules.links.base import LinkType, column_groups, quoted
from pyg_dapath.rules.links.neighbours import dense_neighbours

#: A kind of attribute with more columns than this has one type for them all.
MAX_COLUMNS = 12
_NEIGHBOURS = 8
# Ranges overlap, or two near numbers on either side of a boundary would share none.
_GRIDS = 2


def attribute_links(table: NodeTable) -> Iterator[LinkType]:
    for name, group in column_groups(table, {"category", "categories"}, MAX_COLUMNS, "a category").items():
        yield _pooled(f"{name} is", [_categories(table, column) for column in group])
    for name, group in column_groups(table, {"number"}, MAX_COLUMNS, "a number").items():
        yield _pooled(f"{name} is in", [_ranges(table, (column,)) for column in group])
    # All dates share one scale, so that a path can lead from a birth to a founding of the same time.
    groups = column_groups(table, {"date"}, MAX_COLUMNS, "a date")
    if groups:
        dates = _ranges(table, sum(groups.values(), ()))
        column_of = np.repeat(range(len(dates.columns)), [len(table.columns[x].rows) for x in dates.columns])
        for name, group in groups.items():
            is_own = np.isin(dates.columns, group)[column_of].repeat(_GRIDS)
            yield LinkType(f"{name} is in", group, dates.source[is_own], dates.target[is_own], dates.values)
    for name, (kind, rows, vectors) in sorted(table.columns.items()):
        if kind == "vector":
            source, target = dense_neighbours(vectors, _NEIGHBOURS)
            yield LinkType(f"{name} is near", (name,), rows[source], rows[target])


def _categories(table: NodeTable, name: str) -> LinkType:
    codes, categories = pd.factorize(table.columns[name].values)
    return LinkType(name, (name,), table.columns[name].rows, codes, quoted(categories))


def _ranges(table: NodeTable, names: tuple[str, ...]) -> LinkType:
    """Ranges that each hold about the square root of the number of cells. Equal cells stay together."""
    columns = [table.columns[name] for name in names]
    rows, numbers = (np.concatenate([column[field] for column in columns]) for field in (1, 2))
    rank, size = np.searchsorted(np.sort(numbers), numbers)[:, None], isqrt(len(numbers)) + 1
    grid = np.arange(_GRIDS)
    target, _ = pd.factorize(((rank + grid * size // _GRIDS) // size * _GRIDS + grid).ravel())
    bounds = pd.Series(numbers.repeat(_GRIDS)).groupby(target).agg(["min", "max"]).to_numpy()
    if columns[0].kind == "date":
        ends = np.datetime_as_string(bounds.astype(np.int64).astype("datetime64[s]"), unit="auto")
    else:
        ends = np.char.mod("%.12g", bounds)
    texts = np.array(
        [low if low == high else f"{low} to {high}" for low, high in ends.tolist()], dtype=object
    )
    return LinkType(names[0], names, rows.repeat(_GRIDS), target, texts)


def _pooled(name: str, parts: list[LinkType]) -> LinkType:
    """One type for several columns, whose values then say which column they are of."""
    if len(parts) == 1:
        return parts[0]._replace(name=name)
    values = [f"{part.name}: " + np.asarray(part.values) for part in parts]
    offsets = np.cumsum([0, *map(len, values)])
    return LinkType(
        name,
        tuple(part.name for part in parts),
        np.concatenate([part.source for part in parts]),
        np.concatenate([part.target + offset for part, offset in zip(parts, offsets, strict=False)]),
        np.concatenate(values),
    )
