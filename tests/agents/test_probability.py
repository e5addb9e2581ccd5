"""One probability for a fact, which follows the evidence and how much is missing."""

import random

import numpy as np
import pandas as pd
import pytest

from pyg_dapath import DAPathAgent, KnowledgeGraph, evaluate
from pyg_dapath.datasets import demo_graph


def fit(facts, relations=None, **settings):
    return DAPathAgent("fast", **settings).fit(KnowledgeGraph.from_triples(facts), relations)


def facts_of(table):
    return list(zip(table["head"], table["relation"], table["tail"], strict=True))


def test_every_call_and_both_ends_give_one_probability(agent, demo):
    facts = demo.hidden[::80] + demo.graph.triples()[::1000]
    table = agent.check(facts)
    assert facts_of(table) == facts
    assert table["known"].tolist() == [fact not in demo.hidden for fact in facts]
    for (head, relation, tail), row in zip(facts, table.itertuples(), strict=True):
        found = [
            agent.explain(head, relation, tail),
            agent.explain(head, relation, tail, side="head"),
            agent.predict(tail=tail, relation=relation, candidates=[head], include_known=True)[0],
            *(a for a in agent.predict(head, relation, k=3) if a.entity == tail),
        ]
        for answer in found:
            expected = pytest.approx((row.probability, row.low, row.high), abs=1e-4)
            assert (answer.probability, answer.low, answer.high) == expected
            assert answer.low <= answer.probability <= answer.high
    relation = agent.predict(head=facts[0][0], tail=facts[0][2], k=20)
    assert {a.relation: a.probability for a in relation}[facts[0][1]] == pytest.approx(
        table["probability"][0], abs=1e-4
    )
    assert [a.probability for a in relation] == sorted((a.probability for a in relation), reverse=True)


def test_half_a_graph_missing_is_learned():
    world = demo_graph(1000, 0.5, seed=2)
    agent = DAPathAgent("fast", max_hops=3).fit(world.graph)
    table = agent.suggest(k=100)
    hits = np.mean([fact in set(world.hidden) for fact in facts_of(table)])
    assert table["probability"].mean() == pytest.approx(hits, abs=0.2)
    assert agent.rates["missing"].median() == pytest.approx(0.5, abs=0.1)


def test_the_exceptions_to_a_good_rule_are_not_called_certain():
    facts = [(f"p{i}", "written_in", f"l{i % 5}") for i in range(1500)] + [
        (f"l{i}", "runs_on", f"r{i}") for i in range(5)
    ]
    agent = fit(facts + [(f"p{i}", "needs", f"r{i % 5}") for i in range(1500) if i % 51], max_hops=2)
    assert 0.2 < agent.suggest(k=10)["probability"].max() < 0.9


def test_the_missing_share_can_be_set_after_the_fit(dapath, demo):
    agent, chances = dapath.with_graph(dapath.graph), []
    for agent.missing_share in (0.001, 0.01, 0.5, None):
        chances.append(agent.check(demo.hidden[:50], reasons=False)["probability"].mean())
    assert 5 * chances[0] < chances[1] < chances[2]
    assert chances[3] == dapath.check(demo.hidden[:50], reasons=False)["probability"].mean()
    with pytest.raises(ValueError, match="missing_share"):
        agent.missing_share = 1


def test_probabilities_stay_sizeable_on_a_far_larger_graph():
    world = demo_graph(10_000, seed=1)
    agent = DAPathAgent("fast").fit(demo_graph(200).graph, ["works_for"]).with_graph(world.graph)
    jobs = [fact for fact in world.hidden if fact[1] == "works_for"][:100]
    table = agent.predict_many([fact[:2] for fact in jobs], k=1)
    assert table["probability"].mean() > np.mean([fact in jobs for fact in facts_of(table)]) / 3


def test_a_small_relation_is_cross_validated_and_learns_what_it_never_does():
    bosses = dict(zip("abcdefgh", ["top", "top", *"aabbcc"], strict=True))
    facts = [(person, "reports_to", boss) for person, boss in bosses.items()]
    agent = fit(facts + [(person, "in", person < "e") for person in [*bosses, "top"]])
    assert agent.quality.loc["reports_to", "held_out"] == 8
    never = [("top", "reports_to", "a"), ("top", "reports_to", "g"), ("g", "reports_to", "d")]
    assert agent.check(never)["probability"].max() < 0.05


def test_a_hub_costs_nobody_else_a_sure_rule():
    facts, hidden = [(f"big{j}", "in", "Big") for j in range(7)], []
    for country in range(20):
        facts.append((f"city{country}", "in", country))
        for i in range(20):
            facts.append((f"p{country}_{i}", "born_in", f"city{country}"))
            (hidden if i < 2 else facts).append((f"p{country}_{i}", "citizen_of", str(country)))
    facts += [(f"q{i}", "born_in", f"big{i % 7}") for i in range(6000)]
    agent = fit(facts + [(f"q{i}", "citizen_of", "Big") for i in range(6000) if i % 10], ["citizen_of"])
    assert set(facts_of(agent.predict_many([(None, "citizen_of", c) for c in range(20)], k=2))) == set(hidden)


def test_suggest_finds_every_sure_fact_of_a_large_head_beside_an_unpredictable_relation(monkeypatch):
    monkeypatch.setattr("pyg_dapath.inference.suggest._FIRST_QUESTIONS", 400)
    rng, facts, hidden = random.Random(0), [], []
    for company in range(61):
        facts.append((f"team{company}", "part_of", f"co{company}"))
        for i in range(300 if company == 60 else 5):
            facts.append((f"p{company}_{i}", "member_of", f"team{company}"))
            (hidden if rng.random() < 0.1 else facts).append((f"co{company}", "employs", f"p{company}_{i}"))
    facts += [(f"u{rng.randrange(1500)}", "placed", f"o{i}") for i in range(4000)]
    agent = fit(facts, ["employs", "placed"], missing_share=0.1)
    assert set(facts_of(agent.suggest(k=len(hidden)))) == set(hidden)
    assert set(facts_of(agent.suggest(k=1000, min_probability=0.3))) == set(hidden)
    assert facts_of(agent.suggest(tails=[hidden[0][2]], k=1)) == hidden[:1]


def test_a_symmetric_pair_is_one_suggestion(dapath):
    pairs = [frozenset(fact[::2]) for fact in facts_of(dapath.suggest("sibling_of", k=30))]
    assert len(set(pairs)) == 30


@pytest.mark.parametrize("overlap", [0.6, 0.7, 0.8])
def test_a_near_copy_does_not_flatter_quality(overlap):
    rng = random.Random(0)
    jobs = [(f"p{i}", f"c{rng.randrange(60)}") for i in range(600)]
    copies = [(p, "employed_by", c) for p, c in jobs if rng.random() < overlap]
    facts = [(p, "works_for", c) for p, c in jobs] + copies + [(p, "is", "person") for p, _ in jobs]
    assert fit(facts, ["works_for"]).quality["mrr"].iloc[0] < 0.15


def test_mirrored_facts_are_counted_and_set_apart():
    rng = random.Random(0)
    pairs = sorted({tuple(sorted(rng.sample(range(150), 2))) for _ in range(400)})
    facts = [(a, "meets", b) for a, b in pairs[20:]] + [(b, "meets", a) for a, b in pairs[80:]]
    easy, hard = [(b, "meets", a) for a, b in pairs[20:80]], [(a, "meets", b) for a, b in pairs[:20]]
    graph = KnowledgeGraph.from_triples(facts, range(150))
    agent = DAPathAgent("fast").fit(graph, valid=easy[:30] + hard[:10])
    result, quality = evaluate(agent, easy[30:] + hard[10:], easy), agent.quality.iloc[0]
    assert (result.mirrored, result.without_mirrored.count, quality["mirrored"]) == (30, 20, 30)
    assert (
        min(result.mrr, quality["mrr"])
        > 0.7
        > 0.2
        > max(result.without_mirrored.mrr, quality["unmirrored_mrr"])
    )


def test_quality_gives_the_best_single_rule(dapath):
    row = dapath.quality.loc["located_in"]
    assert row["rule_mrr"] > 0.9 > 0.2 > row["baseline_mrr"]


@pytest.mark.parametrize("asked_by", ["holdout_by", "valid"])
def test_entities_with_no_fact_of_a_relation_are_learned_for(asked_by):
    rng, facts = random.Random(0), []
    for disease in range(120):
        facts += [(f"d{disease}", "involves", f"g{disease % 30}")]
        facts += [
            (f"c{drug}", "treats", f"d{disease}")
            for drug in range(disease % 30, 240, 30)
            if rng.random() < 0.8
        ]
    facts += [(f"c{drug}", "binds", f"g{drug % 30}") for drug in range(240)]
    test, valid = (
        [f for f in facts if f[1] == "treats" and int(f[2][1:]) in part]
        for part in (range(10), range(10, 20))
    )
    graph = KnowledgeGraph.from_triples(facts).updated(remove=test + valid)
    agent = DAPathAgent("fast", holdout_by="tail" if asked_by == "holdout_by" else "fact")
    agent.fit(graph, ["treats"], valid if asked_by == "valid" else None)
    assert evaluate(agent, test, valid).tail.mrr > 0.9
    assert agent.quality["new_tail_mrr"].iloc[0] > 0.7


def typed(person="person", first=0):
    rows = [
        (f"p{i}", "likes", f"{kind[0]}{i % 10}", person, kind)
        for i in range(first, 100)
        for kind in ("book", "film")
    ]
    rows += [(f"p{i}", "knows", f"p{(i + 10) % 100}", person, person) for i in range(100)]
    return KnowledgeGraph.from_pandas(
        pd.DataFrame(rows, columns=["head", "relation", "tail", "head_type", "tail_type"])
    )


def test_types_narrow_answers_and_unknown_types_are_not_silent():
    agent = DAPathAgent("fast").fit(typed(first=1))
    assert [a.entity for a in agent.predict("p0", "likes", k=20, types=["film"])][:1] == ["f0"]
    assert {tail[0] for tail in agent.suggest("likes", types="book", k=20)["tail"]} == {"b"}
    result = evaluate(agent, [("p0", "likes", "f5"), ("p0", "likes", "b5")], types=["film"])
    assert (result.count, result.head) == (1, None)
    assert result.mrr >= 0.1
    with pytest.warns(UserWarning, match="Person"):
        other = agent.with_graph(typed("Person", first=1))
    assert set(facts_of(other.suggest(k=2))) == {("p0", "likes", "b0"), ("p0", "likes", "f0")}
