"""Gather the links of every column, and number their values."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import pandas as pd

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
    types = chain(text_links(table, graph.entities), spelling_links(table), attribute_links(table))
    return _assemble(types, graph.num_entities)


def _assemble(link_types: Iterable[LinkType], num_entities: int) -> Links:
    types = []
    ids: dict[str, int] = {}
    spellings: list[tuple[np.ndarray, np.ndarray]] = []
    for link_type in link_types:
        target = link_type.target
        if link_type.values is not None:
            used = np.flatnonzero(np.bincount(target))
            texts, id_of = link_type.values[used], np.empty(len(link_type.values), np.int32)
            id_of[used] = [ids.setdefault(text.casefold(), num_entities + len(ids)) for text in texts]
            spellings.append((id_of[used], texts))
            target = id_of[target]
        types.append(LinkType(*link_type[:2], *distinct_pairs(link_type.source, target)))

    # A value that only one entity has leads nowhere.
    holder, is_kept = (
        np.empty(num_entities + len(ids), np.int32),
        np.arange(num_entities + len(ids)) < num_entities,
    )
    for link_type in types:
        holder[link_type.target] = link_type.source
    for link_type in types:
        is_kept[link_type.target[holder[link_type.target] != link_type.source]] = True

    new_id = np.cumsum(is_kept, dtype=np.int32) - 1
    edges = np.empty((sum(np.count_nonzero(is_kept[link_type.target]) for link_type in types), 3), np.int32)
    stop = 0
    for number, (_, _, source, target, _) in enumerate(types):
        kept = is_kept[target]
        start, stop = stop, stop + np.count_nonzero(kept)
        edges[start:stop, 0], edges[start:stop, 1], edges[start:stop, 2] = (
            source[kept],
            number,
            new_id[target[kept]],
        )
    value, texts = map(np.concatenate, zip(*spellings, strict=True))
    # Capitals sort first, so a name is shown as its entity spells it.
    shown = pd.Series(texts, value)[is_kept[value]].drop_duplicates().sort_values()
    values = shown[~shown.index.duplicated()].sort_index().tolist()
    return Links([kind.name for kind in types], [kind.columns for kind in types], values, edges)
