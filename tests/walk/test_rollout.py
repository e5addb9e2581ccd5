from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import graphs

from pyg_dapath.training.embeddings import Embeddings
from pyg_dapath.training.explore import PAPER_WALKS, WalkSettings, build_policy
from pyg_dapath.training.reinforce import walk_batch
from pyg_dapath.walk import Walker

DEFAULT = WalkSettings(policy_width=8, depth=4, attention_neighbours=2)
PAPER = replace(WalkSettings(**PAPER_WALKS), policy_width=8, depth=4)
FORMS = pytest.mark.parametrize("settings", [DEFAULT, PAPER], ids=["default", "paper"])


def policy_for(graph, settings):
    entity = torch.randn(graph.num_entities, 4, generator=torch.Generator().manual_seed(0))
    return build_policy(Embeddings.from_entities(entity, graph), settings, seed=0)


def walk(policy, graph, facts, settings):
    pairs = torch.from_numpy(facts * [1, 2, 1])
    return walk_batch(policy, Walker(graph.index), pairs, settings, torch.Generator().manual_seed(0))


@given(graphs(), st.sampled_from([None, DEFAULT, PAPER]))
def test_walks_follow_visible_facts_until_the_target_or_the_depth(graph, settings):
    walks = walk(settings and policy_for(graph, settings), graph, graph.facts, settings or DEFAULT)
    columns = (graph.facts, walks.entities, walks.steps, walks.reached)
    for fact, entities, steps, reached in zip(*(column.tolist() for column in columns), strict=True):
        visible = [other for other in graph.facts.tolist() if other != fact]
        hops = sum(step >= 0 for step in steps)
        assert entities[0] == fact[0] and set(entities[hops + 1 :]) <= {-1}
        for source, step, target in zip(entities, steps[:hops], entities[1:], strict=False):
            assert ([target, step // 2, source] if step % 2 else [source, step // 2, target]) in visible
        assert fact[2] not in entities[1:hops]
        assert reached == (hops > 0 and entities[hops] == fact[2])
        if not reached:
            assert hops == (DEFAULT.depth if any(fact[0] in (h, t) for h, _, t in visible) else 0)
    assert not walks.log_prob[~walks.taken].any()


@FORMS
@given(graph=graphs())
def test_hiding_a_fact_is_the_same_as_removing_it(graph, settings):
    policy, facts = policy_for(graph, settings), graph.facts[[0] * 8]
    removed = graph.with_facts(graph.facts[1:])
    torch.testing.assert_close(walk(policy, graph, facts, settings), walk(policy, removed, facts, settings))


@given(graphs())
def test_each_walk_of_a_batch_has_its_own_memory_and_hidden_fact(graph):
    policy = policy_for(graph, PAPER)
    walks = walk(policy, graph, graph.facts, replace(PAPER, mask_invalid=True))
    for row, (_, _, tail) in enumerate(graph.facts.tolist()[:4]):
        others = [fact for k, fact in enumerate(graph.facts.tolist()) if k != row]
        edges = [edge for h, r, t in others for edge in [(t, h, 2 * r), (h, t, 2 * r + 1)]]
        edges = torch.tensor(edges, dtype=torch.long).view(-1, 3).T
        x = policy.embed(torch.arange(graph.num_entities))
        around, memory = policy.attention(x, edges[:2], edges[2], policy.edge_type_emb), None
        for hop in range(int(walks.taken[row].sum())):
            here = walks.entities[row, hop]
            logits, memory = policy(torch.cat([x[here], x[tail] - x[here], around[here]])[None], memory)
            valid = edges[2, edges[1] == here].unique()
            expected = logits[0, walks.steps[row, hop]] - logits[0, valid].logsumexp(dim=0)
            torch.testing.assert_close(walks.log_prob[row, hop], expected)
