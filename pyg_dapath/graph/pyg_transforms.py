"""Undoing, or at least noticing, what PyG's masks and transforms have done to a graph's edges."""

import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor

from pyg_dapath.graph.knowledge_graph import KnowledgeGraph

_MASKS = ("{}_mask", "{}_edge_mask", "edge_{}_mask")
SPLIT_ADVICE = (
    "Split a HeteroData, such as KnowledgeGraph.from_pyg(data).to_hetero_data(), with "
    "RandomLinkSplit(edge_types=hetero.edge_types)."
)


def was_split(store: Any) -> bool:
    return "edge_label_index" in store or "pos_edge_label_index" in store


def check_directions(store: Any, edges: Tensor, edge_type: Tensor, what: str, is_suspect: bool) -> None:
    """Speak up where a transform has stored each edge both ways, with no mark on the copies.

    Args:
        is_suspect: Whether the edges are of named relations. A plain graph is most often undirected.
    """
    if not is_suspect or not (edges[0] != edges[1]).any():
        return
    half = edges.size(1) // 2
    first, second = edges[:, :half], edges[:, half:]
    if was_split(store) and first.equal(second.flip(0)) and (first[0] <= first[1]).all():
        message = (
            f"{what} was split by RandomLinkSplit(is_undirected=True), which drops each edge that runs to a "
            "lower id and reverses the rest. Unless the relations are symmetric, split without is_undirected."
        )
        if len(edge_type.unique()) > 1:
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)
        return
    # ToUndirected sorts the edges and merges repeats.
    count = int(edges.max()) + 1
    keys, reversed_keys = edges[0].long() * count + edges[1], edges[1].long() * count + edges[0]
    if (keys.diff() > 0).all():
        mirrored = torch.sort(reversed_keys)
        if mirrored.values.equal(keys) and edge_type[mirrored.indices].equal(edge_type):
            warnings.warn(
                f"{what} has every edge in both directions, as after ToUndirected, so each is read as two "
                "facts. Unless the relations are symmetric, give the graph as it was before that.",
                stacklevel=2,
            )


def training_mask(store: Any, num_edges: int, of_one_type: np.ndarray | None = None) -> np.ndarray:
    """Whether each edge, or each of one edge type after ``to_homogeneous``, is for training."""
    rows = np.ones(num_edges, dtype=bool) if of_one_type is None else of_one_type
    is_training = rows[rows]
    for split in ("train", "val", "valid", "test"):
        for key in (key for key in (mask.format(split) for mask in _MASKS) if key in store):
            mask = (store[key] > 0).cpu().numpy()
            if mask.shape == (num_edges,):
                # to_homogeneous pads a mask for the edge types that had none.
                if of_one_type is None or mask[rows].any():
                    is_training &= mask[rows] if split == "train" else ~mask[rows]
            elif "edge" in key or len(mask) != getattr(store, "num_nodes", None):
                raise ValueError(f"{key} has shape {list(mask.shape)}, but there are {num_edges} edges.")
    return is_training


def without_reversed_copies(whole: KnowledgeGraph, train: np.ndarray, held_out: np.ndarray) -> KnowledgeGraph:
    """The training facts, less the held-out ones' copies where every edge was stored in both directions."""
    ids, count = np.arange(whole.num_relations), whole.num_relations
    # A copy has the same relation id, the next one (as in Entities), or one in the upper half.
    conventions = [ids] if count % 2 else [ids, ids ^ 1, (ids + count // 2) % count]
    for copy_of in conventions:
        copies = np.stack([whole.facts[:, 2], copy_of[whole.facts[:, 1]], whole.facts[:, 0]], axis=1)
        if whole.contains(copies).all():
            held_out = np.concatenate([held_out, copies[whole.with_facts(held_out).contains(whole.facts)]])
            break
    return whole.with_facts(train[~whole.with_facts(held_out).contains(train)])
