"""Conversion to and from networkx, which also reads GraphML."""

import re
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import ParseError

import networkx as nx
import pandas as pd

from pyg_dapath.graph.io import headers
from pyg_dapath.graph.io.graphs import splits_of
from pyg_dapath.graph.io.reading import read_table
from pyg_dapath.graph.io.schema import NODES
from pyg_dapath.graph.io.table import Table, frame_table
from pyg_dapath.graph.io.text import FormatError, stem
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph
from pyg_dapath.graph.names import name_of


def from_networkx(
    network: nx.Graph, relation: str | None, entity_type: str | None, relation_name: str | None
) -> KnowledgeGraph:
    return splits_of({"train": _table(network, "The network", relation, entity_type, relation_name)}).graph


def read_graphml(path: Path, relation: str | int | None, relation_name: str | None) -> Table:
    try:
        network = nx.read_graphml(path, force_multigraph=True)
    except (ParseError, nx.NetworkXError, KeyError, ValueError) as error:
        raise FormatError(f"{path}: not GraphML that networkx reads ({error}).") from error
    is_bare = not any(data for *_, data in network.edges(data=True))
    if relation is None and is_bare and not _has_relation_keys(network, may_differ=False):
        relation_name = relation_name or stem(path)
    return _table(network, str(path), None if relation is None else str(relation), None, relation_name)


def _table(
    network: nx.Graph,
    source: str,
    relation: str | None,
    entity_type: str | None,
    relation_name: str | None,
) -> Table:
    edges = list(network.edges(data=True))
    frame = pd.DataFrame([data for *_, data in edges], index=range(len(edges)), dtype=object).rename(
        columns=str
    )
    columns: dict[str, object] = {"relation_name": relation_name}
    if relation_name is None:
        may_differ = "relation" in frame or not any(headers.is_relation(str(name)) for name in frame)
        if relation in (None, "relation") and _has_relation_keys(network, may_differ):
            keys = pd.Series([key for *_, key in network.edges(keys=True)], dtype=object)
            frame["relation"] = frame.get("relation", keys).fillna(keys)
        relation = _relation_attribute(frame, source, relation)
        for row in frame.index[frame[relation].isna()][:1]:
            raise FormatError(f"{source}: the edge {edges[row][:2]} has no {relation!r} attribute.")
        columns = {"relation": relation}
    kept = [
        name
        for name in frame
        if name == relation or headers.fold(str(name)) in (*headers.NEGATED[0], "label")
    ]
    frame = frame[kept].assign(
        head=[name_of(edge[0]) for edge in edges], tail=[name_of(edge[1]) for edge in edges]
    )
    if not network.is_directed():
        frame = pd.concat([frame, frame.rename(columns={"head": "tail", "tail": "head"})]).sort_index(
            kind="stable"
        )
    table = read_table(frame, **columns)  # type: ignore[arg-type]
    names = [name_of(node) for node in network]
    nodes = pd.DataFrame(
        [data for _, data in network.nodes(data=True)], index=range(len(names)), dtype=object
    )
    nodes.insert(0, ":ID", names)
    chosen = {} if entity_type in (None, "entity_type") else {"type": str(entity_type)}
    taken = {"relation": table.taken["relation"] if relation_name else f"the attribute {relation!r}"}
    order = names, list(dict.fromkeys(table.columns["relation"].text()))
    return replace(
        table, source=source, taken=taken, nodes=[frame_table(nodes, NODES, chosen, source)], order=order
    )


def _has_relation_keys(network: nx.Graph, may_differ: bool) -> bool:
    """Whether the keys are relations and not ids: they repeat or, if they may all differ, are words."""
    keys = [key for *_, key in network.edges(keys=True)] if network.is_multigraph() else []
    if not keys or not all(isinstance(key, str) for key in keys):
        return False
    return len(set(keys)) < len(keys) or (may_differ and not all(re.search(r"\d", key) for key in keys))


def _relation_attribute(frame: pd.DataFrame, source: str, given: str | None) -> str:
    if not len(frame):
        frame["relation"] = []
        return "relation"
    matches = ([name for name in frame if headers.fold(str(name)) in words] for words in headers.RELATION)
    found = [name for name in frame if name == given] if given else next(filter(None, matches), [])
    if len(found) != 1:
        cause = (
            f"the edges have no {given!r} attribute"
            if given
            else "cannot tell which attribute is the relation"
        )
        raise FormatError(
            f"{source}: {cause}. They have {', '.join(map(repr, frame)) or 'none'}. Choose one with the "
            "relation option. If all edges have one relation, give it with the relation_name option."
        )
    return str(found[0])


def to_networkx(graph: KnowledgeGraph) -> nx.MultiDiGraph:
    network = nx.MultiDiGraph()
    network.add_nodes_from(graph.entities)
    if graph.entity_types is not None:
        nx.set_node_attributes(
            network, dict(zip(graph.entities, graph.entity_types, strict=True)), "entity_type"
        )
    network.add_edges_from((head, tail, name, {"relation": name}) for head, name, tail in graph.triples())
    return network
