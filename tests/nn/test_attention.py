import math

import pytest
import torch
from hypothesis import given
from strategies import graphs

from pyg_dapath.nn import GraphSelfAttention


def plain_attention(layer, x, edge_index, edge_type, relation_emb):
    """Eqs. 17-21, one centre and one head at a time."""
    rows = []
    for centre in range(len(x)):
        edges = [k for k in range(len(edge_type)) if edge_index[1, k] == centre]
        u = [torch.cat([x[edge_index[0, k]], relation_emb[edge_type[k]]]) for k in edges]
        heads = []
        weights = (lin.weight.chunk(layer.heads) for lin in (layer.lin_query, layer.lin_key, layer.lin_value))
        for w_q, w_k, w_v in zip(*weights, strict=True):
            if not u:
                heads.append(x.new_zeros(layer.out_channels))
                continue
            q = sum(w_q @ u_i for u_i in u)
            if layer.scaled:
                q = q / len(u) / math.sqrt(layer.out_channels)
            alpha = torch.stack([q @ w_k @ u_i for u_i in u]).softmax(dim=0)
            heads.append(sum(alpha_i * (w_v @ u_i) for alpha_i, u_i in zip(alpha, u, strict=True)))
        rows.append(torch.cat(heads))
    return torch.stack(rows)


@pytest.mark.parametrize("scaled", [False, True])
@given(graph=graphs())
def test_values_and_gradients_match_a_plain_loop(graph, scaled):
    torch.manual_seed(0)
    layer = GraphSelfAttention(3, 2, 4, heads=2, scaled=scaled).double()
    x = torch.randn(graph.num_entities, 3, dtype=torch.double, requires_grad=True)
    relation_emb = torch.randn(graph.num_relations, 2, dtype=torch.double, requires_grad=True)
    inputs = (x, graph.edge_index, graph.edge_type, relation_emb)
    actual, expected = layer(*inputs), plain_attention(layer, *inputs)
    torch.testing.assert_close(actual, expected)

    leaves, direction = [x, relation_emb, *layer.parameters()], torch.randn_like(expected)
    torch.testing.assert_close(*(torch.autograd.grad(out, leaves, direction) for out in (actual, expected)))


def test_worked_example():
    layer = GraphSelfAttention(1, 1, 1, scaled=False)
    layer.lin_query.weight.data = torch.tensor([[1.0, 0.0]])
    layer.lin_key.weight.data = torch.tensor([[0.0, 1.0]])
    layer.lin_value.weight.data = torch.tensor([[1.0, 1.0]])
    # u = [1, 0] and [2, 1], so q = 3, the logits are 0 and 3, and the values are 1 and 3.
    x, relation_emb = torch.tensor([[1.0], [2.0]]), torch.tensor([[0.0], [1.0]])
    out = layer(x, torch.tensor([[0, 1], [0, 0]]), torch.tensor([0, 1]), relation_emb, num_centres=1)
    torch.testing.assert_close(out, torch.tensor([[(1 + 3 * math.e**3) / (1 + math.e**3)]]))


def test_no_edges_give_zeros():
    none = torch.empty(2, 0, dtype=torch.long)
    out = GraphSelfAttention(3, 2, 4, heads=2)(torch.randn(5, 3), none, none[0], torch.randn(1, 2))
    assert torch.equal(out, torch.zeros(5, 8))


def test_reset_parameters_draws_every_weight_again():
    layer = GraphSelfAttention(3, 2, 4)
    before = [weight.clone() for weight in layer.parameters()]
    layer.reset_parameters()
    assert not any(map(torch.equal, before, layer.parameters()))
