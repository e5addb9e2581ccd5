"""Refuse a setting that is out of range, by name."""

from collections.abc import Callable, Iterable
from typing import Any

#: The longest relation path that a setting may ask for.
MOST_HOPS = 32


def require(settings: object, names: Iterable[str], holds: Callable[[Any], bool], wanted: str) -> None:
    """``None`` passes: it stands for no limit."""
    for name in names:
        value = getattr(settings, name)
        if value is not None and not holds(value):
            raise ValueError(f"{name} must be {wanted}, not {value!r}.")


def require_at_least(settings: object, names: Iterable[str], least: int) -> None:
    require(settings, names, lambda value: value >= least, f"at least {least}")
