"""The two-way map between names and ids."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from uuid import UUID

import numpy as np
import torch
from torch import Tensor

# Comparing a misspelt name with more names than this would take seconds.
_MOST_NAMES_COMPARED = 20_000


class UnknownNameError(KeyError, ValueError):
    """An entity or relation that the graph does not have."""

    def __str__(self) -> str:
        return str(self.args[0])


def name_of(value: object) -> str:
    """The name that a cell or an argument stands for."""
    if type(value) is str:
        return value
    if isinstance(value, Tensor) and value.dim() == 0:
        value = value.item()
    if isinstance(value, float | np.floating) and float(value).is_integer():
        # One missing value is enough for pandas to turn a column of ids into floats.
        if abs(value) > 2 ** (np.finfo(type(value)).nmant + 1):
            raise ValueError(f"The name {value} is a float that has lost its last digits. Read ids as text.")
        return str(int(value))
    if isinstance(value, bytes):
        with suppress(UnicodeError):
            return value.decode()
        return str(UUID(bytes=value)) if len(value) == 16 else value.hex()
    return str(value)


class Names(list[str]):
    """Distinct names, indexed by id. Anything looked up is compared as text."""

    def __init__(self, names: Iterable[object], kind: str) -> None:
        super().__init__(map(name_of, names))
        self.kind = kind
        if len(set(self)) < len(self):
            name, _ = Counter(self).most_common(1)[0]
            raise ValueError(f"The {kind} name {name!r} is listed more than once.")

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self)}

    def __contains__(self, name: object) -> bool:
        return name_of(name) in self._ids

    def id(self, name: object) -> int:
        """The id of a name. An unknown name raises an error that lists the nearest ones."""
        name = name_of(name)
        if name not in self._ids:
            nearest = ", ".join(map(repr, self._nearest(name)))
            hint = f" Nearest names: {nearest}." if nearest else ""
            raise UnknownNameError(f"Unknown {self.kind} {name!r}.{hint}")
        return self._ids[name]

    def ids(self, names: Iterable[object]) -> np.ndarray:
        """The id of each name."""
        return np.fromiter(map(self.id, names), dtype=np.int64)

    def find(self, names: Iterable[object]) -> np.ndarray:
        """The id of each name, or -1 where it is unknown."""
        return np.fromiter((self._ids.get(name_of(name), -1) for name in names), dtype=np.int64)

    def checked(self, ids: Tensor) -> np.ndarray:
        """A tensor of ids as an array, if they are all in range."""
        if ids.is_floating_point() or ids.dtype == torch.bool:
            raise ValueError(f"Ids must be integers, not {ids.dtype}.")
        values = ids.cpu().long().numpy()
        outside = values[(values < 0) | (values >= len(self))]
        if len(outside):
            raise ValueError(f"The {self.kind} id {outside[0]} is out of range: there are {len(self)}.")
        return values

    def _nearest(self, name: str) -> list[str]:
        wanted = name.casefold()
        folded = {known.casefold(): known for known in self}
        pool = list(folded)
        if len(pool) > _MOST_NAMES_COMPARED:
            # One slip of the keyboard leaves one half of the name whole.
            start, end = wanted[: len(wanted) // 2], wanted[len(wanted) // 2 :]
            pool = [known for known in pool if known.startswith(start) or known.endswith(end)]
        close = get_close_matches(wanted, pool[:_MOST_NAMES_COMPARED], n=3)
        containing = sorted((known for known in folded if wanted in known), key=len)[:3]
        return [folded[known] for known in dict.fromkeys(close + containing)][:3]
