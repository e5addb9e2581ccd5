"""Conversion from PyG."""

from torch_geometric.data import Data, HeteroData

from pyg_dapath.graph.knowledge_graph import KnowledgeGraph


def as_graph(graph: KnowledgeGraph | Data | HeteroData) -> KnowledgeGraph:
    """The graph itself, or the training facts of a PyG graph."""
    if isinstance(graph, KnowledgeGraph):
        return graph
    if isinstance(graph, Data):
        relations = graph.relations if "relations" in graph else range(graph.num_edge_types)
        entities = graph.entities if "entities" in graph else range(graph.num_nodes)
        return KnowledgeGraph(graph.edge_index, graph.edge_type, entities, relations)
    raise TypeError(f"Expected a KnowledgeGraph, Data or HeteroData, not a {type(graph).__name__}.")
