from statistics import mean

import pytest
import torch
from awkward_world import AWKWARD_GRAPHS

from pyg_dapath import KnowledgeGraph, MWalkAgent, evaluate

QUICK = {
    "episodes": 1024,
    "batch_episodes": 128,
    "horizon": 3,
    "training_simulations": 12,
    "simulations": 12,
    "policy_learning_rate": 0.01,
}


def spoken(demo):
    return [fact for fact in demo.hidden if fact[1] == "speaks"]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"decoding": "beam"},
        {"method": "q-walk"},
        {"method": "pg-walk"},
        {"method": "pg-walk", "distance_reward": True},
    ],
    ids=str,
)
def test_every_method_learns_to_reach_its_answers(demo, settings):
    agent = MWalkAgent("paper", **QUICK | settings).fit(demo.graph, ["speaks"])
    rates = [event["success_rate"] for event in agent.history if event["stage"] == "search"]
    assert rates[-1] > 3 * rates[0]
    assert evaluate(agent, spoken(demo), side="tail").mrr > 0.7


def test_the_scorer_can_answer_from_the_searchs_paths_alone(demo):
    agent = MWalkAgent("fast", max_hops=0, **QUICK).fit(demo.graph, ["speaks"])
    assert "-nationality-> -official_language->" in agent.rules("speaks")["path"].tolist()
    assert evaluate(agent, spoken(demo), side="tail").mrr > 0.7


def test_examples_outside_the_graph_are_learned(demo):
    true = [fact for fact in demo.graph.triples() if fact[1] == "speaks"]
    graph = KnowledgeGraph.from_triples(sorted(set(demo.graph.triples()) - set(true)), demo.graph.entities)
    examples = [(*fact, True) for fact in true]
    # So short a training varies by .2 from seed to seed.
    agents = [MWalkAgent("paper", seed, **QUICK).fit(graph, examples=examples) for seed in range(3)]
    assert mean(evaluate(agent, spoken(demo), known=true, side="tail").mrr for agent in agents) > 0.7


def test_the_seed_decides_the_model_even_across_a_resumed_fit(demo, tmp_path):
    def fit(seed=0, **options):
        agent = MWalkAgent("paper", seed, **QUICK | {"episodes": 128})
        return agent.fit(demo.graph, ["speaks"], **options).score(spoken(demo))

    def interrupt(event):
        if event["stage"] == "scorers":
            raise KeyboardInterrupt

    state = torch.get_rng_state()
    with pytest.raises(KeyboardInterrupt):
        fit(callback=interrupt, checkpoint=tmp_path)
    assert torch.equal(fit(checkpoint=tmp_path), fit())
    assert not torch.equal(fit(1), fit())
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("name", AWKWARD_GRAPHS)
@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_awkward_graphs_work(name, preset):
    graph = KnowledgeGraph.from_triples(AWKWARD_GRAPHS[name], entities=["isolated"])
    agent = MWalkAgent(preset, episodes=32, horizon=2, training_simulations=4, simulations=4).fit(graph)
    head, relation, tail = graph.triples()[0]
    answers = [agent.explain(head, relation, tail), *agent.predict(head, relation)]
    answers += agent.predict(None, relation, tail)
    assert all(0 <= answer.probability <= 1 and 0 <= answer.share <= 1 for answer in answers)
    assert agent.score_all(relation, heads=["isolated", head]).isfinite().all()


def test_bad_input_is_refused(demo):
    with pytest.raises(ValueError, match="method must be 'm-walk' or 'q-walk' or 'pg-walk'"):
        MWalkAgent(method="minerva")
    with pytest.raises(ValueError, match="horizon must be at most 32"):
        MWalkAgent(horizon=33)
    with pytest.raises(ValueError, match="simulations must be at least 1"):
        MWalkAgent(simulations=0)
    with pytest.raises(ValueError, match="Unknown setting 'walks'"):
        MWalkAgent(walks=5)
    with pytest.raises(ValueError, match="takes no embeddings"):
        MWalkAgent().fit(demo.graph, embeddings=torch.ones(demo.graph.num_entities, 4))


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("method", ["m-walk", "pg-walk"])
def test_a_fit_on_cuda_is_as_good(demo, method):
    agent = MWalkAgent("paper", device="cuda", method=method, decoding="beam", **QUICK).fit(
        demo.graph, ["speaks"]
    )
    assert evaluate(agent, spoken(demo), side="tail").mrr > 0.7
