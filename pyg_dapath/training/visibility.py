"""Make training questions look like the validation facts.

If those come without their mirror, or with no other edge between their two entities, so do most questions.
"""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph.directions import as_edges, edge_type_of, is_inverse, opposite, relation_of
from pyg_dapath.kernels.lookup import types_between
from pyg_dapath.kernels.queries import Queries, hiding_queries
from pyg_dapath.rules.equivalence import Overlaps, PairTable
from pyg_dapath.rules.path_graph import PathGraph

# A copy of the fact makes a question trivial, so a few such questions teach all there is to know about it.
_LEAST_VISIBLE = 0.15
# How many links it takes for one pair of edge types to outweigh the rate of all pairs.
_PRIOR_LINKS = 10.0


class Visibility(NamedTuple):
    """How often a question of one edge type sees another between its pair. Unlisted ones always stay."""

    rates: PairTable

    @classmethod
    def like(cls, valid: np.ndarray, graph: PathGraph, overlaps: Overlaps) -> "Visibility":
        """From ``[n, 3]`` facts outside the graph."""
        count, forward = graph.original.num_edge_types, ~is_inverse(overlaps.edge_type)
        edge_type, other, shared, size, _ = (column[forward] for column in overlaps)
        key, (head, asked, tail) = edge_type * count + other, as_edges(valid).T
        row, linked = types_between(graph.original, head, tail)
        found = np.sort(asked[row] * count + linked)
        seen = np.searchsorted(found, key, "right") - np.searchsorted(found, key)
        expected = shared / size * np.bincount(asked, minlength=count)[edge_type]
        is_copy = overlaps.missing_together[forward] > 0.5
        least = np.where(is_copy, _LEAST_VISIBLE, 0.0)
        overall = np.empty(len(key))
        for kind, start in ((is_copy, _LEAST_VISIBLE), (~is_copy, 1.0)):
            overall[kind] = (seen[kind].sum() + start) / (expected[kind].sum() + 1)
        rate = (seen + _PRIOR_LINKS * overall) / (expected + _PRIOR_LINKS)
        return cls(PairTable.of(edge_type, other, np.maximum(rate, least), default=1.0))

    def queries(
        self, graph: PathGraph, edge_type: np.ndarray | int, pairs: np.ndarray, rng: np.random.Generator
    ) -> Queries:
        """Questions that each hide one (head, answer), and by chance the other edges between the two."""
        heads, answers = pairs.T
        row, linked = types_between(graph.original, heads, answers)
        asked = np.broadcast_to(edge_type, len(pairs))[row]
        rate = _look_up(self.rates, asked, linked)
        hide = rng.random(len(pairs))[row] >= rate
        return hiding_queries(graph, edge_type, heads, answers, (row[hide], linked[hide]))


def _look_up(rates: PairTable, asked: np.ndarray, linked: np.ndarray) -> np.ndarray:
    """The tables hold each pair of types from the fact's head."""
    other = np.where(is_inverse(asked), opposite(linked), linked)
    return rates.look_up(edge_type_of(relation_of(asked)), other, default=1.0)
