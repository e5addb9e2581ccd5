"""Graph self-attention over entity-relation neighbourhoods (DAPath, eqs. 17-21)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing
from torch_geometric.utils import scatter, softmax


class GraphSelfAttention(MessagePassing):
    r"""Summarises each centre's neighbours and the relations that join them to it.

    .. math::
        u_i = [e_i; r_{c,i}], \quad q = \sum_i W_Q u_i, \quad
        \alpha_i = \mathrm{softmax}_i(q^\top W_K u_i), \quad e_a = \sum_i \alpha_i W_V u_i

    These are eqs. 18, 20, 19 and 17; the heads are concatenated (eq. 21). The centre's own features play no
    part, and a centre with no neighbour gets zeros. No matrix is applied edge by edge: keys and values are
    projected once for each entity and each relation, and the query once for each centre.

    Args:
        in_channels: The width of an entity's features.
        relation_channels: The width of a relation's features.
        out_channels: The width of each head's output.
        heads: The number of heads.
        scaled: Average the query over the neighbours and divide the logits by the root of ``out_channels``.
            ``False`` is the paper's form, in which a hub saturates the softmax.
    """

    def __init__(
        self, in_channels: int, relation_channels: int, out_channels: int, heads: int = 1, scaled: bool = True
    ) -> None:
        super().__init__(aggr="add", node_dim=0)
        self.in_channels = in_channels
        self.relation_channels = relation_channels
        self.out_channels = out_channels
        self.heads = heads
        self.scaled = scaled
        self.lin_query = nn.Linear(in_channels + relation_channels, heads * out_channels, bias=False)
        self.lin_key = nn.Linear(in_channels + relation_channels, heads * out_channels, bias=False)
        self.lin_value = nn.Linear(in_channels + relation_channels, heads * out_channels, bias=False)

    def reset_parameters(self) -> None:
        super().reset_parameters()
        for linear in (self.lin_query, self.lin_key, self.lin_value):
            linear.reset_parameters()

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_type: Tensor,
        relation_emb: Tensor,
        num_centres: int | None = None,
    ) -> Tensor:
        """The ``[centres, heads * out_channels]`` neighbourhood representations.

        Args:
            x: ``[entities, in_channels]`` features.
            edge_index: ``[2, edges]`` ids: neighbours in the first row, centres in the second.
            edge_type: ``[edges]`` rows of ``relation_emb``.
            relation_emb: ``[relations, relation_channels]`` features.
            num_centres: The number of centres, where they are numbered apart from the rows of ``x``.
        """
        num_centres = len(x) if num_centres is None else num_centres
        neighbour, centre = edge_index
        reduce = "mean" if self.scaled else "sum"
        pooled = [
            scatter(features.index_select(0, ids), centre, dim_size=num_centres, reduce=reduce)
            for features, ids in ((x, neighbour), (relation_emb, edge_type))
        ]
        query = self._by_head(self.lin_query(torch.cat(pooled, dim=1)))  # eq. 20
        if self.scaled:
            query = query / math.sqrt(self.out_channels)
        key, relation_key = self._project(self.lin_key, x, relation_emb)
        value, relation_value = self._project(self.lin_value, x, relation_emb)
        out = self.propagate(
            edge_index,
            query=query,
            key=key,
            value=value,
            edge_key=relation_key.index_select(0, edge_type),
            edge_value=relation_value.index_select(0, edge_type),
            size=(len(x), num_centres),
        )
        return out.flatten(1)  # eq. 21

    def message(
        self,
        query_i: Tensor,
        key_j: Tensor,
        value_j: Tensor,
        edge_key: Tensor,
        edge_value: Tensor,
        index: Tensor,
        size_i: int,
    ) -> Tensor:
        alpha = softmax((query_i * (key_j + edge_key)).sum(dim=-1), index, num_nodes=size_i)  # eq. 19
        return alpha.unsqueeze(-1) * (value_j + edge_value)  # eq. 17

    def _project(self, linear: nn.Linear, x: Tensor, relation_emb: Tensor) -> tuple[Tensor, Tensor]:
        """The entity's and the relation's terms of ``W [e; r]`` (eq. 18)."""
        for_entity, for_relation = linear.weight.split([self.in_channels, self.relation_channels], dim=1)
        return self._by_head(F.linear(x, for_entity)), self._by_head(F.linear(relation_emb, for_relation))

    def _by_head(self, rows: Tensor) -> Tensor:
        return rows.view(len(rows), self.heads, self.out_channels)

    def __repr__(self) -> str:
        widths = f"{self.in_channels}, {self.relation_channels}, {self.out_channels}"
        return f"{type(self).__name__}({widths}, heads={self.heads})"
