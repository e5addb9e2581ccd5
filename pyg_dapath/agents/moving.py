"""Put a model to work on another graph."""

import warnings

from pyg_dapath.agents.vocabulary import Vocabulary
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.inference.model import Model
from pyg_dapath.rules.links import Links, derive_links
from pyg_dapath.rules.path_graph import links_of_types

# From here to the caller of ``with_graph``.
_STACK_LEVEL = 4


def move_links(old: Vocabulary, graph: KnowledgeGraph) -> Links:
    """The graph's links of the types that the model learned from."""
    types = old.model.link_types
    if not types or (graph.nodes is old.graph.nodes and graph.entities == old.graph.entities):
        return old.links
    derived = derive_links(graph)
    if lost := [name for name in types if name not in derived.types]:
        message = f"The agent learned from links that this graph's node table does not give: {lost}"
        warnings.warn(message, stacklevel=_STACK_LEVEL)
    return links_of_types(derived, types)


def warn_of_unknown(model: Model, graph: KnowledgeGraph) -> None:
    known = set(model.relations)
    if relations := [name for name in graph.relations if name not in known]:
        message = f"The agent does not know these relations, and ignores their facts: {relations}"
        warnings.warn(message, stacklevel=_STACK_LEVEL)
    if model.entity_types and (types := sorted(set(graph.entity_types or ()) - {"", *model.entity_types})):
        message = f"The agent does not know these entity types, so they may answer any question: {types}"
        warnings.warn(message, stacklevel=_STACK_LEVEL)
