"""Cutting, grouping and joining rows of arrays."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np

Columns = TypeVar("Columns", bound=tuple)


def slices(total: int, size: int) -> list[slice]:
    """Cut ``range(total)`` into pieces of at most ``size``."""
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def split_by(key: np.ndarray, rows: np.ndarray | None = None) -> dict[int, np.ndarray]:
    """The rows of each key, in their order; by default, the rows' numbers."""
    order = np.argsort(key, kind="stable").astype(np.int64)
    keys, starts = np.unique(key[order], return_index=True)
    return dict(
        zip(keys.tolist(), np.split(order if rows is None else rows[order], starts[1:]), strict=False)
    )


def owners(ptr: np.ndarray) -> np.ndarray:
    """For each row, the ``i`` such that it lies from ``ptr[i]`` to ``ptr[i + 1]``."""
    return np.repeat(np.arange(len(ptr) - 1, dtype=np.int64), np.diff(ptr))


def runs_of(ptr: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows from ``ptr[i]`` to ``ptr[i + 1]`` for each chosen ``i``, and which choice each row is for."""
    new_ptr = np.r_[0, np.cumsum(ptr[chosen + 1] - ptr[chosen], dtype=np.int64)]
    owner = owners(new_ptr)
    return np.arange(len(owner)) + (ptr[chosen] - new_ptr[:-1])[owner], owner


def places(sorted_key: np.ndarray) -> np.ndarray:
    """Each row's place among those with its key, from 0."""
    return np.arange(len(sorted_key)) - np.searchsorted(sorted_key, sorted_key)


def take(record: Columns, rows: Any) -> Columns:
    """Some rows of a named tuple of columns."""
    return type(record)(*(column[rows] for column in record))  # type: ignore[arg-type]


def join(records: Iterable[Columns]) -> Columns:
    """One or more named tuples of columns, end to end."""
    first, *others = records
    return type(first)(*map(np.concatenate, zip(first, *others, strict=True))) if others else first  # type: ignore[arg-type]
