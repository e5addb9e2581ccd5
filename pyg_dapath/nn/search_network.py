"""M-Walk's network: one set of logits that is both the policy and Q."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag

# Most actions lead to no reward, so Q starts low.
FIRST_LOGIT = -3.0
# The more edges an edge type has, the less likely any one of them is to lead to the answer.
FAN_OUT_WEIGHT = -0.7


class SearchNetwork(nn.Module):
    """Scores STOP and each move of a walk that knows its query and its history, but not its target.

    An entity is read as its profile, the edge types that leave it, so the network serves any graph with the
    same relations.

    Args:
        num_edge_types: Twice the number of relations.
        channels: The width of an entity's, a move's and the history's vector.
        hidden_channels: The width of the GRU.
    """

    def __init__(self, num_edge_types: int, channels: int, hidden_channels: int) -> None:
        super().__init__()
        self.query_emb = nn.Embedding(num_edge_types, hidden_channels)
        # Each type has a vector for its presence and one for the log of its number of edges.
        self.profile_weight = nn.Parameter(0.2 * torch.randn(2 * num_edge_types, channels))
        self.move_weight = nn.Parameter(0.5 * torch.randn(2 * num_edge_types, channels))
        self.gru = nn.GRUCell(3 * channels, hidden_channels)
        self.lin_history = nn.Linear(hidden_channels, channels + 1)
        self.stop = nn.Sequential(nn.Linear(2 * channels, channels), nn.ReLU(), nn.Linear(channels, 1))

    def encode_entities(self, edge_type: Tensor, size: Tensor, count: Tensor) -> Tensor:
        """:math:`n` for entities that ``count`` edge types leave, each type with ``size`` edges."""
        total = _sum_edge_types(self.profile_weight, edge_type, size, count.cumsum(0) - count)
        return total * (1 + count).to(total.dtype).rsqrt().unsqueeze(1)

    def encode_moves(self, edge_type: Tensor, size: Tensor, neighbour: Tensor) -> Tensor:
        """:math:`h_{n'}` for moves by an ``edge_type`` with ``size`` edges, to an encoded ``neighbour``."""
        each = torch.arange(len(edge_type), device=edge_type.device)
        return (_sum_edge_types(self.move_weight, edge_type, size, each) + neighbour).tanh_()

    @staticmethod
    def summarise(moves: Tensor, count: Tensor) -> Tensor:
        """:math:`h_A`, the coordinate-wise maximum over each state's ``count`` moves, or 0 with none."""
        each = torch.arange(len(moves), device=moves.device)
        return embedding_bag(each, moves, count.cumsum(0) - count, mode="max")

    def start(self, query: Tensor, entity: Tensor) -> Tensor:
        """:math:`q_0 = f(q, 0, 0, n_0)`."""
        nothing = torch.zeros_like(entity)
        return self.advance(self.query_emb(query), nothing, nothing, entity)

    def advance(self, memory: Tensor, summary: Tensor, move: Tensor, entity: Tensor) -> Tensor:
        """:math:`q_{t+1} = f(q_t, h_{A,t}, h_{a_t,t}, n_{t+1})`."""
        return self.gru(torch.cat([summary, move, entity], dim=1), memory)

    def forward(
        self, memory: Tensor, summary: Tensor, moves: Tensor, size: Tensor, state: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The logits :math:`u` of each state's STOP, and of each move, which is open to one ``state``."""
        history, level = self.lin_history(memory).split(moves.size(1), dim=1)
        stop = self.stop(torch.cat([history, summary], dim=1)).squeeze(1)
        move = torch.linalg.vecdot(history.index_select(0, state), moves) / moves.size(1) ** 0.5
        return stop + FIRST_LOGIT, move + level[state, 0] + FAN_OUT_WEIGHT * size.to(
            move.dtype
        ).log() + FIRST_LOGIT


def action_value(logit: Tensor) -> Tensor:
    r""":math:`Q = \sigma(u)`."""
    return logit.sigmoid()


def log_policy(logit: Tensor, temperature: float) -> Tensor:
    r"""The log of :math:`\pi = \mathrm{softmax}(u / \tau)` over each row of actions."""
    return (logit / temperature).log_softmax(dim=1)


def _sum_edge_types(weight: Tensor, edge_type: Tensor, size: Tensor, offsets: Tensor) -> Tensor:
    rows = torch.stack([2 * edge_type, 2 * edge_type + 1], dim=1).flatten()
    scale = torch.stack([torch.ones_like(size), size.log() / 2], dim=1).flatten().to(weight.dtype)
    return embedding_bag(rows, weight, 2 * offsets, mode="sum", per_sample_weights=scale)
