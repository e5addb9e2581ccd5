"""The attention's output for the entities that a batch of walks visits."""

from collections.abc import Callable

import torch
from torch import Tensor

from pyg_dapath.nn import GraphSelfAttention
from pyg_dapath.walk.walker import Walker


class Neighbourhoods:
    """Runs the attention once for each distinct neighbourhood, and keeps the result for later hops.

    Args:
        walker: The graph.
        attention: The layer. Make a new ``Neighbourhoods`` once its weights change.
        embed: Gives the features of entities.
        edge_type_emb: ``[edge types, d]`` the features of edge types.
        limit: The most neighbours read of one entity, or ``None`` for all.
    """

    def __init__(
        self,
        walker: Walker,
        attention: GraphSelfAttention,
        embed: Callable[[Tensor], Tensor],
        edge_type_emb: Tensor,
        limit: int | None = None,
    ) -> None:
        self.walker = walker
        self.attention = attention
        self.embed = embed
        self.edge_type_emb = edge_type_emb
        self.limit = limit
        self.keys = torch.empty(0, dtype=torch.long, device=walker.device)
        self.rows = edge_type_emb.new_empty(0, attention.heads * attention.out_channels)

    def __call__(self, entity: Tensor, hidden: Tensor) -> Tensor:
        """Eq. 21's ``e_a`` for each entity, without the hidden edges of its walk."""
        known = len(self.keys)
        keys = torch.cat([self.keys, self._keys(entity, hidden)])
        _, distinct = keys.unique(return_inverse=True)
        order = torch.arange(len(keys), device=keys.device)
        first = order.scatter_reduce(0, distinct, order, "amin", include_self=False)[distinct]
        is_first = first == order
        fresh = is_first[known:].nonzero().squeeze(1)
        if len(fresh):
            self.keys = keys[is_first]
            self.rows = torch.cat([self.rows, self._attend(entity[fresh], hidden[fresh])])
        return self.rows.index_select(0, (is_first.cumsum(0) - 1)[first[known:]])

    def _keys(self, entity: Tensor, hidden: Tensor) -> Tensor:
        """An entity that has lost an edge has another neighbourhood, so it goes by that edge's id."""
        start, stop = self.walker.edge_range(entity)
        keys = entity
        for edge in hidden.unbind(1):
            keys = torch.where((start <= edge) & (edge < stop), self.walker.num_entities + edge, keys)
        return keys

    def _attend(self, entity: Tensor, hidden: Tensor) -> Tensor:
        centre, edge_type, neighbour = self.walker.neighbours(entity, hidden, self.limit)
        distinct, neighbour = neighbour.unique(return_inverse=True)
        edge_index = torch.stack([neighbour, centre])
        return self.attention(self.embed(distinct), edge_index, edge_type, self.edge_type_emb, len(entity))
