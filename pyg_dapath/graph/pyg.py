"""Conversion from PyG. Only training edges become facts."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData
from torch_geometric.typing import EdgeType

from pyg_dapath.graph.knowledge_graph import KnowledgeGraph
from pyg_dapath.graph.names import Names
from pyg_dapath.graph.node_rows import overlaid
from pyg_dapath.graph.nodes import NodeTable
from pyg_dapath.graph.numbering import qualify
from pyg_dapath.graph.pyg_transforms import (
    SPLIT_ADVICE,
    check_directions,
    training_mask,
    was_split,
    without_reversed_copies,
)

# PyG's name for an edge type that was given none.
_UNNAMED = "to"


def from_pyg(
    data: Data | HeteroData,
    entities: Iterable[object] | None = None,
    relations: Iterable[object] | None = None,
) -> KnowledgeGraph:
    if isinstance(data, Data):
        return _from_data(data, entities, relations)
    if not isinstance(data, HeteroData):
        raise TypeError(f"Expected a KnowledgeGraph, Data or HeteroData, not a {type(data).__name__}.")
    if relations is not None:
        raise ValueError("A HeteroData's relations are named by its edge types.")
    return _from_hetero_data(data, entities)


def _from_data(
    data: Data, entities: Iterable[object] | None, relations: Iterable[object] | None
) -> KnowledgeGraph:
    # RelLinkPredDataset's edge_index has reversed copies, under relation ids of their own.
    is_presplit = "train_edge_index" in data and "train_edge_type" in data and not was_split(data)
    prefix = "train_" if is_presplit else ""
    if prefix + "edge_index" not in data:
        raise ValueError("The Data has no edge_index.")
    edge_index = data[prefix + "edge_index"].cpu()
    is_typed = prefix + "edge_type" in data
    edge_type = data[prefix + "edge_type"].cpu() if is_typed else torch.zeros_like(edge_index[0])
    if edge_type.dim() == 2:
        edge_type = edge_type.squeeze(1)
    entities = getattr(data, "entities", None) if entities is None else entities
    relations = getattr(data, "relations", None) if relations is None else relations
    entities = _listed(range(data.num_nodes) if entities is None else entities)
    if "num_nodes" in data and len(entities) != data.num_nodes:
        raise ValueError(f"Got {len(entities)} entity names for {data.num_nodes} nodes.")
    edge_types = getattr(data, "_edge_type_names", None) if relations is None else None
    if not is_typed and len(edge_types or ()) > 1:
        raise ValueError(
            "The Data has lost its edge_type. Give the graph as it was before it was transformed."
        )
    if "edge_type_index" in data:
        raise ValueError(f"RandomLinkSplit(key='edge_type') overwrites the relations. {SPLIT_ADVICE}")
    if relations is None:
        relations = range(len(edge_types) if edge_types else _count(edge_type)) if is_typed else [_UNNAMED]
    graph = KnowledgeGraph(edge_index, edge_type, entities, _listed(relations), _entity_types(data))
    facts = torch.stack([edge_index[0], edge_type, edge_index[1]], dim=1).long().numpy()
    if not edge_types:
        check_directions(data, edge_index, edge_type, "The Data", is_suspect=graph.num_relations > 1)
    is_training = np.ones(len(facts), dtype=bool)
    for number, kind in enumerate(edge_types or ()):
        rows = facts[:, 1] == number
        _check_edge_type(data, edge_index[:, rows], kind, edge_types or ())
        is_training[rows] = training_mask(data, len(facts), rows)
    if not edge_types:
        is_training = training_mask(data, len(facts))
    if not is_training.all():
        graph = without_reversed_copies(graph, facts[is_training], facts[~is_training])
    graph = _with_relation_names(graph, edge_types) if edge_types else graph
    return _with_features(graph, {"x": (0, data)})


def _with_features(graph: KnowledgeGraph, stores: dict[str, tuple[int, Any]]) -> KnowledgeGraph:
    """The graph with a column for each store's ``x``, whose rows start at an offset."""
    columns = {}
    for name, (offset, store) in stores.items():
        x = getattr(store, "x", None)
        if isinstance(x, Tensor) and x.layout == torch.strided and x.numel() and (x != x[:1]).any():
            values = x.detach().cpu().float().reshape(len(x), -1).numpy()
            cells = values[:, 0] if values.shape[1] == 1 else list(values)
            columns[name] = pd.Series(cells, offset + np.arange(len(x)))
    return overlaid(graph, NodeTable.from_frame(pd.DataFrame(columns, index=range(graph.num_entities))))


def _check_edge_type(store: Any, edges: Tensor, kind: EdgeType, kinds: Sequence[EdgeType]) -> None:
    if kind[0] == kind[2] and not original_of(kind) and kind not in map(original_of, kinds):
        check_directions(store, edges, torch.zeros_like(edges[0]), f"The edge type {kind}", is_suspect=True)


def _listed(names: Iterable[object]) -> list[object]:
    return names.tolist() if isinstance(names, Tensor) else list(names)


def _count(ids: Tensor) -> int:
    return int(ids.max()) + 1 if ids.numel() else 0


def _entity_types(data: Data) -> list[object] | None:
    if "entity_types" in data:
        return _listed(data.entity_types)
    if "node_type" not in data:
        return None
    names = getattr(data, "_node_type_names", None)
    return [names[kind] if names else kind for kind in _listed(data.node_type)]


def original_of(edge_type: EdgeType) -> EdgeType | None:
    """The edge type that ``ToUndirected`` would have made this one from."""
    source, name, target = edge_type
    return (target, name.removeprefix("rev_"), source) if name.startswith("rev_") else None


def relation_name(kind: EdgeType, kinds: Sequence[EdgeType]) -> str:
    """The middle name, unless it is a placeholder that other edge types have too."""
    is_shared = kind[1] == _UNNAMED and sum(other[1] == _UNNAMED for other in kinds) > 1
    return "_".join(kind) if is_shared else kind[1]


def _with_relation_names(graph: KnowledgeGraph, edge_types: Sequence[EdgeType]) -> KnowledgeGraph:
    """Turn ids of (source type, relation, target type) into ids of relations, and drop ``rev_*`` copies."""
    names = [
        None if original_of(kind) in edge_types else relation_name(kind, edge_types) for kind in edge_types
    ]
    relation_of, relations = pd.factorize(np.array(names, dtype=object))
    edge_type = torch.from_numpy(relation_of)[graph.edge_type]
    kept = edge_type >= 0
    return KnowledgeGraph(
        graph.edge_index[:, kept], edge_type[kept], graph.entities, relations, graph.entity_types
    )


def _from_hetero_data(data: HeteroData, entities: Iterable[object] | None) -> KnowledgeGraph:
    edges = {kind: _training_edges(kind, store) for kind, store in data.edge_items()}
    for kind, store in data.edge_items():
        _check_edge_type(store, store.edge_index.cpu(), kind, list(edges))
        original = original_of(kind)
        if original in edges and was_split(store) and not was_split(data[original]):
            edges[original] = edges[kind].flip(0)
    graph, offsets = hetero_graph(data, edges, entities)
    stores = {f"{kind} x": (offsets[kind], store) for kind, store in data.node_items()}
    return _with_features(graph, stores)


def hetero_graph(
    data: HeteroData, edges: dict[EdgeType, Tensor], entities: Iterable[object] | None = None
) -> tuple[KnowledgeGraph, dict[str, int]]:
    """The graph of these edges among the data's nodes, and the first id of each node type."""
    names_of = _node_names(data)
    sizes = {kind: len(names) for kind, names in names_of.items()}
    offsets = dict(zip(sizes, np.cumsum([0, *sizes.values()]).tolist(), strict=False))
    edge_index, edge_type = [torch.empty(2, 0, dtype=torch.long)], [torch.empty(0, dtype=torch.long)]
    for number, (kind, local) in enumerate(edges.items()):
        for node_type, ids in zip((kind[0], kind[2]), local, strict=True):
            for outside in ids[(ids < 0) | (ids >= sizes[node_type])][:1]:
                raise ValueError(
                    f"The {node_type} id {outside} in {kind} is out of range: there are {sizes[node_type]}."
                )
        edge_index.append(local + torch.tensor([[offsets[kind[0]]], [offsets[kind[2]]]]))
        edge_type.append(torch.full([local.size(1)], number))
    types = [kind for kind, size in sizes.items() for _ in range(size)]
    if entities is None:
        entities = qualify([name for names in names_of.values() for name in names], types)
    graph = KnowledgeGraph(
        torch.cat(edge_index, dim=1), torch.cat(edge_type), _listed(entities), range(len(edges)), types
    )
    return _with_relation_names(graph, list(edges)), offsets


def _training_edges(kind: EdgeType, store: Any) -> Tensor:
    if "edge_index" not in store or store.edge_index.dim() != 2 or store.edge_index.size(0) != 2:
        raise ValueError(f"The edge type {kind} has no edge_index of shape [2, n].")
    return store.edge_index.cpu()[:, training_mask(store, store.edge_index.size(1))]


def _node_names(data: HeteroData) -> dict[str, list[str]]:
    """The names of each type's nodes, in the order of ``to_homogeneous``."""
    stores = dict(data.node_items())
    seen = dict.fromkeys(stores, 0)
    for (source, _, target), store in data.edge_items():
        edges = torch.cat([store[key] for key in store if key.endswith(("edge_index", "label_index"))], dim=1)
        for kind, ids in zip((source, target), edges, strict=True):
            seen[kind] = max(seen.get(kind, 0), _count(ids))
    names_of: dict[str, list[str]] = {}
    for kind, size in seen.items():
        store = stores.get(kind)
        if store is not None and store.can_infer_num_nodes:
            size = store.num_nodes
        elif store is not None and "entities" in store:
            size = len(store.entities)
        is_named = store is not None and "entities" in store
        names = _listed(stores[kind].entities) if is_named else [f"{kind}:{node}" for node in range(size)]
        if len(names) != size:
            raise ValueError(f"Got {len(names)} entity names for {size} {kind} nodes.")
        names_of[kind] = Names(names, kind)
    return names_of
