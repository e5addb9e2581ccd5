"""Giving ids to the names in tables of facts."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
import torch

from pyg_dapath.graph.io.table import Table, TextColumn
from pyg_dapath.graph.io.text import FormatError
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph


def qualify(names: Sequence[str], types: Sequence[str]) -> list[str]:
    """Names for typed entities: ``type:name`` where several types use a name, and otherwise the name."""
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{kind}:{name}" for name, kind in zip(names, types, strict=True)]


def names_in(
    graph: KnowledgeGraph, names: Sequence[str], types: Sequence[str], apart: Iterable[str]
) -> list[str]:
    """What a graph calls each (name, type), or would call it once added.

    Args:
        apart: The types whose entities differ from any namesake of another type. A name that is given
            with two types is always two entities.
    """
    entities, apart = graph.entities, set(apart)
    known = graph.entity_types or [""] * len(entities)
    shared = {name.removeprefix(f"{kind}:") for name, kind in zip(entities, known, strict=True) if kind}
    pairs = dict.fromkeys(zip(names, types, strict=True))
    uses = Counter(name for name, kind in pairs if kind)

    def find(name: str, kind: str) -> str:
        long, short = f"{kind}:{name}", name.removeprefix(f"{kind}:")
        if not kind:
            return name
        if long in entities:
            return long
        if name in entities:
            is_other = known[entities.id(name)] not in (kind, "") and (kind in apart or uses[name] > 1)
            return long if is_other else name
        if short in entities and known[entities.id(short)] == kind:
            return short
        return long if name in shared or uses[name] > 1 else name

    found = {pair: find(*pair) for pair in pairs}
    return [found[pair] for pair in zip(names, types, strict=True)]


def empty_graph(entities: Iterable[str], relations: Iterable[str], types: list[str] | None) -> KnowledgeGraph:
    """Names with no facts yet."""
    no_edges = torch.empty(2, 0, dtype=torch.long)
    return KnowledgeGraph(no_edges, no_edges[0], entities, relations, types)


def number_tables(tables: Sequence[Table], first: Sequence[str] = ()) -> list[KnowledgeGraph]:
    """A graph for each table, all with the same ids, given in the order that names first appear.

    Args:
        first: Entities that come before all others, whether or not they have a fact.
    """
    ends, entities = _number(tables, ["head", "tail"])
    edge_type, relations = _number(tables, ["relation"])
    types = None
    if any({"head_type", "tail_type"} & table.columns.keys() for table in tables):
        ends, entities, types = _typed(TextColumn(ends, entities), tables)
    listed, listed_relations = tables[0].order
    if len(listed) and set(entities) <= set(listed) and set(relations) <= set(listed_relations):
        first = listed
        edge_type, relations = _after(listed_relations, TextColumn(edge_type, relations))
    if len(first):
        type_of = dict(zip(entities, types or (), strict=False))
        ends, entities = _after(first, TextColumn(ends, entities))
        types = types and [type_of.get(name, "") for name in entities]
    facts = np.stack([ends[::2], edge_type, ends[1::2]], axis=1)
    del ends, edge_type  # They are as large as the graph.
    empty = empty_graph(entities.tolist(), relations.tolist(), types)
    starts = np.cumsum([len(table) for table in tables])[:-1]
    return [
        _with_rows(empty, part, table) for part, table in zip(np.split(facts, starts), tables, strict=True)
    ]


def _after(first: Sequence[str], column: TextColumn) -> TextColumn:
    ids, names = pd.factorize(np.concatenate([np.array(first, dtype=object), column.names]))
    return TextColumn(ids[len(first) :][column.codes], names)


def _with_rows(empty: KnowledgeGraph, facts: np.ndarray, table: Table) -> KnowledgeGraph:
    if table.is_false is None or not table.is_false.any():
        return empty.with_facts(facts)
    true, false = facts[~table.is_false], facts[table.is_false]
    is_disputed = np.isin(empty.keys(false), empty.keys(true))
    for fact in empty.names(false[is_disputed][:1]):
        warnings.warn(
            f"{table.source}: {is_disputed.sum():,} facts are marked as false in one row and true in "
            f"another, such as {fact}. They are taken as true.",
            stacklevel=2,
        )
    return empty.with_facts(true, rejected=false[~is_disputed])


def _typed(ends: TextColumn, tables: Sequence[Table]) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The ends' ids, and the names and types, where an entity is a name together with a type."""
    kinds = _number(tables, ["head_type", "tail_type"])
    count, is_blank = len(kinds.names), kinds.equals("")
    if is_blank.any():
        # A blank type is the one that the name has elsewhere.
        pairs = pd.unique((ends.codes * count + kinds.codes)[~is_blank])
        uses = np.bincount(pairs // count, minlength=len(ends.names))
        for name in ends.names[ends.codes[is_blank & (uses[ends.codes] > 1)][:1]]:
            raise FormatError(
                f"{tables[0].source}: {name!r} has several types, so each of its rows needs one."
            )
        type_of = np.full(len(ends.names), kinds.codes[is_blank][0])
        type_of[pairs // count] = pairs % count
        kinds = TextColumn(np.where(is_blank, type_of[ends.codes], kinds.codes), kinds.names)
    ids, typed = pd.factorize(ends.codes * count + kinds.codes)
    types = kinds.names[typed % count].tolist()
    return ids, np.array(qualify(ends.names[typed // count].tolist(), types), dtype=object), types


def _number(tables: Sequence[Table], roles: list[str]) -> TextColumn:
    """The cells of these roles, row by row. Only distinct names are hashed as text."""
    columns = [table.column(role) for table in tables for role in roles]
    merged, names = pd.factorize(np.concatenate([column.names for column in columns]))
    starts = np.cumsum([0, *(len(column.names) for column in columns)])
    merged = merged.astype(np.int32)
    codes = [merged[start:][column.codes] for start, column in zip(starts, columns, strict=False)]
    rows = np.stack([np.concatenate(codes[at :: len(roles)]) for at in range(len(roles))], axis=1)
    ids, used = pd.factorize(rows.ravel(), size_hint=len(names))
    return TextColumn(ids, names[used])
