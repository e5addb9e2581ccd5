"""Gather the links of every column, and number their values."""

from itertools import chain, compress

import numpy as np

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.rules.links.attributes import attribute_links
from pyg_dapath.rules.links.base import Links, LinkType, distinct_pairs
from pyg_dapath.rules.links.spelling import spelling_links
from pyg_dapath.rules.links.text import text_links


def derive_links(graph: KnowledgeGraph) -> Links:
    """The links of the graph's node table. They never depend on its facts."""
    table = graph.nodes
    if table is None or not table.columns:
        return Links([], [], [], np.empty((0, 3), np.int32))
    # Spelling needs the most working memory, so it comes before other links take any.
    types = chain(spelling_links(table), text_links(table, graph.entities), attribute_links(table))
    values = _Values(graph.num_entities)
    return _without_lone_values(list(map(values.numbered, types)), values.texts, graph.num_entities)


class _Values:
    """Gives values their ids. Those that differ only in case share one."""

    def __init__(self, first_id: int) -> None:
        self.first_id = first_id
        self.ids: dict[str, int] = {}
        self.texts: list[str] = []

    def numbered(self, link_type: LinkType) -> LinkType:
        """The distinct links, with ids as their targets."""
        name, columns, source, target, values = link_type
        if values is not None:
            used, id_of = np.flatnonzero(np.bincount(target)), np.empty(len(values), np.int32)
            id_of[used] = list(map(self._id, values[used]))
            target = id_of[target]
        return LinkType(name, columns, *distinct_pairs(source, target))

    def _id(self, text: str) -> int:
        position = self.ids.setdefault(text.casefold(), len(self.texts))
        if position == len(self.texts):
            self.texts.append(text)
        # Capitals sort first, so a name is shown as its entity spells it.
        self.texts[position] = min(self.texts[position], text)
        return self.first_id + position


def _without_lone_values(types: list[LinkType], values: list[str], num_entities: int) -> Links:
    """A value that only one entity has leads nowhere."""
    size = num_entities + len(values)
    holder, is_kept = np.empty(size, np.int32), np.arange(size) < num_entities
    for link_type in types:
        holder[link_type.target] = link_type.source
    for link_type in types:
        is_kept[link_type.target[holder[link_type.target] != link_type.source]] = True

    new_id = np.cumsum(is_kept, dtype=np.int32) - 1
    counts = [np.count_nonzero(is_kept[link_type.target]) for link_type in types]
    edges = np.empty((sum(counts), 3), np.int32)
    for number, rows in enumerate(np.split(edges, np.cumsum(counts)[:-1])):
        _, _, source, target, _ = types[number]
        kept = is_kept[target]
        rows[:, 0], rows[:, 1], rows[:, 2] = source[kept], number, new_id[target[kept]]
    names, columns = [link_type.name for link_type in types], [link_type.columns for link_type in types]
    return Links(names, columns, list(compress(values, is_kept[num_entities:])), edges)
