"""Conversion to PyG."""

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data, HeteroData

from pyg_dapath.graph.knowledge_graph import KnowledgeGraph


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
