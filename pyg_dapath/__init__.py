"""Find the facts missing from a knowledge graph, with the chain of known facts behind each."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyg_dapath.graph import KnowledgeGraph

# Loaded on first use, so that `dapath --help` does not wait for torch.
_HOMES = {"KnowledgeGraph": "graph"}

__all__ = ["KnowledgeGraph"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
