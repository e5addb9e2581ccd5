"""Wrong facts, verdicts, and reasons that a person can use."""

import random
from itertools import combinations

import pytest

from pyg_dapath import DAPathAgent, KnowledgeGraph, load


def facts_of(table):
    return list(zip(table["head"], table["relation"], table["tail"], strict=True))


@pytest.fixture(scope="module")
def swapped(demo):
    """Thirty people's true homes, and a graph that gives each of them another."""
    rng, homes = random.Random(0), [fact for fact in demo.graph.triples() if fact[1] == "lives_in"]
    true = {
        (h, r, rng.choice([c for *_, c in homes if c != t])): (h, r, t) for h, r, t in rng.sample(homes, 30)
    }
    kept = [fact for fact in demo.graph.triples() if fact not in true.values()]
    return true, KnowledgeGraph.from_triples([*kept, *true, ("Stranger", "lives_in", "Lyon")])


def test_planted_errors_are_doubted_and_their_originals_offered(agent, swapped):
    true, graph = swapped
    agent = agent.with_graph(graph)
    table = agent.audit("lives_in", k=30)
    found = table[[fact in true for fact in facts_of(table)]]
    assert len(found) >= 15
    assert (
        sum(true[fact] == other for fact, other in zip(facts_of(found), found["alternative"], strict=True))
        >= 10
    )
    assert table["doubt"].is_monotonic_decreasing
    assert "Stranger" not in set(table["head"])
    for fact, paths in zip(facts_of(table), table["paths"], strict=True):
        assert all(set(path.triples) <= set(graph.triples()) - {fact} for path in paths)


def test_an_audit_in_rounds_judges_every_fact_while_errors_are_scarce(dapath, swapped, monkeypatch):
    agent = dapath.with_graph(swapped[1])
    at_once = agent.audit("lives_in", k=80)
    monkeypatch.setattr("pyg_dapath.inference.audit._FIRST_ROUND", 25)
    monkeypatch.setattr("pyg_dapath.inference.audit._FIRST_ROUND_A_WANTED_ONE", 0)
    in_rounds = agent.audit("lives_in", k=80)
    assert at_once["doubt"].min() < 0.5
    assert in_rounds["doubt"].tolist() == pytest.approx(at_once["doubt"].tolist(), abs=1e-5)


def test_a_verdict_is_final_and_is_saved(dapath, tmp_path):
    wrong, doubted = facts_of(dapath.suggest("sibling_of", k=5)), facts_of(dapath.audit(k=3))
    dapath.with_graph(dapath.graph.updated(accept=doubted, reject=wrong)).save(tmp_path / "model")
    agent = load(tmp_path / "model")
    settled = {*wrong, *(fact[::-1] for fact in wrong)}
    assert agent.graph.rejected == wrong
    assert not settled & set(facts_of(agent.suggest("sibling_of", k=200)))
    checked = agent.check(sorted(settled))
    assert not checked[["probability", "low", "high"]].to_numpy().any()
    assert set(checked["reason"]) == {"It was rejected."}
    head, relation, tail = wrong[0]
    assert tail not in [answer.entity for answer in agent.predict(head, relation, k=1000, max_paths=0)]
    assert not agent.predict(head, relation, candidates=[tail], include_known=True)
    assert not set(doubted) & set(facts_of(agent.audit(k=50)))


def test_the_mirror_of_an_accepted_fact_is_not_suggested_again(dapath):
    (fact,) = facts_of(dapath.suggest("sibling_of", k=1))
    assert fact[::-1] not in facts_of(
        dapath.with_graph(dapath.graph.updated(accept=[fact])).suggest("sibling_of")
    )


def test_rejections_lower_what_resembles_them_alike_with_a_refit_or_without(demo):
    agent = DAPathAgent("fast").fit(demo.graph, ["speaks"])
    offered = facts_of(agent.suggest(k=40))
    graph = demo.graph.updated(reject=offered[::2])
    moved, refitted = agent.with_graph(graph), DAPathAgent("fast").fit(graph, ["speaks"])
    assert facts_of(refitted.suggest()) == facts_of(moved.suggest())
    before, after = (each.check(offered[1::2])["probability"].mean() for each in (agent, refitted))
    assert after < before / 2


def test_examples_that_would_be_ignored_are_refused(demo):
    with pytest.raises(ValueError, match=r"'speaks' has no positive example.*reject="):
        DAPathAgent("fast").fit(demo.graph, examples=[("Lyon", "speaks", "French", 0)])


def test_reasons_differ_and_weigh_something(agent, demo):
    for fact in demo.hidden[::30]:
        paths = agent.explain(*fact).paths
        assert all(round(path.weight, 2) > 0 for path in paths)
        assert not any(set(one.triples) < set(other.triples) for one, other in combinations(paths, 2))


def test_a_paths_other_chains_can_be_listed_and_narrowed(dapath, demo):
    facts = set(demo.graph.triples())
    answers = (dapath.explain(*fact) for fact in demo.hidden)
    answer, path = next((a, p) for a in answers for p in a.paths if 2 < p.chains < 30 and len(p.steps) == 3)
    chains = path.examples(100)
    assert chains[0] == path
    assert len({chain.entities for chain in chains}) == path.chains
    assert all(set(chain.triples) <= facts for chain in chains)

    stop, relation = chains[-1].entities[2], path.steps[0].relation
    through, around = (dapath.explain(*answer.triple, **{key: [stop]}) for key in ("via", "avoid"))
    assert through.probability == answer.probability
    assert {stop in each.entities for each in through.paths} == {True}
    assert not any(stop in each.entities for each in around.paths)
    assert not any(
        relation == step.relation
        for each in dapath.explain(*answer.triple, avoid=relation).paths
        for step in each.steps
    )
    with pytest.raises(ValueError, match="Nearest names: 'works_for'"):
        dapath.explain(*answer.triple, via="worksfor")


def test_no_rule_looks_circular_and_rules_come_with_examples(dapath):
    rules = dapath.rules("married_to", examples=3)
    assert "-married_to->" not in set(rules["path"])
    assert "<-married_to-" in set(rules["path"])
    assert set(rules["example"][0].triples) <= set(dapath.graph.triples())
