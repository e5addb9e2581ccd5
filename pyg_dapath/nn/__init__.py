"""Plain PyTorch modules, for use in other models too."""

from pyg_dapath.nn.attention import GraphSelfAttention
from pyg_dapath.nn.path_scorer import BinaryPathScorer, PathScorer
from pyg_dapath.nn.policy import GRUCell, Policy

__all__ = ["BinaryPathScorer", "GRUCell", "GraphSelfAttention", "PathScorer", "Policy"]
