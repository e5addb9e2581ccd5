"""The facts that a validation or test object of ``RandomLinkSplit`` holds out."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_dapath.graph.knowledge_graph import KnowledgeGraph
from pyg_dapath.graph.pyg import from_pyg, hetero_graph, original_of
from pyg_dapath.graph.pyg_transforms import SPLIT_ADVICE, was_split


def held_out_graph(data: Data | HeteroData) -> KnowledgeGraph:
    """The true labelled edges or, if the data was not split, all its training edges.

    The false ones are random samples, and not known to be false.
    """
    if not any(map(was_split, data.edge_stores)):
        return from_pyg(data)
    if isinstance(data, HeteroData):
        edges = {kind: _true_edges(store) for kind, store in data.edge_items()}
        for kind in data.edge_types:
            if (original := original_of(kind)) in edges:
                edges[original] = torch.cat([edges[original], edges[kind].flip(0)], dim=1)
        return hetero_graph(data, edges)[0]
    graph = from_pyg(data)
    if graph.num_relations > 1:
        raise TypeError(
            f"RandomLinkSplit does not keep the relations of a Data's held-out edges. {SPLIT_ADVICE}"
        )
    head, tail = _true_edges(data).numpy()
    return graph.with_facts(np.stack([head, np.zeros_like(head), tail], axis=1))


def _true_edges(store: Any) -> Tensor:
    if "pos_edge_label_index" in store:
        return store.pos_edge_label_index.cpu()
    if "edge_label_index" not in store:
        return torch.empty(2, 0, dtype=torch.long)
    edges = store.edge_label_index.cpu()
    return edges[:, store.edge_label.cpu() > 0] if "edge_label" in store else edges
