"""Refuse a setting that is out of range, by name, and a device that cannot work."""

from collections.abc import Callable, Iterable
from typing import Any

import torch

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


def checked_device(device: torch.device | str | None) -> torch.device:
    try:
        # The walker needs double precision, which Apple's GPUs lack.
        return torch.empty(0, device=device or "cpu", dtype=torch.float64).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        raise ValueError(f"Cannot use the device {str(device)!r}: {str(error).splitlines()[0]}") from None
