"""The batched search against a plain recursive one, which shares nothing with it but the network."""

import math
from dataclasses import dataclass, field

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from reference import edges_of
from strategies import graphs

from pyg_dapath import KnowledgeGraph
from pyg_dapath.kernels.queries import hiding_queries
from pyg_dapath.nn.search_network import FAN_OUT_WEIGHT, FIRST_LOGIT
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.mwalk import SearchTrainingSettings, policy_gradient_loss, q_loss
from pyg_dapath.walk import DistanceAwareReward, Walker, global_reward
from pyg_dapath.walk.node_evaluator import KNOWN_LOGIT
from pyg_dapath.walk.search import Sampler, beam_search, search_leaves, simulate
from pyg_dapath.walk.tree import STOP
from pyg_dapath.walk.tree_search import TreeSearch

SMALL = {"horizon": 3, "node_width": 8, "gru_width": 8, "branching": 60}


def prepared(graph, facts, seed=0, device="cpu", **settings):
    """A search and a evaluator, for questions that each hide one of the facts."""
    search = TreeSearch.untrained(
        graph.index.num_edge_types, SearchTrainingSettings(**SMALL | settings), seed
    )
    search.network.to(device)
    walker, (head, relation, tail) = Walker(graph.index, device), np.array(facts).T
    return search, search.evaluator(
        walker, walker, hiding_queries(PathGraph.of(graph), 2 * relation, head, tail)
    )


@dataclass
class Node:
    """One walk, as a tuple of (step, entity) hops. An action is the next hop, or None for STOP."""

    logit: dict
    moves: dict
    memory: torch.Tensor
    summary: torch.Tensor
    visits: dict = field(default_factory=dict)
    total: dict = field(default_factory=dict)


class PlainSearch:
    def __init__(self, search, graph, fact):
        self.network, self.settings, self.fact = search.network, search.settings, fact
        self.edges, self.nodes = edges_of(set(map(tuple, graph.facts.tolist())) - {fact}), {}
        self.num_steps = graph.index.num_edge_types

    def vector(self, weight, entity, step):
        return weight[2 * step] + weight[2 * step + 1] * math.log(len(self.edges[entity, step])) / 2

    def encode(self, entity):
        steps = [step for step in range(self.num_steps) if self.edges[entity, step]]
        vectors = [self.vector(self.network.profile_weight, entity, step) for step in steps]
        return sum(vectors, torch.zeros(self.settings.node_width)) / math.sqrt(1 + len(steps))

    @torch.no_grad()
    def node(self, walk):
        if walk in self.nodes:
            return self.nodes[walk]
        network, (head, relation, _) = self.network, self.fact
        seen = [head, *(entity for _, entity in walk)]
        here, nothing = seen[-1], torch.zeros(self.settings.node_width)
        moves = {
            (step, there): (self.vector(network.move_weight, here, step) + self.encode(there)).tanh()
            for step in range(self.num_steps)
            for there in self.edges[here, step] - set(seen)
        }
        summary = torch.stack([*moves.values()] or [nothing]).amax(dim=0)
        if walk:
            parent = self.node(walk[:-1])
            memory = network.gru(
                torch.cat([parent.summary, parent.moves[walk[-1]], self.encode(here)]), parent.memory
            )
        else:
            memory = network.gru(
                torch.cat([nothing, nothing, self.encode(here)]), network.query_emb.weight[2 * relation]
            )
        history, level = network.lin_history(memory).split(len(nothing))
        stop = network.stop(torch.cat([history, summary])).item() + FIRST_LOGIT
        logit = {None: KNOWN_LOGIT if here in self.edges[head, 2 * relation] else stop}
        for hop, move in moves.items() if len(walk) < self.settings.horizon else ():
            offset = level.item() + FAN_OUT_WEIGHT * math.log(len(self.edges[here, hop[0]])) + FIRST_LOGIT
            logit[hop] = (history @ move).item() / math.sqrt(len(move)) + offset
        self.nodes[walk] = Node(logit, moves, memory, summary)
        return self.nodes[walk]

    def policy(self, walk):
        odds = {
            action: math.exp(u / self.settings.temperature) for action, u in self.node(walk).logit.items()
        }
        return {action: x / sum(odds.values()) for action, x in odds.items()}

    def simulate(self, walk, order):
        """Returns the leaf's value and its discount. ``order`` only breaks ties."""
        node, policy, settings = self.node(walk), self.policy(walk), self.settings

        def puct(action):
            visits, everyone = node.visits.get(action, 0), sum(node.visits.values())
            urge = (
                settings.puct_c
                * policy[action] ** settings.puct_beta
                * math.sqrt(everyone or 1)
                / (1 + visits)
            )
            return urge + (node.total[action] / visits if visits else 0)

        best = max(map(puct, node.logit))
        action = next(action for action in order[walk] if puct(action) >= best * (1 - 1e-6))
        if action is None:
            value, credit = 1 / (1 + math.exp(-node.logit[None])), 1.0
        else:
            value, credit = self.simulate((*walk, action), order)
            credit *= settings.discount
        node.visits[action] = node.visits.get(action, 0) + credit
        node.total[action] = node.total.get(action, 0) + credit * value
        return value, credit


def walks_of(tree, evaluator):
    """Each node's question and walk, and its actions in the order of its row."""
    nodes = torch.arange(tree.size)
    steps, found = tree.edge_types_to(nodes, evaluator.walker.group_type).tolist(), []
    for node in nodes.tolist():
        walk = tuple(zip(steps[node], tree.entities[node, 1 : 1 + tree.depth[node]].tolist(), strict=False))
        moves = tree.logit[node].isfinite().nonzero()[1:, 0]
        hops = (
            evaluator.walker.group_type[tree.group[node, moves]].tolist(),
            tree.target[node, moves].tolist(),
        )
        found.append((tree.question[node].item(), walk, [None, *zip(*hops, strict=True)]))
    return found


def some_facts(graph):
    return list(map(tuple, graph.facts[:4].tolist()))


@given(graphs(), st.integers(0, 100), st.sampled_from([0.5, 1.0]), st.sampled_from([0.3, 2.0]))
def test_the_batched_search_equals_the_recursive_one(graph, seed, temperature, puct_c):
    facts, simulations = some_facts(graph), 20
    search, evaluator = prepared(graph, facts, seed, temperature=temperature, puct_c=puct_c)
    tree, _ = search.search(evaluator, simulations)
    found, leaves = (
        walks_of(tree, evaluator),
        dict(zip(*(x.tolist() for x in search_leaves(tree, simulations)), strict=True)),
    )
    for question, fact in enumerate(facts):
        plain = PlainSearch(search, graph, fact)
        order = {walk: actions for owner, walk, actions in found if owner == question}
        for _ in range(simulations):
            plain.simulate((), order)
        assert set(plain.nodes) == set(order)
        for row, (owner, walk, actions) in enumerate(found):
            if owner == question:
                node = plain.nodes[walk]
                assert set(actions) == set(node.logit)
                for batched, expected in (
                    (tree.logit, node.logit),
                    (tree.visits, node.visits),
                    (tree.total, node.total),
                ):
                    wanted = [expected.get(action, 0) for action in actions]
                    assert batched[row, : len(actions)].tolist() == pytest.approx(wanted, abs=1e-4)
                worth = node.visits.get(None, 0) / simulations / (1 + math.exp(-node.logit[None]))
                assert leaves.get(row, 0) == pytest.approx(worth, abs=1e-5)


@given(graphs())
def test_each_node_is_evaluated_once_and_a_round_makes_one_call(graph):
    search, evaluator = prepared(graph, some_facts(graph))
    tree, calls, rounds = search.roots(evaluator, 10), [], []
    tree.evaluate = lambda states: calls.append((len(rounds), len(states.depth))) or evaluator(states)
    with torch.no_grad():
        simulate(
            tree,
            lambda *at: rounds.append(0) or Sampler(torch.Generator().manual_seed(len(rounds)))(*at),
            10,
            0.9,
        )
    assert sum(size for _, size in calls) == tree.size - tree.questions
    assert len({when for when, _ in calls}) == len(calls)
    assert len({found[:2] for found in walks_of(tree, evaluator)}) == tree.size


@given(graphs(), st.sampled_from([2, 5]))
def test_beam_search_keeps_the_likeliest_walks(graph, width):
    facts = some_facts(graph)
    search, evaluator = prepared(graph, facts)
    with torch.no_grad():
        tree = search.roots(evaluator, width)
        worth = beam_search(tree, width).worth.tolist()
    found = {
        (question, walk): x for (question, walk, _), x in zip(walks_of(tree, evaluator), worth, strict=True)
    }
    for question, fact in enumerate(facts):
        plain, beam = PlainSearch(search, graph, fact), {(): 1.0}
        while beam:
            for walk, chance in beam.items():
                assert found[question, walk] == pytest.approx(chance * plain.policy(walk)[None], abs=1e-5)
            onward = {(*w, hop): p * q for w, p in beam.items() for hop, q in plain.policy(w).items() if hop}
            beam = {walk: chance for walk, chance in onward.items() if (question, walk) in found}
            assert sorted(beam.values()) == pytest.approx(sorted(onward.values())[-width:], abs=1e-6)


@given(graphs(), st.sampled_from([0.0, 0.8]))
def test_the_q_loss_pulls_each_tried_action_by_its_temporal_difference(graph, trace_decay):
    facts = some_facts(graph)
    search, evaluator = prepared(graph, facts)
    tree, _ = search.search(evaluator, 12)
    node = tree.depth[: tree.size].argsort(stable=True)
    logit = evaluator.replay(tree, node)
    torch.testing.assert_close(logit, tree.logit[node], atol=1e-5, rtol=0)
    (pull,) = torch.autograd.grad(
        q_loss(tree, node, logit, evaluator.queries.answer, 0.9, trace_decay), logit
    )
    found, plain = walks_of(tree, evaluator), [PlainSearch(search, graph, fact) for fact in facts]
    actions_of = {(question, walk): actions for question, walk, actions in found}

    def q(question, walk, action):
        return 1 / (1 + math.exp(-plain[question].node(walk).logit[action]))

    def target(question, walk, action):
        head, _, tail = facts[question]
        if action is None:
            return float((walk[-1][1] if walk else head) == tail)
        after = (*walk, action)
        if (question, after) not in actions_of:
            return q(question, walk, action)
        greedy = max(actions_of[question, after], key=lambda onward: q(question, after, onward))
        return 0.9 * (
            (1 - trace_decay) * q(question, after, greedy) + trace_decay * target(question, after, greedy)
        )

    for row, (question, walk, actions) in zip(pull, (found[i] for i in node), strict=True):
        expected = [q(question, walk, action) - target(question, walk, action) for action in actions]
        assert row[: len(actions)].tolist() == pytest.approx(expected, abs=1e-5)


@given(graphs(), st.booleans())
def test_the_policy_gradient_loss_equals_a_plain_sum(graph, distance):
    fact, walks = some_facts(graph)[0], 6
    search, evaluator = prepared(graph, [fact], distance_reward=distance, entropy_bonus=0.0)
    with torch.no_grad():
        tree = search.roots(evaluator, walks)
        last = simulate(tree, Sampler(torch.Generator().manual_seed(0)), walks, 0.9)
    node, rewarded = tree.depth[: tree.size].argsort(stable=True), tree.entity(last) == fact[2]
    loss = policy_gradient_loss(tree, node, evaluator.replay(tree, node), last, rewarded, search.settings)

    plain, found, by_hop = PlainSearch(search, graph, fact), walks_of(tree, evaluator), {}
    for leaf, won in zip(last[0], rewarded[0], strict=True):
        walk, rule = found[leaf][1], DistanceAwareReward() if distance and won else global_reward
        rewards = rule(won[None], torch.ones(1, len(walk) + 1, dtype=torch.bool))[0].tolist()
        for hop, (action, reward) in enumerate(zip([*walk, None], rewards, strict=True)):
            by_hop.setdefault(hop, []).append((reward, math.log(plain.policy(walk[:hop])[action])))
    expected = sum(-(x[:, 0] - x[:, 0].mean()) @ x[:, 1] for x in map(np.array, by_hop.values()))
    assert loss.item() == pytest.approx(expected / walks, abs=1e-3)


def test_another_known_answer_is_not_punished():
    graph = KnowledgeGraph.from_triples([("h", "r", "hidden"), ("h", "r", "known")])
    search, evaluator = prepared(graph, [(0, 0, 1)])
    tree, _ = search.search(evaluator, 8)
    assert tree.entity(torch.arange(tree.size)).tolist() == [0, 2]
    logit = evaluator.replay(tree, torch.arange(2))
    gradients = torch.autograd.grad(logit[1, STOP], list(search.network.parameters()), allow_unused=True)
    assert not any(gradient is not None and gradient.any() for gradient in gradients)


def test_a_hubs_neighbours_are_sampled_evenly_and_a_rare_step_is_kept():
    heads, size = range(300), 500
    facts = [(f"h{i}", "in", "hub") for i in heads] + [(f"h{i}", "r", "t") for i in heads]
    graph = KnowledgeGraph.from_triples(
        facts + [("hub", "has", i) for i in range(size)] + [("hub", "rare", "x")]
    )
    search, evaluator = prepared(graph, graph.facts[graph.facts[:, 1] == 1].tolist(), branching=16)
    with torch.no_grad():
        search.network.move_weight.zero_()
        search.network.profile_weight.zero_()
        tree = search.roots(evaluator, 1)
        hub = tree.expand(torch.arange(len(heads)) * tree.actions + 1)
    seen = np.bincount(tree.target[hub, 1:].flatten(), minlength=graph.num_entities)
    by_fifth = seen[graph.entities.ids(range(size))].reshape(5, -1).sum(axis=1)
    assert by_fifth.min() > 0.8 * by_fifth.mean()
    assert seen[graph.entities.id("x")] == len(heads)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@given(graphs())
def test_the_search_is_the_same_on_cuda(graph):
    totals = []
    for device in ("cpu", "cuda"):
        search, evaluator = prepared(graph, some_facts(graph), device=device)
        tree, _ = search.search(evaluator, 20)
        totals.append(tree.total[: tree.questions].sum(dim=1).cpu())
    torch.testing.assert_close(*totals, atol=1e-3, rtol=0)
