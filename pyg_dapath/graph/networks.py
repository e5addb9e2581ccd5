"""Conversion to and from networkx."""

import networkx as nx

from pyg_dapath.graph.knowledge_graph import KnowledgeGraph


def from_networkx(network: nx.Graph, relation: str, entity_type: str) -> KnowledgeGraph:
    if network.is_multigraph():
        edges = network.edges(keys=True, data=relation)
    else:
        edges = ((head, tail, None, name) for head, tail, name in network.edges(data=relation))
    triples = []
    for head, tail, key, name in edges:
        if name is None and not isinstance(key, str):
            raise ValueError(f"The edge from {head!r} to {tail!r} has no {relation!r} attribute.")
        name = key if name is None else name
        triples.append((head, name, tail))
        if not network.is_directed():
            triples.append((tail, name, head))
    type_of = {str(node): kind for node, kind in network.nodes(data=entity_type)}
    graph = KnowledgeGraph.from_triples(triples, entities=type_of)
    untyped = [name for name, kind in type_of.items() if kind is None]
    if len(untyped) == len(type_of):
        return graph
    if untyped:
        raise ValueError(f"The node {untyped[0]!r} has no {entity_type!r} attribute, though others do.")
    return KnowledgeGraph(
        graph.edge_index, graph.edge_type, graph.entities, graph.relations, type_of.values()
    )


def to_networkx(graph: KnowledgeGraph) -> nx.MultiDiGraph:
    network = nx.MultiDiGraph()
    network.add_nodes_from(graph.entities)
    if graph.entity_types is not None:
        nx.set_node_attributes(
            network, dict(zip(graph.entities, graph.entity_types, strict=True)), "entity_type"
        )
    network.add_edges_from((head, tail, name, {"relation": name}) for head, name, tail in graph.triples())
    return network
