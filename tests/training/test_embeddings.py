import pytest
import torch
from torch_geometric.nn import ComplEx, DistMult, RotatE, TransE

from pyg_dapath import KnowledgeGraph
from pyg_dapath.training.embeddings import Embeddings, train_embeddings

SMALL = KnowledgeGraph(torch.tensor([[0, 1, 2], [1, 2, 0]]), torch.tensor([0, 0, 1]), "abc", "rst")
TEAMS = KnowledgeGraph.from_triples([(f"p{i}", "plays_for", f"t{i % 5}") for i in range(50)])


def test_training_puts_the_true_tail_nearest():
    entity, relation = train_embeddings(TEAMS, 16, 150)
    head, tail = TEAMS.edge_index
    teams = tail.unique()
    nearest = teams[torch.cdist(entity[head] + relation[0], entity[teams]).argmin(dim=1)]
    assert (nearest == tail).float().mean() > 0.9
    assert not entity.requires_grad and not relation.requires_grad


def test_the_seed_decides_everything_and_global_state_is_kept():
    state = torch.get_rng_state()
    first, again, other = (train_embeddings(TEAMS, 4, 2, seed=seed).entity for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(state, torch.get_rng_state())


def test_work_is_capped():
    reports = []
    train_embeddings(TEAMS, 4, 1000, max_facts=120, report=reports.append)
    assert [(report["done"], report["total"]) for report in reports] == [(50, 120), (100, 120), (120, 120)]


def test_a_relation_is_its_mean_tail_minus_head():
    embeddings = Embeddings.from_entities(torch.tensor([[0], [1], [5]]), SMALL)
    assert embeddings.relation.tolist() == [[2.5], [-5], [0]]


def test_transe_gives_the_vectors_that_it_scores_with():
    model = TransE(3, 3, 5)
    entity, relation = Embeddings.from_model(model, SMALL)
    (head, tail), kind = SMALL.edge_index, SMALL.edge_type
    distance = (entity[head] + relation[kind] - entity[tail]).norm(p=1, dim=1)
    torch.testing.assert_close(-distance, model(head, kind, tail))


@pytest.mark.parametrize(("kind", "width"), [(DistMult, 5), (ComplEx, 10), (RotatE, 10)])
def test_other_models_give_their_entities(kind, width):
    entity, relation = Embeddings.from_model(kind(3, 3, 5), SMALL)
    assert entity.shape == (3, width) and not entity.requires_grad
    torch.testing.assert_close(relation[1], entity[0] - entity[2])


def test_wrong_vectors_are_refused():
    with pytest.raises(ValueError, match=r"each entity.*\[3, width\], not \[4, 2\]"):
        Embeddings.from_entities(torch.zeros(4, 2), SMALL)
    with pytest.raises(ValueError, match="entity 1 holds NaN"):
        Embeddings.from_entities(torch.tensor([[0.0], [torch.nan], [0.0]]), SMALL)
    with pytest.raises(ValueError, match="each relation"):
        Embeddings.from_model(TransE(3, 6, 2), SMALL)
