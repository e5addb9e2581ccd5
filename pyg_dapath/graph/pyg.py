"""Conversion to and from PyG. Only training edges become facts."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data, HeteroData

from pyg_dapath.graph.knowledge_graph import KnowledgeGraph
from pyg_dapath.graph.names import Names
from pyg_dapath.graph.numbering import qualify

_MASKS = ("{}_mask", "{}_edge_mask", "edge_{}_mask")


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
    is_presplit = "train_edge_index" in data and "train_edge_type" in data and not _was_split(data)
    prefix = "train_" if is_presplit else ""
    for key in ("edge_index", "edge_type"):
        if prefix + key not in data:
            raise ValueError(f"The Data has no {key}. A graph needs edge_index and each edge's relation id.")
    edge_index, edge_type = data[prefix + "edge_index"].cpu(), data[prefix + "edge_type"].cpu()
    if edge_type.dim() == 2:
        edge_type = edge_type.squeeze(1)
    entities = getattr(data, "entities", None) if entities is None else entities
    relations = getattr(data, "relations", None) if relations is None else relations
    entities = _listed(range(data.num_nodes) if entities is None else entities)
    if "num_nodes" in data and len(entities) != data.num_nodes:
        raise ValueError(f"Got {len(entities)} entity names for {data.num_nodes} nodes.")
    edge_types = getattr(data, "_edge_type_names", None) if relations is None else None
    if relations is None:
        relations = range(len(edge_types) if edge_types else _count(edge_type))
    graph = KnowledgeGraph(edge_index, edge_type, entities, _listed(relations), _entity_types(data))
    facts = torch.stack([edge_index[0], edge_type, edge_index[1]], dim=1).long().numpy()
    is_training = _training_mask(data, len(facts), may_mask_nodes=True)
    if not is_training.all():
        graph = _without_reversed_copies(graph, facts[is_training], facts[~is_training])
    return _with_relation_names(graph, edge_types) if edge_types else graph


def _listed(names: Iterable[object]) -> list[object]:
    return names.tolist() if isinstance(names, Tensor) else list(names)


def _count(ids: Tensor) -> int:
    return int(ids.max()) + 1 if ids.numel() else 0


def _was_split(store: Any) -> bool:
    return "edge_label_index" in store or "pos_edge_label_index" in store


def _entity_types(data: Data) -> list[object] | None:
    if "entity_types" in data:
        return _listed(data.entity_types)
    if "node_type" not in data:
        return None
    names = getattr(data, "_node_type_names", None)
    return [names[kind] if names else kind for kind in _listed(data.node_type)]


def _training_mask(store: Any, num_edges: int, may_mask_nodes: bool = False) -> np.ndarray:
    is_training = np.ones(num_edges, dtype=bool)
    for split in ("train", "val", "valid", "test"):
        for key in (key for key in (mask.format(split) for mask in _MASKS) if key in store):
            mask = store[key].cpu().bool().numpy()
            if mask.shape == (num_edges,):
                is_training &= mask if split == "train" else ~mask
            elif not (may_mask_nodes and "edge" not in key and len(mask) == store.num_nodes):
                raise ValueError(f"{key} has shape {list(mask.shape)}, but there are {num_edges} edges.")
    return is_training


def _without_reversed_copies(
    whole: KnowledgeGraph, train: np.ndarray, held_out: np.ndarray
) -> KnowledgeGraph:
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


def _original_of(edge_type: tuple[str, str, str]) -> tuple[str, str, str] | None:
    """The edge type that ``ToUndirected`` would have made this one from."""
    source, name, target = edge_type
    return (target, name.removeprefix("rev_"), source) if name.startswith("rev_") else None


def _with_relation_names(graph: KnowledgeGraph, edge_types: Sequence[tuple[str, str, str]]) -> KnowledgeGraph:
    """Turn ids of (source type, relation, target type) into ids of relations, and drop ``rev_*`` copies."""
    names = [None if _original_of(kind) in edge_types else kind[1] for kind in edge_types]
    relation_of, relations = pd.factorize(np.array(names, dtype=object))
    edge_type = torch.from_numpy(relation_of)[graph.edge_type]
    kept = edge_type >= 0
    return KnowledgeGraph(
        graph.edge_index[:, kept], edge_type[kept], graph.entities, relations, graph.entity_types
    )


def _from_hetero_data(data: HeteroData, entities: Iterable[object] | None) -> KnowledgeGraph:
    edges = {kind: _training_edges(kind, store) for kind, store in data.edge_items()}
    for kind, store in data.edge_items():
        original = _original_of(kind)
        if original in edges and _was_split(store) and not _was_split(data[original]):
            edges[original] = edges[kind].flip(0)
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
    return _with_relation_names(graph, list(edges))


def _training_edges(kind: tuple[str, str, str], store: Any) -> Tensor:
    if "edge_index" not in store or store.edge_index.dim() != 2 or store.edge_index.size(0) != 2:
        raise ValueError(f"The edge type {kind} has no edge_index of shape [2, n].")
    return store.edge_index.cpu()[:, _training_mask(store, store.edge_index.size(1))]


def _node_names(data: HeteroData) -> dict[str, list[str]]:
    """The names of each type's nodes, in the order of ``to_homogeneous``."""
    stores = dict(data.node_items())
    seen = dict.fromkeys(stores, 0)
    for (source, _, target), store in data.edge_items():
        for kind, ids in zip((source, target), store.edge_index, strict=True):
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


def to_pyg(graph: KnowledgeGraph) -> Data:
    return Data(
        edge_index=graph.edge_index.clone(),
        edge_type=graph.edge_type.clone(),
        num_nodes=graph.num_entities,
        entities=list(graph.entities),
        relations=list(graph.relations),
        entity_types=None if graph.entity_types is None else list(graph.entity_types),
    )


def to_hetero_data(graph: KnowledgeGraph) -> HeteroData:
    type_of, types = pd.factorize(
        np.array(graph.entity_types or ["entity"] * graph.num_entities, dtype=object)
    )
    nodes = pd.Series(np.array(graph.entities, dtype=object)).groupby(type_of)
    local = nodes.cumcount().to_numpy()
    data = HeteroData()
    for kind, (_, names) in zip(types, nodes, strict=True):
        data[kind].num_nodes, data[kind].entities = len(names), names.tolist()
    head, relation, tail = graph.facts.T
    keys = pd.DataFrame({"relation": relation, "source": type_of[head], "target": type_of[tail]})
    for rows in keys.groupby(list(keys)).indices.values():
        first = rows[0]
        kind = (types[type_of[head[first]]], graph.relations[relation[first]], types[type_of[tail[first]]])
        data[kind].edge_index = torch.from_numpy(local[np.stack([head[rows], tail[rows]])])
    return data
