"""Split text of any script into words."""

import unicodedata
from collections import Counter, defaultdict
from functools import cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np

# Scripts with no spaces between words, besides those of China, Japan and Korea.
_UNSPACED_SCRIPTS = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_ROWS_PER_BATCH = 20_000
# An ending is common if this share of all words, and this many, are another word and that ending.
_MIN_ENDING_SHARE, _MIN_ENDING_COUNT = 0.005, 5
_MIN_STEM_LENGTH, _MAX_ENDING_LENGTH = 3, 3


class Tokens(NamedTuple):
    """The words of some texts, in order."""

    row: np.ndarray
    word: np.ndarray

    def take(self, index: np.ndarray) -> "Tokens":
        return Tokens(self.row[index], self.word[index])

    def continues(self, at: np.ndarray) -> np.ndarray:
        """Whether the tokens at these positions have another after them in their row."""
        return (at + 1 < len(self.row)) & (self.row.take(at + 1, mode="clip") == self.row[at])


@cache
def is_unspaced(character: str) -> bool:
    """Whether a character counts as a word, because its script does not mark where words end."""
    is_wide = unicodedata.east_asian_width(character) == "W"
    return is_wide or unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)


class _Spacing(dict[int, str]):
    """A table for ``str.translate``. The regular expression for a word would split one at each vowel sign."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.category(character)[0] not in "LMN":
            character = " "
        self[code] = f" {character} " if is_unspaced(character) else character
        return self[code]


_SPACING = _Spacing()


def split(text: str) -> list[str]:
    """A text's words, in lower case."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_SPACING).split()


def phrase(text: str) -> str:
    """A text in lower case and without punctuation."""
    spaced = "".join(word if is_unspaced(word[0]) else f" {word} " for word in split(text))
    return " ".join(spaced.split())


def tokenize(columns: list[np.ndarray]) -> tuple[list[Tokens], np.ndarray]:
    """Each column's tokens, and the words that their ids stand for."""
    ids: dict[str, int] = defaultdict(count().__next__)
    tokens = []
    for texts in columns:
        lengths: list[int] = []
        words = [np.empty(0, np.int32)]
        for start in range(0, len(texts), _ROWS_PER_BATCH):
            batch = list(map(split, texts[start : start + _ROWS_PER_BATCH]))
            lengths += map(len, batch)
            words.append(np.fromiter(map(ids.__getitem__, chain.from_iterable(batch)), np.int32))
        tokens.append(Tokens(np.arange(len(texts), dtype=np.int32).repeat(lengths), np.concatenate(words)))
    return tokens, np.array(list(ids), dtype=object)


def stems(words: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """Each word's id, or that of the word that it extends by a common ending, such as a plural's."""
    ids = {word: position for position, word in enumerate(words)}
    splits = [
        (position, ids[word[:-size]], word[-size:])
        for size in range(_MAX_ENDING_LENGTH, 0, -1)
        for position, word in enumerate(words)
        if len(word) - size >= _MIN_STEM_LENGTH and word[:-size] in ids and word.isalpha()
    ]
    counts = Counter(ending for _, _, ending in splits)
    least = max(_MIN_ENDING_SHARE * len(words), _MIN_ENDING_COUNT)
    stem = np.arange(len(words), dtype=np.int32)
    for position, shorter, ending in splits:
        if counts[ending] >= least and not is_kept[position]:
            stem[position] = shorter
    return stem
