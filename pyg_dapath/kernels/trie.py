"""Relation paths, merged so that a shared beginning is followed once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

#: The edge types of a relation path. The empty path leads from the head to itself.
RelationPath = tuple[int, ...]


class Trie(NamedTuple):
    """Nodes in breadth-first order; node 0 is the empty path."""

    child_ptr: np.ndarray  # [nodes + 1] each node's children
    edge_type: np.ndarray  # [nodes] the edge type into the node
    path: np.ndarray  # [nodes] the path that ends at the node, or -1
    floor: float  # a hop is not taken where its edges would each carry less probability than this
    closed_walks: bool  # whether a walk may end at the head, as that behind a self-loop does


def build_trie(paths: Sequence[RelationPath], floor: float, closed_walks: bool = False) -> Trie:
    """The trie of distinct paths, which are numbered as given."""
    prefixes = {path[:length] for path in paths for length in range(1, len(path) + 1)}
    nodes: list[RelationPath] = [(), *sorted(prefixes, key=lambda prefix: (len(prefix), prefix))]
    node_of = {prefix: node for node, prefix in enumerate(nodes)}
    parents = np.array([node_of[prefix[:-1]] for prefix in nodes[1:]], dtype=np.int64)
    ends = np.full(len(nodes), -1, np.int32)
    ends[[node_of[path] for path in paths]] = np.arange(len(paths))
    return Trie(
        child_ptr=(1 + np.searchsorted(parents, np.arange(len(nodes) + 1))).astype(np.int32),
        edge_type=np.array([-1, *(prefix[-1] for prefix in nodes[1:])], dtype=np.int32),
        path=ends,
        floor=float(floor),
        closed_walks=closed_walks,
    )


def depths(trie: Trie) -> np.ndarray:
    """How many hops lead to each node."""
    starts = [0]
    while starts[-1] < len(trie.path):
        starts.append(trie.child_ptr[starts[-1]])
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def pad_paths(paths: Sequence[RelationPath]) -> np.ndarray:
    """Paths as one ``[n, longest]`` array, padded with -1."""
    padded = np.full((len(paths), max(map(len, paths), default=0)), -1, np.int32)
    for row, path in zip(padded, paths, strict=True):
        row[: len(path)] = path
    return padded


def unpad_paths(padded: np.ndarray) -> list[RelationPath]:
    return [tuple(edge_type for edge_type in row if edge_type >= 0) for row in padded.tolist()]
