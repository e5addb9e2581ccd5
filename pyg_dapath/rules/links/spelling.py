"""Links between labels that look alike: misspelt copies, and words with one root."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pyg_dapath.graph.nodes import LABEL, NodeTable
from pyg_dapath.rules.links.base import LinkType, distinct_pairs, positions, quoted
from pyg_dapath.rules.links.neighbours import sparse_neighbours
from pyg_dapath.rules.links.words import phrase

_PREFIX_LENGTH = 4
_NEIGHBOURS, _MIN_COSINE = 4, 0.5
_CODE_POINT_BITS = 21
# Any large odd number hashes well, and has an inverse modulo 2**64.
_BASE = 0x9E3779B97F4A7C15


def spelling_links(table: NodeTable) -> Iterator[LinkType]:
    if LABEL not in table.columns:
        return
    _, entities, labels = table.columns[LABEL]
    phrases = np.array(list(map(phrase, labels)), dtype=object)
    entities, phrases = entities[phrases != ""], phrases[phrases != ""]
    codes, prefixes = pd.factorize(np.array([text[:_PREFIX_LENGTH] for text in phrases], dtype=object))
    yield LinkType(f"{LABEL} starts with", (LABEL,), entities, codes, quoted(prefixes + "..."))

    rows = entities.repeat([len(text) + 2 for text in phrases])
    characters = np.frombuffer("".join(" " + phrases + " ").encode("utf-32-le"), np.uint32).astype(np.uint64)
    # Trigrams forgive several slips, but are too common to compare in a large table. Deletions never are.
    found = []
    for features, least in ((_trigrams, _MIN_COSINE), (_deletions, 0.0)):
        holders, keys = features(rows, characters)
        pairs = distinct_pairs(holders, np.unique(keys, return_inverse=True)[1])
        found.append(sparse_neighbours(*pairs, len(table), _NEIGHBOURS, least))
    yield LinkType("is spelt like", (LABEL,), *np.concatenate(found, axis=1))


def _trigrams(rows: np.ndarray, characters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys = (characters[:-2] << _CODE_POINT_BITS | characters[1:-1]) << _CODE_POINT_BITS | characters[2:]
    is_inside = rows[:-2] == rows[2:]
    return rows[2:][is_inside], keys[is_inside]


def _deletions(rows: np.ndarray, characters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each text, and of it without each character. Texts one slip apart have one in common."""
    place = positions(rows)
    terms = characters * np.full(place.max(initial=0) + 1, _BASE, np.uint64).cumprod()[place]
    first = np.flatnonzero(place == 0)
    whole, lengths = np.add.reduceat(terms, first), np.diff(first, append=len(rows))
    before = terms.cumsum() - terms
    before -= before[first].repeat(lengths)
    after = (whole.repeat(lengths) - before - terms) * np.uint64(pow(_BASE, -1, 2**64))
    return np.append(rows, rows[first]), np.append(before + after, whole)
