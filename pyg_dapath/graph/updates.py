"""A graph with facts added, removed and rejected, or with more said about its entities."""

from itertools import product

import numpy as np
import pandas as pd

from pyg_dapath.graph.fact_rows import end_types, fact_table, names_of
from pyg_dapath.graph.io.graphs import Nodes, read_nodes
from pyg_dapath.graph.knowledge_graph import Facts, KnowledgeGraph
from pyg_dapath.graph.node_rows import overlaid, with_node_rows, with_types
from pyg_dapath.graph.nodes import LABEL, NodeTable


def updated(graph: KnowledgeGraph, add: Facts, remove: Facts, reject: Facts, accept: Facts) -> KnowledgeGraph:
    graph, added, negated = _true_and_false(graph, add)
    graph, accepted, declined = _true_and_false(graph, accept)
    graph, rejected = with_names(graph, reject)
    rejected = np.r_[declined, rejected]
    removed = graph.ids(remove)
    gained = {"added": added, "accepted": accepted}
    lost = {"rejected": np.r_[negated, rejected], "removed": removed}
    for (one, facts), (other, others) in product(gained.items(), lost.items()):
        both = facts[np.isin(graph.keys(facts), graph.keys(others))]
        if len(both):
            raise ValueError(
                f"The fact {graph.names(both)[0]} is both {one} and {other}. Keep one of the two."
            )

    def without(facts: np.ndarray, *others: np.ndarray) -> np.ndarray:
        return facts[~np.isin(graph.keys(facts), graph.keys(np.concatenate(others)))]

    judged = np.r_[accepted, rejected]
    return graph.with_facts(
        np.r_[without(graph.facts, *lost.values()), added, accepted],
        rejected=np.r_[without(graph.rejected_facts, added, accepted), lost["rejected"]],
        confirmed=np.r_[without(graph.confirmed_facts, *lost.values()), accepted],
        reviewed=np.r_[graph.reviewed, np.c_[judged, np.isin(graph.keys(judged), graph.keys(graph.facts))]],
    )


def _true_and_false(graph: KnowledgeGraph, facts: Facts) -> tuple[KnowledgeGraph, np.ndarray, np.ndarray]:
    """The graph with the rows' new names, and their ids, parted by any column that marks some as false."""
    rows = fact_table(facts)
    graph, ids = with_names(graph, rows)
    is_false = np.zeros(len(ids), bool) if rows.is_false is None else rows.is_false
    return graph, ids[~is_false], ids[is_false]


def with_names(graph: KnowledgeGraph, facts: Facts) -> tuple[KnowledgeGraph, np.ndarray]:
    """The graph with these facts' new names and types, and the facts' ids."""
    table = fact_table(facts)
    names, types = names_of(table, graph), end_types(table)
    graph = graph.extended(names[:, ::2].ravel(), names[:, 1])
    ids = graph.ids(names)
    if types is not None:
        ends = ids[:, ::2].ravel()
        is_unknown = np.array(graph.entity_types or [""] * graph.num_entities, dtype=object)[ends] == ""
        graph = with_types(graph, ends[is_unknown], types[is_unknown])
    return graph, ids


def with_nodes(graph: KnowledgeGraph, table: Nodes, encoder: str | None) -> KnowledgeGraph:
    if table is not None:
        graph = with_node_rows(graph, read_nodes(table))
    elif encoder is None or not graph.labels:
        labels = graph.labels
        names = pd.DataFrame({LABEL: [labels.get(name, name) for name in graph.entities]})
        graph = overlaid(graph, NodeTable.from_frame(names))
    if encoder is None:
        return graph
    return overlaid(graph, (graph.nodes or NodeTable(graph.num_entities, {})).encoded(encoder))
