import pytest
import torch
import torch.nn.functional as F

from pyg_dapath.nn import GRUCell, Policy

ENTITY = torch.tensor([[1.0, 0.0], [0.0, 1.0], [0.6, 0.8]])
RELATION = torch.tensor([[0.5, -0.5]])


def ids(*values):
    return torch.tensor(values)


def test_gru_follows_equations_13_to_15():
    cell = GRUCell(3, 4)
    s, h = torch.randn(3), torch.randn(4)
    (w_z, w_r, w_h), (b_z, b_r, b_h) = cell.lin_state.weight.chunk(3), cell.lin_state.bias.chunk(3)
    (u_z, u_r), u_h = cell.lin_gates.weight.chunk(2), cell.lin_candidate.weight
    z = torch.sigmoid(w_z @ s + u_z @ h + b_z)
    r = torch.sigmoid(w_r @ s + u_r @ h + b_r)
    expected = z * h + (1 - z) * torch.tanh(w_h @ s + u_h @ (r * h) + b_h)
    torch.testing.assert_close(cell(s[None], h[None])[0], expected)


def test_gru_starts_from_zeros():
    cell, state = GRUCell(3, 4), torch.randn(5, 3)
    torch.testing.assert_close(cell(state), cell(state, torch.zeros(5, 4)))


@pytest.mark.parametrize("scale", [1, 1000])
def test_state_is_equation_1_at_any_scale_of_the_embeddings(scale):
    policy = Policy(ENTITY * scale, RELATION * scale, 4, conditioned=False)
    state = policy.state(ids(0), ids(2), torch.tensor([[7.0]]), ids(0), ids(-1))
    torch.testing.assert_close(state, torch.tensor([[1.0, 0.0, -0.4, 0.8, 7.0]]))
    torch.testing.assert_close(policy.edge_type_emb, torch.tensor([[0.5, -0.5], [-0.5, 0.5]]))


@pytest.mark.parametrize("conditioned", [False, True])
def test_only_a_conditioned_state_depends_on_the_query_and_the_last_step(conditioned):
    policy = Policy(ENTITY, RELATION, 4, conditioned=conditioned)
    states = policy.state(ids(0, 0, 0), ids(1, 1, 1), None, ids(0, 1, 0), ids(-1, -1, 1))
    assert len(states.detach().unique(dim=0)) == (3 if conditioned else 1)


@pytest.mark.parametrize("tanh_logits", [False, True])
def test_logits_follow_equation_16(tanh_logits):
    policy = Policy(ENTITY, RELATION, 5, tanh_logits=tanh_logits, conditioned=False)
    logits, hidden = policy(torch.randn(3, 4))
    linear = F.linear(hidden, policy.lin_edge_type.weight, policy.lin_edge_type.bias)
    torch.testing.assert_close(logits, linear.tanh() if tanh_logits else linear)


@pytest.mark.parametrize("gru", [False, True])
def test_only_the_gru_remembers(gru):
    policy, state = Policy(ENTITY, RELATION, 5, gru=gru, conditioned=False), torch.randn(3, 4)
    assert torch.equal(policy(state)[0], policy(state, torch.ones(3, 5))[0]) != gru


def test_embeddings_are_frozen_and_not_saved():
    policy = Policy(ENTITY.clone().requires_grad_(), RELATION.clone().requires_grad_(), 4)
    assert not policy.embed(ids(0)).requires_grad and not policy.edge_type_emb.requires_grad
    assert {"entity_emb", "edge_type_emb"}.isdisjoint(policy.state_dict())
