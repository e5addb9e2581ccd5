"""Facts from a table with a row for each head and a column for each relation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pyg_dapath.graph.io.checks import warn_of_shared_numbers
from pyg_dapath.graph.io.dialects import with_column_types, without_points
from pyg_dapath.graph.io.headers import fold
from pyg_dapath.graph.io.schema import NODES
from pyg_dapath.graph.io.table import Table, TextColumn, as_text, frame_table, joined
from pyg_dapath.graph.io.text import FormatError

_ABOUT_THE_HEAD = ("label", "name", "description")


def melted(table: Table, relations: bool | Sequence[str], column_types: Mapping[str, str]) -> Table:
    """A fact for each filled cell of these columns. The other columns describe the heads."""
    head, names = table.headers["head"], [name for name, _ in table.others]
    # SPARQL's results have a townLabel for a town.
    labels = {
        name: other for name in [head, *names] for other in names if fold(other) == f"{fold(name)}label"
    }
    if isinstance(relations, bool):
        relations = [
            name for name in names if name not in labels.values() and fold(name) not in _ABOUT_THE_HEAD
        ]
    relations = [relations] if isinstance(relations, str) else relations
    if not set(relations) & set(names):
        raise FormatError(f"{table.source}: no column of relations among {', '.join(map(repr, names))}.")
    parts, cells_of = [], {head: table.columns["head"]}
    for name, cells in table.others:
        if name in relations:
            rows = np.arange(len(table))
            if isinstance(cells, pd.Series):
                cells = cells.reset_index(drop=True).explode()
                rows = cells.index.to_numpy()
            tails = cells_of[name] = as_text(cells, "tail", f"{table.source}, {name!r}")
            part = replace(table, others=(), headers={"head": head, "tail": name}).take(rows)
            part = replace(part, columns=part.columns | {"tail": tails}).take(~tails.equals(""))
            part = without_points(part) if table.unit == "line" else part
            parts.append(with_column_types(part.with_constant("relation", name, ""), column_types))
            warn_of_shared_numbers(parts[-1])
    others = table.other_columns()
    described = {head: others.drop(columns=[*relations, *labels.values()], errors="ignore")}
    for name in labels.keys() & cells_of.keys():
        described[name] = described.get(name, others[[]]).assign(label=others[labels[name]])
    nodes = [_nodes(table, name, cells_of[name], described[name]) for name in cells_of if name in described]
    facts = joined(parts)
    # A file's own order, row by row.
    facts = facts.take(np.argsort(facts.lines, kind="stable"))
    taken = {
        "head": table.taken["head"],
        "relations": ", ".join(repr(name) for name in cells_of if name != head),
    }
    return replace(
        facts, taken=taken, parts=(), nodes=[with_column_types(each, column_types) for each in nodes]
    )


def _nodes(table: Table, header: str, entities: TextColumn, attributes: pd.DataFrame) -> Table:
    # A column that differs between an entity's rows is about the rows, such as an order's quantities.
    if len(entities.distinct()) < len(table) and attributes.shape[1]:
        counts = attributes.map(str).groupby(entities.codes).nunique()
        attributes = attributes.loc[:, (counts.max() == 1).to_numpy() | (attributes.columns == "label")]
        attributes = (
            attributes.groupby(entities.codes).transform("first") if attributes.shape[1] else attributes
        )
    attributes.insert(0, header, entities.text())
    nodes = replace(
        frame_table(attributes, NODES, {"entity": 1}, table.source), lines=table.lines, unit=table.unit
    )
    nodes = nodes.take(~entities.equals(""))
    return without_points(nodes) if table.unit == "line" else nodes
