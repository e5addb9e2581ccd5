"""Questions put to the graph, and the edges that each may not see."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import places, take
from pyg_dapath.graph.index import Index
from pyg_dapath.kernels.compile import array_subroutine, subroutine
from pyg_dapath.kernels.lookup import GraphArrays, edge_range, find_edges, types_between


class Queries(NamedTuple):
    """Questions (head, edge type, ?), each of which may hide some edges."""

    head: np.ndarray  # [n]
    edge_type: np.ndarray  # [n]
    answer: np.ndarray  # [n] the head's hidden answer, or -1
    ends: np.ndarray  # [n, 2 or more] one end of all hidden edges, then their other ends; padded with -1
    hidden: np.ndarray  # [n, width] edges of the merged index in rising order, after a padding of -1
    hidden_original: np.ndarray  # [n, width] the same in the original index


class Candidates(NamedTuple):
    """Entities that get a score whether or not a path reaches them."""

    ptr: np.ndarray  # [questions + 1]
    entity: np.ndarray  # [listed]

    @classmethod
    def table(cls, entities: np.ndarray) -> "Candidates":
        """From ``[questions, k]`` ids."""
        ptr = np.arange(len(entities) + 1, dtype=np.int64) * entities.shape[1]
        return cls(ptr, entities.astype(np.int64).ravel())

    @classmethod
    def of(cls, query: np.ndarray, entity: np.ndarray, count: int) -> "Candidates":
        """From rows that are sorted by their question."""
        return cls(np.searchsorted(query, np.arange(count + 1)).astype(np.int64), entity.astype(np.int64))

    def take(self, rows: slice) -> "Candidates":
        ptr = self.ptr[rows.start : rows.stop + 1]
        return Candidates(ptr - ptr[0], self.entity[ptr[0] : ptr[-1]])


def open_queries(edge_type: np.ndarray | int, heads: np.ndarray, width: int = 0) -> Queries:
    """Questions that see the whole graph. ``width`` pads them, to be joined to others."""
    count = len(heads)
    types, nobody = np.full(count, edge_type, np.int64), np.full((count, 2), -1, np.int64)
    nothing = np.full((count, width), -1, np.int64)
    return Queries(heads.astype(np.int64), types, nobody[:, 0].copy(), nobody, nothing, nothing)


def hiding_queries(
    graph: GraphArrays,
    edge_type: np.ndarray | int,
    heads: np.ndarray,
    answers: np.ndarray,
    also: tuple[np.ndarray, np.ndarray] | None = None,
) -> Queries:
    """Questions that each hide the edge (head, edge type, answer) and its inverse.

    ``also`` lists more edges to hide between the pairs, as (row, edge type). A merged edge stays visible
    while any fact that backs it does.
    """
    queries = open_queries(edge_type, heads)
    pair = np.column_stack([heads, answers]).astype(np.int64)
    row, linked = types_between(graph.original, heads, answers)
    size = graph.original.num_edge_types
    is_hidden = linked == queries.edge_type[row]
    if also is not None:
        is_hidden |= np.isin(row * size + linked, also[0] * size + also[1])
    # A self-loop links its pair by both of its types.
    undone = (row * size + graph.original.inverse[linked])[is_hidden & (heads == answers)[row]]
    is_hidden |= np.isin(row * size + linked, undone)
    merged = row * size + graph.merged_type[linked]
    hidden = np.divmod(np.setdiff1d(merged[is_hidden], merged[~is_hidden]), size)
    width = 2 * int(np.bincount(row[is_hidden]).max(initial=0))
    return queries._replace(
        answer=pair[:, 1].copy(),
        ends=pair,
        hidden=_edges(graph.merged, pair, *hidden, width),
        hidden_original=_edges(graph.original, pair, row[is_hidden], linked[is_hidden], width),
    )


def judging_queries(graph: GraphArrays, edge_type: int, heads: np.ndarray, answers: np.ndarray) -> Queries:
    """The same with the edge's mirrors hidden too: a fact that is stored twice is no evidence of itself."""
    row, linked = types_between(graph.original, heads, answers)
    is_mirror = graph.merged_type[linked] == graph.merged_type[edge_type]
    return hiding_queries(graph, edge_type, heads, answers, (row[is_mirror], linked[is_mirror]))


def _edges(index: Index, pair: np.ndarray, row: np.ndarray, types: np.ndarray, width: int) -> np.ndarray:
    edges = np.full((len(pair), width), -1, np.int64)
    (source, target), place = pair[row].T, 2 * places(row)
    edges[row, place] = find_edges(index, source, types, target)
    edges[row, place + 1] = find_edges(index, target, index.inverse[types], source)
    edges.sort()
    edges[:, 1:][edges[:, 1:] == edges[:, :-1]] = -1  # a self-loop's edges were each found twice
    return np.sort(edges)


def grouped(queries: Queries, group: np.ndarray) -> Queries:
    """One question for each group of one head's questions, which hides all that they do.

    ``group`` counts up from 0. The answers are the new ``ends`` after the first.
    """
    place, first = places(group), np.unique(group, return_index=True)[1]

    def side_by_side(column: np.ndarray) -> np.ndarray:
        table = np.full((len(first), place.max() + 1, column.shape[1]), -1, np.int64)
        table[group, place] = column
        return table.reshape(len(first), -1)

    return take(queries, first)._replace(
        ends=np.column_stack([queries.ends[first, 0], side_by_side(queries.ends[:, 1:])]),
        hidden=np.sort(side_by_side(queries.hidden)),
        hidden_original=np.sort(side_by_side(queries.hidden_original)),
    )


@subroutine
def count_hidden(hidden: np.ndarray, start: int, stop: int) -> int:
    """How many of a range of edges are hidden."""
    count = 0
    for edge in hidden:
        count += start <= edge < stop
    return count


@subroutine
def next_hidden(hidden: np.ndarray, start: int, stop: int) -> int:
    """The first hidden one of a range of edges, or else its stop."""
    for edge in hidden:
        if start <= edge < stop:
            return int(edge)
    return stop


@subroutine
def hidden_target(target: np.ndarray, hidden: np.ndarray, start: int, stop: int) -> int:
    """Where that edge leads, or -1."""
    edge = next_hidden(hidden, start, stop)
    return int(target[edge]) if edge < stop else -1


@subroutine
def mark_ends(queries: Queries, query: int, is_end: np.ndarray, mark: bool) -> None:
    for end in queries.ends[query]:
        if end >= 0:
            is_end[end] = mark


@array_subroutine
def mark_known(index: Index, queries: Queries, query: int, is_known: np.ndarray) -> np.ndarray:
    """Move the marks on from the question before, of the same type, to this one's answers in the index.

    Returns the entities newly marked. Call it once more after the last question, to leave no mark.
    """
    before = queries.head[query - 1] if query > 0 else -1
    head = queries.head[query] if query < len(queries.head) else -1
    start = stop = 0
    for entity, mark in ((before, False), (head, True)):
        if entity >= 0 and before != head:
            start, stop = edge_range(index, entity, queries.edge_type[0])
            for edge in range(start, stop):
                is_known[index.target[edge]] = mark
    return index.target[start:stop]
