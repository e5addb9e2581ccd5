import numpy as np
import pytest
import torch
from torch_geometric.nn import TransE

from pyg_dapath import evaluate


def plain_tail_mrr(score_tails, test, true, size):
    ranks = []
    for h, r, t in test.tolist():
        scores = score_tails(h, r)
        wrong = scores[[(h, r, e) not in true for e in range(size)]]
        ranks.append(1 + (wrong > scores[t]).sum().item() + (wrong == scores[t]).sum().item() / 2)
    return np.mean(1 / np.array(ranks))


def test_an_agent_and_an_embedding_model_are_ranked_alike(agent, demo):
    graph, size = demo.graph, demo.graph.num_entities
    test, valid = graph.ids(demo.hidden[::10]), graph.ids(demo.hidden[1::10])
    true = set(map(tuple, np.concatenate([graph.facts, test, valid]).tolist()))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model = TransE(size, graph.num_relations, 8)

    by_agent = plain_tail_mrr(
        lambda h, r: agent.score_all(torch.tensor(r), torch.tensor([h]))[0], test, true, size
    )
    # Rounding the scores to log-odds can tie two entities far down the list.
    assert evaluate(agent, graph.names(test), graph.names(valid)).tail.mrr == pytest.approx(
        by_agent, abs=1e-5
    )

    by_model = plain_tail_mrr(
        lambda h, r: model(torch.full((size,), h), torch.full((size,), r), torch.arange(size)),
        test,
        true,
        size,
    )
    by_name = evaluate(model, graph.names(test), [graph, graph.names(valid)], side="tail")
    by_id = evaluate(model, torch.from_numpy(test), torch.from_numpy(np.r_[graph.facts, valid]), side="tail")
    assert by_name.mrr == by_id.mrr == pytest.approx(by_model)
    assert by_name.head is None


def test_test_facts_in_the_graph_are_refused(agent, demo):
    leaked = demo.graph.triples()[0]
    with pytest.raises(ValueError, match="1 test facts are in the graph"):
        evaluate(agent, [*demo.hidden, leaked])
    with pytest.raises(ValueError, match="1 test facts are in the graph"):
        evaluate(agent, [(*leaked, True)])
    assert evaluate(agent, [(*demo.hidden[0], True), (*leaked, False)]).count == 1


def test_a_fact_with_an_unseen_entity_is_kept(agent, demo):
    assert evaluate(agent, [demo.hidden[0], ("Nobody", *demo.hidden[0][1:])]).count == 4
