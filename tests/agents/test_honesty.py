"""What is said against what is true, on small graphs whose truth is known."""

import random
from functools import cache

import numpy as np
import pandas as pd
import pytest
from honesty import fitted, measure
from known_graphs import GRAPHS, offices

from pyg_dapath import DAPathAgent, KnowledgeGraph, evaluate, load
from pyg_dapath.datasets import demo_graph

SMALL = [
    "demo, complete",
    "demo, a tenth missing",
    "offices, complete, with exceptions",
    "offices, a tenth of a relation missing",
    "offices, 1 in 20 of a relation recorded",
    "demo, clean",
    "demo, 10% wrong",
    "offices, 5% of a relation wrong",
    "offices, 5% wrong, stored both ways",
]


@cache
def known_and_agent(name):
    known = GRAPHS[name](0, 900 if name.startswith("offices") else 500)
    return known, fitted(known, "fast")


def fit(facts, relations=None, seed=0, **settings):
    return DAPathAgent("fast", seed, **settings).fit(KnowledgeGraph.from_triples(facts), relations)


def facts_of(table):
    return list(zip(table["head"], table["relation"], table["tail"], strict=True))


@pytest.mark.parametrize("name", SMALL)
def test_the_range_holds_the_truth_and_verdicts_narrow_it(name):
    known, agent = known_and_agent(name)
    before, after = measure(agent, known)
    assert before.outside <= 0.1
    assert before.said <= 0.65 or before.true >= 0.1
    assert after.gap <= 0.25
    assert after.high - after.low <= 0.5


def test_an_exact_rule_is_not_called_improbable_while_it_is_unsettled():
    known, agent = known_and_agent("offices, a tenth of a relation missing")
    assert agent.suggest(k=len(known.truth))["probability"].mean() > 0.35


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
def test_facts_that_break_an_exact_rule_are_doubted_however_many_there_are(share):
    rng, facts = random.Random(0), offices(0, 600)
    homes = [fact for fact in facts if fact[1] == "works_in"]
    swapped = {
        fact: (*fact[:2], rng.choice([city for *_, city in homes if city != fact[2]]))
        for fact in rng.sample(homes, int(share * len(homes)))
    }
    agent = fit([swapped.get(fact, fact) for fact in facts])
    table = agent.audit("works_in", k=len(swapped))
    assert set(facts_of(table)) == set(swapped.values())
    assert table["doubt"].mean() > 0.3
    agent.error_share = {"works_in": share}
    told = agent.audit("works_in", k=len(swapped))
    assert told["low"].mean() > 0.4


def test_a_fact_that_is_stored_twice_is_judged_without_its_mirror_and_listed_once():
    known, agent = known_and_agent("offices, 5% wrong, stored both ways")
    listed = facts_of(agent.audit(k=200))
    assert not any(relation.endswith("_of") for _, relation, _ in listed)
    assert agent.check(sorted(known.truth))["high"].mean() < 0.1


def test_rates_say_what_they_rest_on_and_verdicts_outlast_the_file(tmp_path):
    known, agent = known_and_agent("offices, a tenth of a relation missing")
    row = agent.rates.loc["works_in"]
    assert row["missing_low"] < 0.01 < 0.1 < row["missing_high"] < 0.25
    assert row["missing_rests_on"] == row["wrong_rests_on"] == "the graph"
    graph = agent.graph.updated(
        accept=facts_of(agent.suggest(k=30)), reject=facts_of(agent.audit("works_in", k=1))
    )
    agent.with_graph(graph).save(tmp_path / "model")
    reviewed = load(tmp_path / "model")
    row = reviewed.rates.loc["works_in"]
    assert 0.06 < row["missing_low"] < row["missing"] < row["missing_high"] < 0.25
    assert (row["missing_rests_on"], row["wrong_rests_on"]) == (
        "the graph, 30 verdicts",
        "the graph, 1 verdict",
    )

    reviewed.missing_share = {"works_for": 0.5}
    assert reviewed.rates.loc["works_for", "missing"] == pytest.approx(0.5, abs=0.03)
    assert reviewed.rates.loc["works_for", "missing_rests_on"] == "your figure"
    assert reviewed.rates.loc["works_in"].equals(row)
    with pytest.raises(ValueError, match="Nearest names: 'works_in'"):
        reviewed.error_share = {"work_in": 0.1}
    assert reviewed.error_share is None

    valid = sorted(known.truth)[:60]
    row = DAPathAgent("fast").fit(agent.graph, ["works_in"], valid).rates.iloc[0]
    assert row["missing_low"] > 0.06
    assert row["missing_rests_on"] == "the graph, validation facts"


def test_only_verdicts_on_suggestions_move_the_missing_rate():
    _, agent = known_and_agent("offices, complete, with exceptions")
    offered, held = facts_of(agent.suggest(k=30)), agent.graph.triples()[-60:]
    for graph in (agent.graph.updated(add=offered), agent.graph.updated(accept=held)):
        assert agent.with_graph(graph).rates["missing"].equals(agent.rates["missing"])


def test_an_added_fact_can_be_doubted():
    _, agent = known_and_agent("offices, complete, with exceptions")
    head, relation, tail = next(fact for fact in agent.graph.triples() if fact[1] == "works_in")
    error = head, relation, "city1" if tail == "city0" else "city0"
    assert facts_of(agent.with_graph(agent.graph.updated(add=[error])).audit(relation, k=1)) == [error]
    assert error not in facts_of(agent.with_graph(agent.graph.updated(accept=[error])).audit(relation))


@pytest.mark.parametrize("seed", range(3))
def test_one_wrong_cycle_does_not_make_cycles_look_usual(seed):
    chart = [(f"e{i}", "reports_to", f"e{(i - 1) // 3}") for i in range(1, 200)]
    chart += [(f"e{i}", "in", f"d{i % 7}") for i in range(200)]
    table = fit([*chart, ("e0", "reports_to", "e1")], ["reports_to"], seed, max_hops=3).audit(k=2)
    (row,) = table[table["head"] == "e0"].itertuples()
    assert row.doubt > 0.2
    assert "both ways" in row.reason


@pytest.mark.parametrize("others", [0, 2])
def test_a_self_loop_has_its_path(others):
    rng, facts = random.Random(0), []
    for i in range(200):
        targets = rng.sample(range(200), others) + [i] * (i % 4 == 0)
        facts += [(f"g{i}", "encodes", f"p{i}"), *((f"p{i}", "binds", f"g{each}") for each in targets)]
        facts += [(f"g{i}", "regulates", f"g{each}") for each in targets if each != i or i >= 20]
    table = fit(facts, ["regulates"]).check([(f"g{i}", "regulates", f"g{i}") for i in range(20)])
    implied = table.index % 4 == 0
    for i, paths in table["paths"][implied].items():
        assert set(paths[0].triples) == {(f"g{i}", "encodes", f"p{i}"), (f"p{i}", "binds", f"g{i}")}
    assert table["probability"][implied].min() > 5 * table["probability"][~implied].max()


@pytest.mark.parametrize("count", [1, 2, 3, 5])
def test_a_relation_too_rare_to_learn_makes_no_confident_suggestion(count):
    facts = demo_graph(200).graph.triples()
    rare = [(head, "mayor_of", tail) for head, relation, tail in facts if relation == "lives_in"][
        :: 170 // count
    ]
    agent = fit(facts + rare[:count], ["mayor_of", "lives_in", "born_in", "works_for"], max_hops=3)
    assert agent.suggest("mayor_of", k=1)["probability"][0] < 0.3


def test_the_order_of_the_rows_changes_no_probability():
    demo = demo_graph(100)
    facts = demo.graph.triples()
    tables = []
    for order in (1, 2):
        graph = KnowledgeGraph.from_triples(random.Random(order).sample(facts, len(facts)))
        graph = graph.with_nodes(demo.nodes.sample(frac=1, random_state=order))
        agent = DAPathAgent("fast", max_hops=3).fit(graph, ["works_for", "speaks"])
        tables.append(agent.check([fact for fact in demo.hidden if fact[1] in agent.relations]))
        assert agent.relations == [name for name in graph.relations if name in ("works_for", "speaks")]
    assert tables[0]["probability"].tolist() == pytest.approx(tables[1]["probability"].tolist(), abs=1e-3)


def test_quality_on_a_random_graph_is_that_of_fresh_facts():
    rng = np.random.default_rng(0)
    facts = list(
        dict.fromkeys((f"e{h}", f"r{r}", f"e{t}") for h, r, t in rng.integers(0, [60, 8, 60], (1300, 3)))
    )
    agent = fit(facts[:-400])
    fresh = evaluate(agent, facts[-400:]).mrr
    assert agent.quality["mrr"].mean() == pytest.approx(fresh, abs=0.03)
    assert agent.quality[["new_head_mrr", "new_tail_mrr"]].to_numpy().mean() == pytest.approx(fresh, abs=0.04)


@pytest.mark.parametrize(("prefix", "blank"), [("", None), ("", -1), ("c", "N/A"), ("c", "not known")])
def test_a_column_that_restates_a_relation_does_not_flatter_quality(prefix, blank):
    rng = random.Random(0)
    employer = {f"p{i}": 1000 + rng.randrange(25) for i in range(400)}
    known = {person: firm for i, (person, firm) in enumerate(employer.items()) if i % 5}
    facts = [(person, "lives_in", f"city{rng.randrange(10)}") for person in employer]
    facts += [(person, "works_for", firm) for person, firm in known.items()]
    cells = [
        (f"{prefix}{known[person]}" if prefix else known[person]) if person in known else blank
        for person in employer
    ]
    graph = KnowledgeGraph.from_triples(facts).with_nodes(pd.DataFrame({"id": list(employer), "firm": cells}))
    assert DAPathAgent("fast").fit(graph, ["works_for"]).quality.loc["works_for", "tail_mrr"] < 0.3
