"""Two logits for a fact, from what the questions of both its ends make of it."""

import torch
from torch import Tensor, nn

# With few facts to learn from, an unbounded logit would go far beyond what they show.
_BOUND = 6.0


def _zeros(*shape: int) -> nn.Parameter:
    return nn.Parameter(torch.zeros(shape, dtype=torch.float32))


class FactNetwork(nn.Module):
    r"""Shared by all relations, and the same whichever end comes first.

    .. math::
        z = \sum_{(a, b)} (W + V_{\mathrm{type}(a)}) x_a + \mathrm{MLP}([x_a; x_b])

    The sum is over both orders of the two ends. It is added to an estimate from counts, so it starts at zero
    and is softly bounded. There is a set of weights for each fold of a cross-fit, and all run at once.
    """

    def __init__(self, in_channels: int, out_channels: int, num_edge_types: int, num_folds: int) -> None:
        super().__init__()
        self.linear = _zeros(num_folds, out_channels, in_channels)
        self.own_linear = _zeros(num_edge_types, num_folds, out_channels, in_channels)
        self.first = _zeros(num_folds, 2 * in_channels, in_channels)
        self.second = _zeros(num_folds, in_channels, in_channels)
        self.readout = _zeros(num_folds, in_channels, out_channels)

    def reset_parameters(self, generator: torch.Generator | None = None) -> None:
        for weight in self.parameters():
            nn.init.zeros_(weight)
        for weight in (self.first, self.second):
            nn.init.normal_(weight, 0.0, weight.size(1) ** -0.5, generator)

    def forward(self, x: Tensor, edge_type: Tensor) -> Tensor:
        """``[folds, n, out_channels]`` from ``[n, 2, in_channels]`` features and ``[n, 2]`` edge types."""
        folds, out_channels, in_channels = self.linear.shape
        weight = (self.linear + self.own_linear).flatten(1).index_select(0, edge_type.flatten())
        linear = weight.view(-1, folds * out_channels, in_channels) * x.view(-1, 1, in_channels)
        linear = linear.sum(dim=2).view(-1, folds, out_channels).transpose(0, 1)
        both_orders = torch.cat([x, x.flip(1)], dim=2).flatten(0, 1)
        hidden = torch.bmm(both_orders.expand(folds, -1, -1), self.first).tanh()
        hidden = torch.bmm(hidden, self.second).tanh()
        total = (linear + torch.bmm(hidden, self.readout)).unflatten(1, (-1, 2)).sum(dim=2)
        return _BOUND * (total / _BOUND).tanh()
