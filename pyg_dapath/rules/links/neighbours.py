"""Nearest neighbours by cosine, without comparing all pairs of a large table."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from scipy.sparse import csr_array

from pyg_dapath.rules.links.base import positions, starts

# Pairs of rows that may be compared through their features: in all, or for each row if that is more.
_PAIRS, _PAIRS_PER_ROW = 50_000_000, 100
_PAIRS_PER_BATCH = 2**22
# Similarities are rounded, so that ties do not depend on the order of a sum.
_LEVELS = 2**12 - 1
_ID_BITS = 30
_LEAF_SIZE, _TREES, _SAMPLE_SIZE = 2048, 6, 256


def sparse_neighbours(
    rows: np.ndarray, features: np.ndarray, num_rows: int, k: int, least: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's ``k`` nearest by the cosine of IDF weights, given distinct (row, feature) pairs in order.

    The commonest features are not compared, as far as is needed to keep the work linear.
    """
    frequency = np.bincount(features)
    weight = np.log1p(num_rows / frequency.clip(1)).astype(np.float32)[features]
    weight /= np.sqrt(np.bincount(rows, weight**2)).astype(np.float32)[rows]
    sizes, counts = np.unique(frequency, return_counts=True)
    is_affordable = np.cumsum(counts * sizes * (sizes - 1)) <= max(_PAIRS, _PAIRS_PER_ROW * num_rows)
    is_used = ((frequency > 1) & (frequency <= sizes[is_affordable].max(initial=0)))[features]
    rows, features = rows[is_used], features[is_used]
    matrix = csr_array((weight[is_used], (rows, features)), (num_rows, len(frequency)))
    transposed = matrix.T.tocsr()
    batch = np.bincount(rows, frequency[features], num_rows).cumsum() // _PAIRS_PER_BATCH
    found = [np.empty((2, 0), np.int32)]
    for start, stop in pairwise([*np.flatnonzero(starts(batch)), num_rows]):
        pairs = (matrix[start:stop] @ transposed).tocoo()
        is_near = (pairs.data >= least) & (pairs.row + start != pairs.col)
        source, target = _best(pairs.row[is_near], pairs.col[is_near], pairs.data[is_near], k)
        found.append(np.stack([source + np.int32(start), target]))
    source, target = np.concatenate(found, axis=1)
    return source, target


def _best(
    source: np.ndarray, target: np.ndarray, cosine: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each source's best ``k``. Those tied with the next best are left out, so that ids decide nothing."""
    distance = np.rint((1 - cosine.clip(0, 1)) * _LEVELS).astype(np.int64)
    row = np.cumsum(starts(source))
    # One sort of packed keys is several times faster than a lexical sort.
    keys = np.sort((row * (_LEVELS + 1) + distance) << _ID_BITS | target)
    place, level = positions(source), keys >> _ID_BITS
    cut = np.full(len(source) + 1, -1)
    cut[row[place == k]] = level[place == k]
    is_kept = (place < k) & (level != cut[row])
    return source[is_kept].astype(np.int32), (keys[is_kept] % 2**_ID_BITS).astype(np.int32)


def dense_neighbours(vectors: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each vector's ``k`` nearest: exact for a small table, or else within the leaves of random trees."""
    rng = np.random.default_rng(0)
    unit = vectors.astype(np.float32)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
    # The trees depend on the vectors, and not on their order.
    order = np.argsort(unit @ rng.standard_normal(unit.shape[1], np.float32), kind="stable")
    source, target, cosine = np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32)
    for _ in range(_TREES if len(unit) > _LEAF_SIZE else 1):
        found = [
            (source, target, cosine),
            *(_nearest(unit, leaf, k + 1) for leaf in _leaves(unit, order, rng)),
        ]
        source, target, cosine = map(np.concatenate, zip(*found, strict=True))
        _, first = np.unique(source << _ID_BITS | target, return_index=True)
        source, target, cosine = source[first], target[first], cosine[first]
    return _best(source, target, cosine, k)


def _nearest(unit: np.ndarray, rows: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    members = unit[rows]
    best = torch.from_numpy(members @ members.T).fill_diagonal_(0).topk(min(k, len(rows)))
    cosine, target = best.values.numpy(), best.indices.numpy()
    return rows[np.nonzero(cosine > 0)[0]], rows[target[cosine > 0]], cosine[cosine > 0]


def _leaves(unit: np.ndarray, rows: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    if len(rows) <= _LEAF_SIZE:
        yield rows
        return
    # One step of power iteration turns a random direction towards one in which the vectors spread.
    sample = unit[rng.choice(rows, _SAMPLE_SIZE, replace=False)]
    sample -= sample.mean(axis=0)
    direction = sample.T @ (sample @ (sample[0] - sample[1]))
    for half in np.array_split(rows[np.argsort(unit[rows] @ direction, kind="stable")], 2):
        yield from _leaves(unit, half, rng)
