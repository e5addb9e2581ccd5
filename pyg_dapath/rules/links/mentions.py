"""Find every entity's name in text, with one pass over the words for each word of the longest match."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pyg_dapath.rules.links.base import starts
from pyg_dapath.rules.links.words import Tokens

_TOKENS_PER_BATCH = 2**21


class Matches(NamedTuple):
    """Where names occur among tokens, in order."""

    start: np.ndarray
    stop: np.ndarray
    name: np.ndarray


class NameTrie:
    """Names as sequences of word ids, with a hash table for each depth.

    Attributes:
        name: The id of each row's name, which equal names share, or -1 where it has no word.
    """

    def __init__(self, names: Tokens, num_rows: int) -> None:
        self.name = np.full(num_rows, -1, np.int32)
        self._levels: list[tuple[pd.Index, np.ndarray]] = []
        at = np.flatnonzero(starts(names.row))
        node, size = np.zeros(len(at), np.int64), 0
        while len(at):
            node, keys = pd.factorize(node << 32 | names.word[at])
            continues = names.continues(at)
            codes, ends = pd.factorize(node[~continues])
            self.name[names.row[at[~continues]]] = size + codes
            name_of = np.full(len(keys), -1, np.int32)
            name_of[ends] = size + np.arange(len(ends))
            self._levels.append((pd.Index(keys), name_of))
            at, node, size = at[continues] + 1, node[continues], size + len(ends)

    def find(self, text: Tokens, longest: bool = False) -> Matches:
        """The longest name that starts at each token, other than that of the token's own row.

        With ``longest``, a name that lies within another, the row's own included, is left out.
        """
        length, name = np.zeros((2, len(text.word)), np.int32)
        for first in range(0, len(text.word), _TOKENS_PER_BATCH):
            at = np.arange(first, min(first + _TOKENS_PER_BATCH, len(text.word)))
            node = np.zeros(len(at), np.int64)
            for depth, (keys, name_of) in enumerate(self._levels):
                node = keys.get_indexer(pd.Index(node << 32 | text.word[at]))
                at, node = at[node >= 0], node[node >= 0]
                ends = (name_of[node] >= 0) & (longest | (name_of[node] != self.name[text.row[at]]))
                length[at[ends] - depth], name[at[ends] - depth] = depth + 1, name_of[node[ends]]
                continues = text.continues(at)
                at, node = at[continues] + 1, node[continues]
        start = np.flatnonzero(length).astype(np.int32)
        stop = start + length[start]
        is_kept = name[start] != self.name[text.row[start]]
        if longest:
            is_kept &= starts(np.maximum.accumulate(stop))
        return Matches(start[is_kept], stop[is_kept], name[start[is_kept]])
