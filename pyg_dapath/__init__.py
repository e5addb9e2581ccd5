"""Find the facts missing from a knowledge graph, with the chain of known facts behind each."""

from typing import TYPE_CHECKING

from pyg_dapath.lazy import lazy_names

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

__getattr__ = lazy_names(__name__, dict.fromkeys(__all__, "agents") | {"KnowledgeGraph": "graph"})


def __dir__() -> list[str]:
    return __all__
