"""The second look: one logit for a fact, from what the questions of both its ends make of it."""

import torch
from torch import Tensor, nn

_HIDDEN = 32
# With few held-out facts, an unbounded correction would go far beyond what they show.
_BOUND = 6.0


class Reranker(nn.Module):
    r"""Shared by all relations, and the same whichever end comes first.

    .. math::
        z = \sum_{(a, b)} (w + v_{\mathrm{type}(a)})^\top x_a + \mathrm{MLP}([x_a; x_b])

    The sum is over both orders of the two ends. It corrects another estimate, so it starts at zero
    and is softly bounded.
    """

    def __init__(self, in_channels: int, num_edge_types: int) -> None:
        super().__init__()
        shapes = (
            (in_channels,),
            (num_edge_types, in_channels),
            (2 * in_channels, _HIDDEN),
            (_HIDDEN, _HIDDEN),
            (_HIDDEN,),
        )
        self.linear, self.own_linear, self.first, self.second, self.readout = (
            nn.Parameter(torch.zeros(shape, dtype=torch.float32)) for shape in shapes
        )

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        for weight in self.parameters():
            nn.init.zeros_(weight)
        for weight in (self.first, self.second):
            nn.init.normal_(weight, 0.0, len(weight) ** -0.5, generator)

    def forward(self, x: Tensor, edge_type: Tensor) -> Tensor:
        """``[n]`` logits from ``[n, 2, in_channels]`` features and their ``[n, 2]`` edge types."""
        linear = (x * (self.linear + nn.functional.embedding(edge_type, self.own_linear))).sum(dim=2)
        hidden = (torch.cat([x, x.flip(1)], dim=2) @ self.first).tanh()
        total = (linear + (hidden @ self.second).tanh() @ self.readout).sum(dim=1)
        return _BOUND * (total / _BOUND).tanh()
