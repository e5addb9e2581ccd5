import random
from itertools import combinations

import numpy as np
import pytest

from pyg_dapath import DAPathAgent, KnowledgeGraph
from pyg_dapath.datasets import demo_graph
from pyg_dapath.kernels.trie import build_trie, depths
from pyg_dapath.training.batches import _groups

SMALL_POLICY = {"walks": 64 * 60, "batch_walks": 64, "rollouts": 2, "policy_width": 16, "depth": 3}


@pytest.mark.parametrize(("max_hops", "batches"), [(3, 24), (1, 60), (0, 60)])
def test_the_policy_trains_on_only_while_it_finds_what_enumeration_misses(max_hops, batches):
    agent = DAPathAgent("fast", max_hops=max_hops, **SMALL_POLICY).fit(demo_graph(600).graph, ["lives_in"])
    events = [event for event in agent.history if event["stage"] == "policy"]
    assert (len(events), events[-1]["done"]) == (batches, events[-1]["total"])


def test_many_relations_share_the_effort():
    settings = DAPathAgent(full_effort_relations=10, work_budget=1000, max_paths=100).settings
    assert settings.shared_among(10) == settings
    assert (settings.shared_among(40).work_budget, settings.shared_among(40).max_paths) == (250, 50)


def test_only_a_head_with_many_facts_hides_several_at_once():
    heads = np.random.default_rng(0).permutation(np.r_[np.arange(1, 21).repeat(5), np.zeros(200, int)])
    order, group = _groups(heads, 10)
    assert sorted(order) == list(range(300)) and order[:10].tolist() == group[:10].tolist() == list(range(10))
    for number in range(group[-1] + 1):
        (head,) = set(heads[order[group == number]])
        assert (group == number).sum() <= (1 if head else 8)
    assert group[-1] < 140


def test_depths_count_the_hops():
    assert depths(build_trie([(), (1, 2, 3), (1, 4), (5,)], 0)).tolist() == [0, 1, 1, 2, 2, 3]


@pytest.mark.parametrize(("copies_stay", "low", "high"), [(True, 0.4, 1.0), (False, 0.0, 0.2)])
def test_validation_facts_decide_what_a_copy_that_is_left_behind_means(copies_stay, low, high):
    pairs = random.Random(0).sample(list(combinations(range(300), 2)), 2000)
    facts = [(a, "knows", b) for a, b in pairs[100:]]
    facts += [(b, "known_by", a) for a, b in pairs[0 if copies_stay else 100 :]]
    valid = [(a, "knows", b) for a, b in pairs[:100]]
    agent = DAPathAgent("fast", max_hops=1, missing_share=0.1).fit(
        KnowledgeGraph.from_triples(facts[200:]), valid=valid
    )
    assert low <= agent.check(facts[:200])["probability"].mean() <= high
