"""The one way from rows, a DataFrame, a graph or a PyG split to the names of facts."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from torch import Tensor

from pyg_dapath.graph.io.reading import read_table
from pyg_dapath.graph.io.schema import FACTS, Schema, without_options
from pyg_dapath.graph.io.table import Table, TextColumn, as_text
from pyg_dapath.graph.knowledge_graph import Facts, KnowledgeGraph
from pyg_dapath.graph.numbering import names_in

_ROLES = ("head", "relation", "tail")


def is_pyg(value: object) -> bool:
    """Whether this is a ``Data`` or a ``HeteroData``, with no wait for PyG's import."""
    data = sys.modules.get("torch_geometric.data")
    return data is not None and isinstance(value, data.Data | data.HeteroData)


def frame_rows(frame: pd.DataFrame, schema: Schema) -> Table:
    """A DataFrame's columns, found as ``from_pandas`` finds them."""
    with without_options(f"Name the columns {', '.join(schema.words)}."):
        return read_table(frame, schema)


def fact_table(facts: Facts) -> Table:
    """Every row that was given, in order, including any that are marked as false."""
    if isinstance(facts, Table):
        return facts
    if isinstance(facts, Tensor | str):
        raise TypeError(f"Expected rows of (head, relation, tail) names, not a {type(facts).__name__}.")
    if isinstance(facts, pd.DataFrame):
        return frame_rows(facts, FACTS) if facts.shape != (0, 0) else fact_table([])
    if is_pyg(facts):
        from pyg_dapath.graph.pyg_splits import held_out_graph

        facts = held_out_graph(facts)
    if isinstance(facts, KnowledgeGraph):
        return _table(_graph_columns(facts))
    rows = list(facts)
    if rows and isinstance(rows[0], Mapping):
        return fact_table(pd.DataFrame(rows, dtype=object))
    cells: list[Any] = []
    for number, row in enumerate(rows):
        if isinstance(row, str) or len(row) != 3:
            raise ValueError(f"Row {number} is not a (head, relation, tail) triple: {row!r}.")
        cells.extend(row)
    values = np.fromiter(cells, dtype=object, count=len(cells))
    for missing in np.flatnonzero(pd.isna(values))[:1]:
        raise ValueError(f"Row {missing // 3} has no {_ROLES[missing % 3]}.")
    codes, names = as_text(pd.Series(values, dtype=object), "head", "Facts")
    return _table({role: TextColumn(codes[at::3], names) for at, role in enumerate(_ROLES)})


def names_of(table: Table, graph: KnowledgeGraph | None) -> np.ndarray:
    """``[n, 3]`` names, with a type in front where ``graph`` needs one."""
    names = np.stack([table.columns[role].text() for role in _ROLES], axis=1)
    if graph is not None and (types := end_types(table)) is not None:
        ends = names_in(graph, names[:, ::2].ravel().tolist(), types.tolist(), graph.entity_types or ())
        names[:, ::2] = np.array(ends, dtype=object).reshape(-1, 2)
    return names


def end_types(table: Table) -> np.ndarray | None:
    """The type of each row's head and then its tail, if the table has types."""
    if not {"head_type", "tail_type"} & table.columns.keys():
        return None
    return np.stack([table.column(role).text() for role in ("head_type", "tail_type")], axis=1).ravel()


def _graph_columns(graph: KnowledgeGraph) -> dict[str, TextColumn]:
    head, relation, tail = graph.facts.T
    entities, relations = np.array(graph.entities, dtype=object), np.array(graph.relations, dtype=object)
    columns = {
        "head": TextColumn(head, entities),
        "relation": TextColumn(relation, relations),
        "tail": TextColumn(tail, entities),
    }
    if graph.entity_types is not None:
        types = np.array(graph.entity_types, dtype=object)
        columns |= {"head_type": TextColumn(head, types), "tail_type": TextColumn(tail, types)}
    return columns


def _table(columns: dict[str, TextColumn]) -> Table:
    return Table("Facts", columns, {}, np.arange(len(columns["head"].codes)), "row")
