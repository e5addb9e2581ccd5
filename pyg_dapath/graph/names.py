"""The two-way map between names and ids."""

from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

# Comparing a misspelt name with more names than this would take seconds.
_MOST_NAMES_COMPARED = 20_000


class UnknownNameError(KeyError, ValueError):
    """An entity or relation that the graph does not have."""

    def __str__(self) -> str:
        return str(self.args[0])


class Names(list[str]):
    """Distinct names, indexed by id. Anything looked up is compared as text."""

    def __init__(self, names: Iterable[object], kind: str) -> None:
        super().__init__(map(str, names))
        self.kind = kind
        if len(set(self)) < len(self):
            name, _ = Counter(self).most_common(1)[0]
            raise ValueError(f"The {kind} name {name!r} is listed more than once.")

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self)}

    def __contains__(self, name: object) -> bool:
        return str(name) in self._ids

    def id(self, name: object) -> int:
        """The id of a name. An unknown name raises an error that lists the nearest ones."""
        if name not in self:
            nearest = ", ".join(map(repr, self._nearest(str(name))))
            hint = f" Nearest names: {nearest}." if nearest else ""
            raise UnknownNameError(f"Unknown {self.kind} {str(name)!r}.{hint}")
        return self._ids[str(name)]

    def ids(self, names: Iterable[object]) -> np.ndarray:
        """The id of each name."""
        return np.fromiter(map(self.id, names), dtype=np.int64)

    def find(self, names: Iterable[object]) -> np.ndarray:
        """The id of each name, or -1 where it is unknown."""
        return np.fromiter((self._ids.get(str(name), -1) for name in names), dtype=np.int64)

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
