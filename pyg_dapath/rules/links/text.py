"""Links from labels and free text: the names that they mention, and the words that they share."""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np
import pandas as pd

from pyg_dapath.graph.nodes import DESCRIPTION, LABEL, NodeTable
from pyg_dapath.rules.links.base import IS_NAMED, LinkType, column_groups, distinct_pairs, positions, quoted
from pyg_dapath.rules.links.mentions import NameTrie
from pyg_dapath.rules.links.neighbours import sparse_neighbours
from pyg_dapath.rules.links.words import Tokens, is_unspaced, phrase, stems, tokenize

#: More columns of text than this, besides the label, are read as one.
MAX_COLUMNS = 4
# A word is rare if at most this share of the entities use it, or this few.
_MAX_WORD_SHARE, _ALWAYS_RARE = 0.1, 10
_NEIGHBOURS = 8


def text_links(table: NodeTable, entities: Sequence[str]) -> Iterator[LinkType]:
    groups = column_groups(table, {"text"}, MAX_COLUMNS, "text")
    # An entity goes by its label and by its id, unless that is a number, which text uses for other things.
    ids = np.array(["" if name.isdigit() else name for name in entities], dtype=object)
    names = np.append(table.labels, np.where(ids == table.labels, "", ids))
    texts = [
        reduce(lambda left, right: left + " " + right, map(table.text, group)) for group in groups.values()
    ]
    (name_tokens, *tokens), words = tokenize([names, *texts])
    # A word of a name keeps its ending, or "Peters" would be "Peter".
    stem = stems(words, np.bincount(name_tokens.word, minlength=len(words)) > 0)
    trie = NameTrie(name_tokens, len(names))
    named = np.flatnonzero(trie.name >= 0)
    values = quoted(_spellings(trie.name[named], names[named]))
    yield LinkType(IS_NAMED, (LABEL,), named % len(table), trie.name[named], values)

    labels = name_tokens.take(name_tokens.row < len(table))
    if LABEL in table.columns:
        found = trie.find(labels)
        rows, is_last = labels.row[found.start], ~labels.continues(found.stop - 1)
        yield LinkType(f"{LABEL} contains", (LABEL,), rows, found.name, values)
        yield LinkType(f"{LABEL} ends with", (LABEL,), rows[is_last], found.name[is_last], values)
        yield _rare_words(LABEL, (LABEL,), *_terms(labels, words), len(table))
    for name, group in groups.items():
        text = tokens.pop(0)
        text = Tokens(text.row, stem[text.word])
        yield from _mentions(name, group, text, trie, values)
        yield _rare_words(name, group, *_terms(text, words), len(table))
        if DESCRIPTION in group:
            text, group = Tokens(*map(np.concatenate, zip(labels, text, strict=True))), (LABEL, *group)
        rows, terms, _ = _terms(text, words)
        yield LinkType(
            f"{name} shares rare words with", group, *sparse_neighbours(rows, terms, len(table), _NEIGHBOURS)
        )


def _spellings(name: np.ndarray, texts: np.ndarray) -> np.ndarray:
    """How to show each name: as it is written, or as bare words where entities write it differently."""
    shown = np.empty(name.max(initial=-1) + 1, dtype=object)
    shown[name] = texts
    disputed = np.unique(name[shown[name] != texts])
    shown[disputed] = list(map(phrase, shown[disputed]))
    return shown


def _mentions(
    name: str, columns: tuple[str, ...], text: Tokens, trie: NameTrie, values: np.ndarray
) -> Iterator[LinkType]:
    found = trie.find(text, longest=True)
    rows = text.row[found.start]
    yield LinkType(f"{name} mentions", columns, rows, found.name, values)
    # A definition names its subject's kind or origin early.
    place = positions(rows)
    for number, verb in enumerate(("first mentions", "next mentions")):
        yield LinkType(f"{name} {verb}", columns, rows[place == number], found.name[place == number], values)


def _terms(text: Tokens, words: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Distinct (row, term) pairs, and the terms. Without spaces, a term is one or two characters."""
    is_character = np.array([is_unspaced(word[0]) for word in words], dtype=bool)[text.word]
    at = np.flatnonzero(is_character[:-1] & is_character[1:] & (text.row[:-1] == text.row[1:]))
    codes, bigrams = pd.factorize(text.word[at].astype(np.int64) * len(words) + text.word[at + 1])
    rows, terms = (
        np.append(text.row, text.row[at]),
        np.append(text.word, (len(words) + codes).astype(np.int32)),
    )
    return *distinct_pairs(rows, terms), np.append(
        words, words[bigrams // len(words)] + words[bigrams % len(words)]
    )


def _rare_words(
    name: str, columns: tuple[str, ...], rows: np.ndarray, terms: np.ndarray, texts: np.ndarray, num_rows: int
) -> LinkType:
    is_rare = (np.bincount(terms) <= max(_MAX_WORD_SHARE * num_rows, _ALWAYS_RARE))[terms]
    return LinkType(f"{name} has the word", columns, rows[is_rare], terms[is_rare], quoted(texts))
