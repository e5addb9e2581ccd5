"""Plain PyTorch modules, for use in other models too."""

from typing import TYPE_CHECKING

from pyg_dapath.lazy import lazy_names
from pyg_dapath.nn.fact_network import FactNetwork
from pyg_dapath.nn.path_scorer import BinaryPathScorer, PathScorer
from pyg_dapath.nn.policy import GRUCell, Policy
from pyg_dapath.nn.search_network import SearchNetwork

if TYPE_CHECKING:
    from pyg_dapath.nn.attention import GraphSelfAttention

__all__ = [
    "BinaryPathScorer",
    "FactNetwork",
    "GRUCell",
    "GraphSelfAttention",
    "PathScorer",
    "Policy",
    "SearchNetwork",
]

__getattr__ = lazy_names(__name__, {"GraphSelfAttention": "attention"})
