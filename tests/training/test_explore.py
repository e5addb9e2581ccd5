import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch

from pyg_dapath import KnowledgeGraph
from pyg_dapath.training.embeddings import Embeddings, train_embeddings
from pyg_dapath.training.explore import PAPER_WALKS, WalkSettings, draw_fairly, explore, run_policy

CPU = torch.device("cpu")
DEFAULT = WalkSettings(walks=256, batch_walks=64, policy_width=16, depth=3, policy_learning_rate=0.02)
PAPER = replace(WalkSettings(**PAPER_WALKS), walks=256, batch_walks=64, policy_width=16, depth=3)
UNIFORM = replace(DEFAULT, learn_policy=False)
FORMS = pytest.mark.parametrize("settings", [DEFAULT, PAPER, UNIFORM], ids=["default", "paper", "uniform"])


def planted():
    """People live where their firm is based. Their other relations lead nowhere."""
    facts = [(f"firm{i}", "based_in", f"city{i}") for i in range(20)]
    for i in range(60):
        facts += [(f"p{i}", "lives_in", f"city{i % 20}"), (f"p{i}", "works_for", f"firm{i % 20}")]
        facts += [(f"p{i}", f"owns{k}", f"thing{i}.{k}") for k in range(4)]
    graph = KnowledgeGraph.from_triples(facts)
    is_query = graph.facts[:, 1] == graph.relations.id("lives_in")
    return graph.with_facts(graph.facts[~is_query]), graph.facts[is_query] * [1, 2, 1]


GRAPH, PAIRS = planted()
RULE = [2 * GRAPH.relations.id("works_for"), 2 * GRAPH.relations.id("based_in")]
EMBEDDINGS = train_embeddings(GRAPH, 8, 5)


def run(settings, pairs=PAIRS, seed=0, device=CPU, **keywords):
    return explore(GRAPH.index, pairs, EMBEDDINGS, settings, seed=seed, device=device, **keywords)


def reach(policy, settings, device=CPU):
    found = run_policy(policy, GRAPH.index, PAIRS[40:], settings, walks_per_pair=50, seed=0, device=device)
    return found.success_rate


@pytest.mark.parametrize("off", [None, "gru", "attention", "distance_reward", "step_hints"])
def test_the_policy_learns_a_planted_rule(off):
    settings = replace(DEFAULT, walks=1600, **({off: False} if off else {}))
    found = run(settings, PAIRS[:40])
    assert reach(found.policy, settings) > 0.8
    assert np.unique(found.steps, axis=0).tolist() == [RULE + [-1] * 8]


def test_uniform_choices_reach_the_target_by_chance():
    # One of a person's five steps leads to the firm, and one of the firm's two to the city.
    assert reach(None, UNIFORM) == pytest.approx(0.1, abs=0.03)


def test_the_papers_policy_learns_too():
    settings = replace(PAPER, walks=6400, policy_learning_rate=0.01)
    assert reach(run(settings, PAIRS[:40]).policy, settings) > 0.3


@FORMS
def test_the_seed_decides_everything_and_global_state_is_kept(settings):
    torch_state, numpy_state = torch.get_rng_state(), np.random.get_state()[1].copy()
    first, again, other = (run(settings, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.pair, again.pair) and np.array_equal(first.steps, again.steps)
    assert not np.array_equal(first.pair, other.pair)
    if settings.learn_policy:
        assert all(map(torch.equal, first.policy.parameters(), again.policy.parameters()))
    assert torch.equal(torch_state, torch.get_rng_state())
    assert np.array_equal(numpy_state, np.random.get_state()[1])


@FORMS
def test_paths_name_the_rows_that_they_join(settings):
    head, step, tail = PAIRS[0]
    elsewhere = PAIRS[1, 2]
    found = run(settings, np.array([[head, step, head], [head, step, elsewhere], [head, step, tail]]))
    assert set(found.pair) == {2}


@FORMS
@pytest.mark.parametrize("pairs", [PAIRS[:0], PAIRS[:1, [0, 1, 0]]], ids=["no pair", "self-loop"])
def test_nothing_to_learn(settings, pairs):
    found = run(settings, pairs)
    assert found.pair.shape == (0,) and found.steps.shape == (0, 10) and found.success_rate == 0


@pytest.mark.parametrize(("hops", "kept"), [(10, True), (11, False)])
def test_long_paths_are_dropped(hops, kept):
    chain = KnowledgeGraph.from_triples([(i, "next", i + 1) for i in range(hops)])
    settings = replace(UNIFORM, depth=60, walks=64)
    found = explore(chain.index, np.array([[0, 0, hops]]), None, settings, seed=0, device=CPU)
    assert found.success_rate > 0
    assert np.unique(found.steps, axis=0).tolist() == ([[0] * 10] if kept else [])


def test_each_batch_is_reported_even_where_the_caller_has_gradients_off():
    reports = []
    with torch.no_grad():
        found = run(replace(DEFAULT, walks=100, batch_walks=70), report=reports.append)
    assert [(report["done"], report["total"]) for report in reports] == [(64, 104), (104, 104)]
    assert all(report["entropy"] > 0 and report["loss"] != 0 for report in reports)
    assert 64 * reports[0]["success_rate"] + 40 * reports[1]["success_rate"] == pytest.approx(len(found.pair))
    assert all(weight.grad is not None for weight in found.policy.parameters())


def test_each_query_step_gets_an_equal_share_and_each_pair_a_turn():
    query = np.array([4] * 10 + [7] * 2 + [1])
    assert np.bincount(draw_fairly(query, 30, seed=0)).tolist() == [1] * 10 + [5, 5, 10]


def test_wrong_input_is_refused():
    with pytest.raises(ValueError, match="out of range"):
        run(DEFAULT, np.array([[0, 99, 1]]))
    with pytest.raises(ValueError, match=r"shape \[n, 3\]"):
        run(DEFAULT, PAIRS[:, :2])
    with pytest.raises(ValueError, match="needs embeddings"):
        explore(GRAPH.index, PAIRS, None, DEFAULT, seed=0, device=CPU)
    with pytest.raises(ValueError, match="are of 3 entities"):
        explore(GRAPH.index, PAIRS, Embeddings(*torch.ones(2, 3, 4)), DEFAULT, seed=0, device=CPU)
    with pytest.raises(ValueError, match="depth must be at least 1, not 0"):
        WalkSettings(depth=0)


def test_settings_pass_through_json():
    assert WalkSettings(**json.loads(json.dumps(asdict(PAPER)))) == PAPER


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("settings", [DEFAULT, PAPER], ids=["default", "paper"])
def test_a_policy_trained_on_cuda_walks_as_well_on_the_cpu(settings):
    cuda = torch.device("cuda")
    embeddings = train_embeddings(GRAPH, 8, 5, device=cuda)
    policy = explore(GRAPH.index, PAIRS, embeddings, settings, seed=0, device=cuda).policy
    on_cuda = reach(policy, settings, cuda)
    assert reach(policy.cpu(), settings) == pytest.approx(on_cuda, abs=0.08)
