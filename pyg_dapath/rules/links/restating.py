"""Find columns that were copied from a relation. They answer its held-out facts, and no missing one."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import as_edges, relation_of
from pyg_dapath.rules.links.base import IS_NAMED, Links

# Nearly every entity with a value has the fact, and few of those that lack the fact have a value.
_MIN_SHARE_WITH_FACT, _MAX_SHARE_WITH_VALUE = 0.9, 0.2
# The values give most of their entities' facts.
_MIN_SHARE_GIVEN = 0.75
# A value gives an entity that it does not name if nearly all others with that value have that fact too.
_MIN_AGREEMENT = 0.9
# An entity is like those with the fact if one of its other relations goes with the fact this often.
_MIN_LIKENESS = 0.25
_MAX_FACTS_COMPARED = 20_000
_MIN_PLACEHOLDER_HOLDERS = 3


def restating_columns(graph: KnowledgeGraph, links: Links) -> dict[int, set[str]]:
    """For each relation that has any, the columns that give its facts and are blank where it lacks them."""
    if graph.nodes is None:
        return {}
    source, edge_type, target = np.r_[as_edges(graph.facts), as_edges(graph.facts, inverse=True)].T
    has = _indicator(edge_type, source, (2 * graph.num_relations, graph.num_entities))
    found = defaultdict(set)
    for name, column in graph.nodes.columns.items():
        if column.kind == "vector":
            continue
        code, distinct = pd.factorize(column.values)
        cells = _indicator(column.rows, code, (graph.num_entities, len(distinct)))
        for directed, is_filled in _filled_with(has, cells):
            lacking = _lacking(graph, has, directed, is_filled)
            if not lacking.any() or is_filled[lacking].mean() > _MAX_SHARE_WITH_VALUE:
                continue
            is_own = (edge_type == directed) & is_filled[source]
            # A number is linked by its range, but it is the exact one that would be an id.
            is_exact = column.kind in ("number", "date")
            values, names = (
                (cells, csr_array(cells.shape)) if is_exact else _linked(links, name, graph.num_entities)
            )
            if _share_given(values, names, source[is_own], target[is_own]) >= _MIN_SHARE_GIVEN:
                found[relation_of(directed)].add(name)
    return dict(found)


def _filled_with(has: csr_array, cells: csr_array) -> Iterator[tuple[int, np.ndarray]]:
    """Each edge type that nearly all entities with a value have, and whether each entity has a value.

    A placeholder such as "N/A" or -1 is no value. It is known by its many holders, who lack the edge type.
    """
    holders = cells.sum(axis=0)
    is_common = holders >= _MIN_PLACEHOLDER_HOLDERS
    with_type = has @ cells
    for directed in np.flatnonzero(with_type.sum(axis=1)).tolist():
        having = with_type[[directed]].toarray()[0]
        is_value = ~is_common | (having > (1 - _MIN_SHARE_WITH_FACT) * holders)
        # Where most cells would be placeholders, the edge type is just that of a few categories.
        if is_value.mean() <= 0.5:
            is_value[:] = True
        if having[is_value].sum() >= _MIN_SHARE_WITH_FACT * holders[is_value].sum():
            yield directed, cells @ is_value > 0


def _lacking(graph: KnowledgeGraph, has: csr_array, directed: int, is_filled: np.ndarray) -> np.ndarray:
    """Whether each entity lacks the directed relation, though it is like those that have it."""
    has_fact = has[[directed]].toarray()[0] > 0
    is_telling = has @ has_fact >= _MIN_LIKENESS * has.sum(axis=1)
    is_alike = (has.T @ is_telling > 0) | (has.sum(axis=0) == 0)
    if graph.entity_types is not None:
        types = pd.Series(graph.entity_types)
        is_alike &= types.isin(types[has_fact].unique()).to_numpy()
    return (is_alike | is_filled) & ~has_fact


def _linked(links: Links, column: str, num_entities: int) -> tuple[csr_array, csr_array]:
    """``[entities, nodes]``: the values that a column links each entity to, and those that name it."""
    shape = num_entities, num_entities + len(links.values)
    entity, link_type, value = links.edges.T
    is_name = (np.array(links.types) == IS_NAMED)[link_type]
    is_of_column = np.array([column in columns for columns in links.columns])[link_type]
    is_own = is_of_column & ~is_name & (value >= num_entities)
    return _indicator(entity[is_own], value[is_own], shape), _indicator(
        entity[is_name], value[is_name], shape
    )


def _share_given(values: csr_array, names: csr_array, source: np.ndarray, target: np.ndarray) -> float:
    """The share of these facts whose target is given by one of their source's values."""
    num_entities = values.shape[0]
    # For each target and value, how many of the value's entities have a fact with that target.
    agreeing = _indicator(target, source, (num_entities, num_entities)) @ values
    holders = values[np.unique(source)].sum(axis=0)
    sample = slice(None, None, len(source) // _MAX_FACTS_COMPARED + 1)
    source, target = source[sample], target[sample]
    fact, value = values[source].nonzero()
    if not len(fact):
        return 0.0
    others = holders[value] - 1
    is_implied = (others > 0) & (agreeing[target[fact], value] - 1 >= _MIN_AGREEMENT * others)
    return len(np.unique(fact[is_implied | (names[target[fact], value] > 0)])) / len(source)


def _indicator(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape).sign()
