"""Find the facts missing from a knowledge graph, with the chain of known facts behind each."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyg_dapath.agents import (
        Answer,
        Answers,
        DAPathAgent,
        MWalkAgent,
        MWalkSettings,
        Path,
        Settings,
        evaluate,
        load,
    )
    from pyg_dapath.graph import KnowledgeGraph

# Loaded on first use, so that `dapath --help` does not wait for torch.
__all__ = [
    "Answer",
    "Answers",
    "DAPathAgent",
    "KnowledgeGraph",
    "MWalkAgent",
    "MWalkSettings",
    "Path",
    "Settings",
    "evaluate",
    "load",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "graph" if name == "KnowledgeGraph" else "agents"
    return getattr(import_module(f"{__name__}.{home}"), name)


def __dir__() -> list[str]:
    return __all__
