"""Plain PyTorch modules, for use in other models too."""

from pyg_dapath.nn.attention import GraphSelfAttention
from pyg_dapath.nn.policy import GRUCell, Policy

__all__ = ["GRUCell", "GraphSelfAttention", "Policy"]
