"""Giving ids to the names in tables of facts."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import torch

from pyg_dapath.graph.io.table import Column, Table
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph


def qualify(names: Sequence[str], types: Sequence[str]) -> list[str]:
    """Names for typed entities: ``type:name`` where several types use a name, and otherwise the name."""
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{kind}:{name}" for name, kind in zip(names, types, strict=True)]


def empty_graph(entities: Iterable[str], relations: Iterable[str], types: list[str] | None) -> KnowledgeGraph:
    """Names with no facts yet."""
    no_edges = torch.empty(2, 0, dtype=torch.long)
    return KnowledgeGraph(no_edges, no_edges[0], entities, relations, types)


def number_tables(tables: Sequence[Table]) -> list[KnowledgeGraph]:
    """A graph for each table, all with the same ids, given in the order that names first appear."""
    if ("head_type" in tables[0].columns) != ("tail_type" in tables[0].columns):
        raise ValueError("Give both head_type and tail_type, or neither.")
    ends, entities = _number(tables, ["head", "tail"])
    edge_type, relations = _number(tables, ["relation"])
    types = None
    if "head_type" in tables[0].columns:
        end_types, type_names = _number(tables, ["head_type", "tail_type"])
        ends, typed = pd.factorize(ends * len(type_names) + end_types)
        types = type_names[typed % len(type_names)].tolist()
        entities = np.array(qualify(entities[typed // len(type_names)].tolist(), types), dtype=object)
    facts = np.stack([ends[::2], edge_type, ends[1::2]], axis=1)
    del ends, edge_type  # They are as large as the graph.
    empty = empty_graph(entities, relations, types)
    starts = np.cumsum([len(table.lines) for table in tables])[:-1]
    return [empty.with_facts(part) for part in np.split(facts, starts)]


def _number(tables: Sequence[Table], roles: list[str]) -> Column:
    """The cells of these roles, row by row. Only distinct names are hashed as text."""
    columns = [table.columns[role] for table in tables for role in roles]
    merged, names = pd.factorize(np.concatenate([column.names for column in columns]))
    starts = np.cumsum([0, *(len(column.names) for column in columns)])
    merged = merged.astype(np.int32)
    codes = [merged[start:][column.codes] for start, column in zip(starts, columns, strict=False)]
    rows = np.stack([np.concatenate(codes[at :: len(roles)]) for at in range(len(roles))], axis=1)
    ids, used = pd.factorize(rows.ravel(), size_hint=len(names))
    return Column(ids, names[used])
