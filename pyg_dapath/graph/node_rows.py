"""Matching the rows of a table of nodes to a graph's entities."""

import re
from collections.abc import Iterable
from copy import copy
from functools import reduce

import numpy as np
import pandas as pd

from pyg_dapath.graph.io.headers import attribute_name, fold
from pyg_dapath.graph.io.table import Table
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph
from pyg_dapath.graph.nodes import DESCRIPTION, LABEL, NodeTable
from pyg_dapath.graph.numbering import names_in


def with_node_rows(graph: KnowledgeGraph, tables: Iterable[Table]) -> KnowledgeGraph:
    """The graph with these tables' types and attributes. A later table overlays an earlier one."""
    return reduce(_with_table, tables, graph)


def _with_table(graph: KnowledgeGraph, table: Table) -> KnowledgeGraph:
    frame = table.other_columns().rename(columns=attribute_name)
    for role in (DESCRIPTION, LABEL):
        if role in table.columns:
            frame = frame.rename(columns={role: f"other {role}"})
            frame.insert(0, role, table.columns[role].text())
    if LABEL not in frame and fold(table.headers.get("entity", "")) == "name":
        frame.insert(0, LABEL, table.columns["entity"].text())
    listed, column = _listed_types(table), table.column("type")
    types = np.array([each[0] if each else "" for each in listed], dtype=object)[column.codes]
    first_types, types = types, table.columns["space"].text() if "space" in table.columns else types
    if any(len(each) > 1 for each in listed) or ((first_types != types) & (first_types != "")).any():
        frame["types"] = pd.Series(listed, dtype=object).to_numpy()[column.codes]
    names = _entities(graph, table, types)
    graph = graph.extended(names)
    ids = graph.entities.ids(names)
    is_first = _first_rows(table, frame, ids, types)
    graph = with_types(graph, ids, types)
    if not frame.shape[1]:
        return graph
    rows = frame[is_first].set_axis(ids[is_first]).reindex(range(graph.num_entities))
    return overlaid(graph, NodeTable.from_frame(rows))


def overlaid(graph: KnowledgeGraph, nodes: NodeTable) -> KnowledgeGraph:
    """The graph with each cell of ``nodes`` that is not blank."""
    if not nodes.columns:
        return graph
    other = copy(graph)
    other.nodes = nodes if graph.nodes is None else graph.nodes.merged(nodes)
    return other


def with_types(graph: KnowledgeGraph, ids: np.ndarray, types: np.ndarray) -> KnowledgeGraph:
    """The graph in which these entities have these types. A blank one changes nothing."""
    if not (types != "").any():
        return graph
    known, other = np.array(graph.entity_types or [""] * graph.num_entities, dtype=object), copy(graph)
    known[ids[types != ""]] = types[types != ""]
    other.entity_types = known.tolist()
    return other


def _listed_types(table: Table) -> list[list[str]]:
    """The types in each distinct cell: KGX's ``a|b``, Neo4j's ``a;b`` or APOC's ``:a:b``."""
    column = table.column("type")
    separator = "[|;]" if fold(table.headers.get("type", "")) == ":label" else r"\|"
    return [
        [each.strip() for each in re.split(":" if cell[:1] == ":" else separator, cell) if each.strip()]
        if used
        else []
        for cell, used in zip(column.names, column.used(), strict=True)
    ]


def _entities(graph: KnowledgeGraph, table: Table, types: np.ndarray) -> list[str]:
    """The graph's name for each row."""
    given = table.columns["entity"].text()
    if not table.headers and given[0] not in graph.entities:
        raise table.error(0, f"{given[0]!r} is no entity. Add a header, in which the entities' column is id.")
    # Outside an id space, a row with another type corrects the entity's type.
    names = names_in(graph, given.tolist(), types.tolist(), types if "space" in table.columns else ())
    typed = zip(graph.entities, graph.entity_types or (), strict=False)
    shared = {name.removeprefix(f"{kind}:"): name for name, kind in typed if name.startswith(f"{kind}:")}
    for row, name in enumerate(names if shared else ()):
        if name in shared and name not in graph.entities and not types[row]:
            raise table.error(row, f"{name!r} needs its type. Add a type column, or write {shared[name]!r}.")
    return names


def _first_rows(table: Table, frame: pd.DataFrame, ids: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Whether each row is its entity's first. A later one must say the same."""
    index = pd.Index(ids)
    rows = np.flatnonzero(index.duplicated(keep=False))
    said = (
        frame.iloc[rows]
        .map(str)
        .set_axis(range(frame.shape[1]), axis=1)
        .assign(id=ids[rows], type=types[rows])
    )
    for row in rows[said.duplicated("id") & ~said.duplicated()][:1]:
        first = np.argmax(ids == ids[row])
        advice = "Keep one row for each entity."
        if types[first] != types[row]:
            advice = "If these are two entities, give the facts types too; if not, keep one row."
        name = table.columns["entity"].text()[row]
        raise table.error(row, f"{name!r} is also on {table.unit} {table.lines[first]}. {advice}")
    return ~index.duplicated()
