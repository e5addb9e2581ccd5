"""Check what ``fit`` is asked to learn."""

import numpy as np
from torch import Tensor

from pyg_dapath.agents.inputs import Examples, listed_names, split_labels, true_facts
from pyg_dapath.graph import Facts, KnowledgeGraph
from pyg_dapath.graph.directions import edge_type_of
from pyg_dapath.graph.knowledge_graph import name_table
from pyg_dapath.rules.links import Links, derive_links, restating_columns
from pyg_dapath.rules.path_graph import NO_LINKS, links_of_types
from pyg_dapath.training.split import Supervision


def supervise(
    graph: KnowledgeGraph, relations: object, valid: "Facts | None", examples: Examples | None
) -> tuple[KnowledgeGraph, Supervision]:
    """Also returns the graph, with any relation that only the examples have."""
    facts, labels = split_labels([] if examples is None else examples)
    names = [] if isinstance(facts, Tensor) else dict.fromkeys(name_table(facts)[:, 1])
    if any(name not in graph.relations for name in names):
        graph = graph.extended(relations=names)
    labelled = graph.ids(facts)
    true, false = (np.unique(labelled[rows], axis=0) for rows in (labels, ~labels))
    false = false[~np.isin(graph.keys(false), graph.keys(true))]

    stored, taught, shown = (set(np.unique(part[:, 1]).tolist()) for part in (graph.facts, true, labelled))
    if relations is None:
        wanted = stored if examples is None else shown
    elif isinstance(relations, Tensor):
        wanted = set(graph.relations.checked(relations.flatten()).tolist())
    else:
        wanted = set(graph.relations.ids(listed_names(relations)).tolist())
    if not wanted:
        raise ValueError("There is nothing to learn: no facts, relations or examples were given.")
    if empty := (wanted | shown) - stored - taught:
        raise ValueError(f"The relation {graph.relations[min(empty)]!r} has no true fact to learn from.")
    if untaught := shown - taught:
        raise ValueError(
            f"The relation {graph.relations[min(untaught)]!r} has no positive example, so its examples would "
            "be ignored. Give rejections as graph.updated(reject=...), or pass them as --review."
        )
    both = wanted & stored if relations is not None or examples is None else set()
    edge_types = sorted([*map(edge_type_of, wanted | taught), *(edge_type_of(each, True) for each in both)])
    return graph, Supervision(
        edge_types, true, false, None if valid is None else _checked_valid(graph, valid)
    )


def _checked_valid(graph: KnowledgeGraph, valid: Facts) -> np.ndarray | None:
    valid = true_facts(valid)
    given = graph.ids(valid, strict=False)
    facts = np.unique(given[(given >= 0).all(axis=1)], axis=0)
    if len(given) and not len(facts):
        graph.ids(valid)  # names the first unknown entity or relation
    refuse_known(graph, facts, "validation", "Validation facts must be outside it.")
    return facts if len(facts) else None


def refuse_known(graph: KnowledgeGraph, facts: np.ndarray, kind: str, advice: str) -> None:
    leaked = facts[graph.contains(facts)]
    if len(leaked):
        raise ValueError(
            f"{len(leaked)} {kind} facts are in the graph, such as {graph.names(leaked[:1])[0]}. {advice}"
        )


def usable_links(graph: KnowledgeGraph) -> Links:
    """The node table's links, less those of any column that only restates a relation."""
    links = derive_links(graph)
    restating = set().union(*restating_columns(graph, links).values()) if links.types else set()
    used = set(np.unique(links.edges[:, 1]).tolist())
    kept = [
        name for i, name in enumerate(links.types) if i in used and restating.isdisjoint(links.columns[i])
    ]
    return links_of_types(links, kept) if kept else NO_LINKS
