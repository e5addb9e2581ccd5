"""DAPath's policy network (eqs. 1 and 12-16)."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

if TYPE_CHECKING:
    from pyg_dapath.nn.attention import GraphSelfAttention

TYPE_CHANNELS = 32


class GRUCell(nn.Module):
    """The GRU of eqs. 13-15, whose reset gate acts before ``U_h``; in ``torch.nn.GRUCell`` it acts after."""

    def __init__(self, in_channels: int, hidden_channels: int) -> None:
        super().__init__()
        self.lin_state = nn.Linear(in_channels, 3 * hidden_channels)  # W and b of z, r and h
        self.lin_gates = nn.Linear(hidden_channels, 2 * hidden_channels, bias=False)  # U_z and U_r
        self.lin_candidate = nn.Linear(hidden_channels, hidden_channels, bias=False)  # U_h

    def forward(self, state: Tensor, memory: Tensor | None = None) -> Tensor:
        """The next hidden state. No ``memory`` stands for zeros."""
        width = self.lin_candidate.in_features
        gates, candidate = self.lin_state(state).split([2 * width, width], dim=1)
        if memory is None:
            return (1 - gates[:, :width].sigmoid()) * candidate.tanh()
        update, reset = (gates + self.lin_gates(memory)).sigmoid().chunk(2, dim=1)  # eqs. 14 and 15
        return torch.lerp((candidate + self.lin_candidate(reset * memory)).tanh(), memory, update)  # eq. 13


class Policy(nn.Module):
    """Scores every step, given where a walk is, where it must go and where it has been.

    Args:
        entity_emb: ``[entities, d]`` frozen embeddings. They are not part of the ``state_dict``.
        relation_emb: ``[relations, d]`` frozen translations. An inverse step takes the negative.
        hidden_channels: The width of the hidden state.
        gru: Remember the walk in a GRU. Without it, one ReLU layer reads the present state.
        attention: The layer that summarises a neighbourhood, or ``None`` to leave that out of the state.
        tanh_logits: Bound the logits as eq. 16 does.
        conditioned: Add the query step and the step just taken to the state.
        num_hints: How many features of each valid step :meth:`hint_logits` weighs.
    """

    entity_emb: Tensor
    edge_type_emb: Tensor

    def __init__(
        self,
        entity_emb: Tensor,
        relation_emb: Tensor,
        hidden_channels: int,
        *,
        gru: bool = True,
        attention: GraphSelfAttention | None = None,
        tanh_logits: bool = False,
        conditioned: bool = True,
        num_hints: int = 0,
    ) -> None:
        super().__init__()
        # Embeddings may come at any scale. The network reads them at that of TransE's unit vectors.
        self.scale = math.sqrt(len(entity_emb)) / (float(entity_emb.detach().norm()) or 1.0)
        edge_type_emb = torch.stack([relation_emb, -relation_emb], dim=1).flatten(0, 1)
        self.register_buffer("entity_emb", entity_emb.detach(), persistent=False)
        self.register_buffer("edge_type_emb", edge_type_emb.detach() * self.scale, persistent=False)
        self.num_edge_types = len(edge_type_emb)
        self.tanh_logits = tanh_logits
        self.attention = attention
        self.query_emb = nn.Embedding(self.num_edge_types, TYPE_CHANNELS) if conditioned else None
        self.previous_emb = nn.Embedding(self.num_edge_types + 1, TYPE_CHANNELS) if conditioned else None
        state_channels = 2 * entity_emb.size(1) + (2 * TYPE_CHANNELS if conditioned else 0)
        if attention is not None:
            state_channels += attention.heads * attention.out_channels
        self.encoder = (GRUCell if gru else nn.Linear)(state_channels, hidden_channels)
        self.lin_edge_type = nn.Linear(hidden_channels, self.num_edge_types)
        self.lin_hint = nn.Linear(hidden_channels, num_hints) if num_hints else None

    def embed(self, entity: Tensor) -> Tensor:
        """The embeddings of entities, as the network reads them."""
        return self.entity_emb.index_select(0, entity) * self.scale

    def state(
        self, entity: Tensor, target: Tensor, around: Tensor | None, query: Tensor, previous: Tensor
    ) -> Tensor:
        """Eq. 1. ``around`` is the attention's output; ``previous`` is -1 before the first step."""
        here = self.embed(entity)
        parts = [here, self.embed(target) - here]
        if around is not None:
            parts.append(around)
        if self.query_emb is not None and self.previous_emb is not None:
            parts += [self.query_emb(query), self.previous_emb(previous + 1)]
        return torch.cat(parts, dim=1)

    def forward(self, state: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The ``[walks, steps]`` logits of eq. 16, and the hidden state of eq. 12 for the next call."""
        if isinstance(self.encoder, GRUCell):
            hidden = self.encoder(state, memory)
        else:
            hidden = self.encoder(state).relu()
        logits = self.lin_edge_type(hidden)
        return logits.tanh() if self.tanh_logits else logits, hidden

    def hint_logits(self, hidden: Tensor, walk: Tensor, hints: Tensor) -> Tensor:
        """What ``[n, num_hints]`` features add to the logits of n steps, each open to one ``walk``."""
        if self.lin_hint is None:
            raise ValueError("This policy was built with num_hints=0.")
        return (self.lin_hint(hidden).index_select(0, walk) * hints).sum(dim=1)
