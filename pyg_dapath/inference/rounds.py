"""Search a large graph for its best few facts, in rounds that double, until more work finds little."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import join, take

#: A round must gain this much probability, or a flood of equally sure facts would never end.
WORTHWHILE = 0.01


class Found(NamedTuple):
    edges: np.ndarray  # [n, 3] from head to tail
    log_ratio: np.ndarray
    chance: np.ndarray


NOTHING_FOUND = Found(np.empty((0, 3), np.int64), np.empty(0), np.empty(0))


class Progress(NamedTuple):
    """What a round did. The bar is the chance of the last fact kept, or 0 while there are too few."""

    best: float  # the highest chance that one source gave
    old_bar: float
    bar: float


def search_in_rounds(
    search: Callable[[list[int], slice, float], Iterable[tuple[int, Found]]],
    sizes: dict[int, int],
    first_round: int,
    k: int,
    keys_of: Callable[[np.ndarray], np.ndarray],
    goes_on: Callable[[Progress], bool],
) -> Found:
    """The ``k`` facts with the highest chances, from the best down.

    Args:
        search: Takes some sources, the part of each to search, and the bar. Gives each source's finds.
        sizes: How much there is to search of each source.
        keys_of: Of edges with one key, only the best is kept.
        goes_on: Whether a source gets another round.
    """
    found, bar = NOTHING_FOUND, 0.0
    live = [source for source, size in sizes.items() if size and k]
    part = slice(0, first_round)
    while live:
        best = dict.fromkeys(live, 0.0)
        for source, more in search(live, part, bar):
            best[source] = more.chance.max(initial=best[source])
            found = _best(join([found, more]), k, keys_of)
        old_bar = bar
        bar = float(found.chance[-1]) if len(found.chance) == k else 0.0
        unfinished = (source for source in live if sizes[source] > part.stop)
        live = [source for source in unfinished if goes_on(Progress(best[source], old_bar, bar))]
        part = slice(part.stop, 2 * part.stop)
    return found


def _best(found: Found, k: int, keys_of: Callable[[np.ndarray], np.ndarray]) -> Found:
    # Rounded, so that which of two equal facts is kept does not hang on the last digit.
    order = np.lexsort((*found.edges.T, -found.log_ratio.round(4), -found.chance.round(6)))
    first = np.sort(np.unique(keys_of(found.edges[order]), return_index=True)[1])
    found = take(found, order[first[:k]])
    return take(found, np.argsort(-found.chance, kind="stable"))
