"""What every fitted agent promises."""

import json
import pickle
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from pyg_dapath import KnowledgeGraph, evaluate
from pyg_dapath.agents import NotFittedError, NotLearnedError


def without(graph, triples):
    return graph.with_facts(graph.facts[~np.isin(graph.keys(graph.facts), graph.keys(graph.ids(triples)))])


@pytest.fixture(scope="module")
def questions(demo):
    return demo.hidden[::20]


def test_hidden_facts_are_recovered(agent, demo):
    assert evaluate(agent, demo.hidden).tail.mrr > 0.75
    quality = agent.quality.query("held_out >= 10")
    assert (quality["mrr"] > quality["baseline_mrr"] + 0.1).all()


def test_held_out_facts_are_back(agent, demo):
    facts = [fact for fact in demo.graph.triples() if fact[1] == "born_in"]
    assert agent.quality.loc["born_in", "held_out"] > 0
    offered = agent.predict_many([fact[:2] for fact in facts], k=1)
    assert not set(zip(offered["head"], offered["relation"], offered["tail"], strict=True)) & set(facts)
    assert all(agent.explain(*fact, max_paths=0).known for fact in facts[:60])


@pytest.mark.parametrize("side", ["head", "tail"])
def test_predict_is_the_top_of_score_all(agent, questions, side):
    graph, known = agent.graph, set(agent.graph.triples())
    for head, relation, tail in questions:
        start = head if side == "tail" else tail
        given = {"head" if side == "tail" else "tail": start}
        scores = agent.score_all(relation, **{f"{key}s": [name] for key, name in given.items()})[0]
        facts = [(head, relation, e) if side == "tail" else (e, relation, tail) for e in graph.entities]
        is_open = torch.tensor([fact not in known and fact[0] != fact[2] for fact in facts])
        answers = agent.predict(relation=relation, k=20, max_paths=0, **given)
        found = torch.tensor([answer.score for answer in answers])
        torch.testing.assert_close(found, scores[is_open].topk(20).values, atol=1e-4, rtol=0)
        torch.testing.assert_close(
            found, scores[graph.entities.ids(a.entity for a in answers)], atol=1e-4, rtol=0
        )
        assert scores[is_open].sigmoid().sum().item() == pytest.approx(1, abs=1e-3)
        shares = scores[is_open].sigmoid().topk(20).values
        assert [answer.share for answer in answers] == pytest.approx(shares.tolist(), abs=1e-4)


def test_every_way_to_ask_gives_the_same_numbers(agent, questions):
    table = agent.predict_many([(h, r, None) for h, r, _ in questions], k=2, paths=True)
    for number, (head, relation, _) in enumerate(questions):
        best, row = agent.predict(head, relation, k=1)[0], table[table["query"] == number].iloc[0]
        explained = agent.explain(*best.triple)
        listed = agent.predict(head, relation, candidates=[best.entity, head])[0]
        expected = pytest.approx((best.score, best.share, best.probability), abs=1e-4)
        for other in (row, explained, listed):
            assert (other.score, other.share, other.probability) == expected
            assert other.reason == best.reason
        assert agent.score([best.triple]).item() == pytest.approx(best.score, abs=1e-4)


def test_score_all_equals_score_on_known_and_unknown_facts(agent):
    head, relation, _ = next(fact for fact in agent.graph.triples() if fact[1] == "speaks")
    one_by_one = agent.score([(head, relation, tail) for tail in agent.graph.entities])
    torch.testing.assert_close(agent.score_all(relation, heads=[head])[0], one_by_one, atol=1e-4, rtol=0)


def test_a_known_fact_is_scored_as_if_hidden(agent):
    facts = agent.graph.triples()
    for fact in [*facts[::250], next(fact for fact in facts if fact[1] == "married_to")]:
        stored = [fact, fact[::-1]] if fact[1] in ("married_to", "sibling_of") else [fact]
        hidden, lacking = agent.explain(*fact), agent.with_graph(without(agent.graph, stored)).explain(*fact)
        assert hidden.known
        assert not lacking.known
        assert (hidden.score, hidden.share) == pytest.approx((lacking.score, lacking.share), abs=1e-4)
        assert agent.score([fact]).item() == pytest.approx(hidden.score, abs=1e-4)


def test_known_answers_are_left_out_unless_asked_for(agent):
    head, relation, tail = next(fact for fact in agent.graph.triples() if fact[1] == "nationality")
    assert tail not in [answer.entity for answer in agent.predict(head, relation, k=10**6, max_paths=0)]
    assert not agent.predict(head, relation, candidates=[tail])
    assert tail in [answer.entity for answer in agent.predict(head, relation, include_known=True)]


def test_paths_are_chains_of_other_facts(agent, questions):
    facts = set(agent.graph.triples())
    answers = [agent.explain(*fact) for fact in agent.graph.triples()[::100]]
    for head, relation, tail in questions:
        answers += agent.predict(head, relation, k=3) + agent.predict(None, relation, tail, k=3)
    assert sum(bool(answer.paths) for answer in answers) > len(answers) / 2
    for answer in answers:
        weights = [path.weight for path in answer.paths]
        assert weights == sorted(weights, reverse=True)
        for path in answer.paths:
            assert set(path.triples) <= facts - {answer.triple}
            assert path.entities[0] == (answer.head if answer.side == "tail" else answer.tail)
            assert path.entities[-1] == answer.entity
            assert path.weight > 0
            assert path.chains >= 1


def test_an_answer_with_no_path_says_so(agent, demo):
    lonely = agent.with_graph(KnowledgeGraph.from_triples(demo.graph.triples(), entities=["Nobody"]))
    answer = lonely.predict("Nobody", "speaks")[0]
    assert answer.paths == []
    assert "profile" in answer.reason


def test_suggestions_are_mostly_hidden_facts(agent, demo):
    table = agent.suggest(k=100)
    facts = list(zip(table["head"], table["relation"], table["tail"], strict=True))
    assert len(set(facts) & set(demo.hidden)) >= 80
    assert not set(facts) & set(demo.graph.triples())
    assert table["probability"].is_monotonic_decreasing
    assert table["probability"][0] == pytest.approx(agent.explain(*facts[0]).probability, abs=1e-4)
    narrow = agent.suggest("speaks", heads=[facts[0][0]], k=20)
    assert len(narrow) == 20
    assert set(zip(narrow["head"], narrow["relation"], strict=True)) == {(facts[0][0], "speaks")}


def test_an_answered_one_answer_question_is_improbable(agent):
    answered = [(h, r) for h, r, _ in agent.graph.triples() if r == "born_in"]
    assert agent.predict_many(answered, k=1)["probability"].mean() < 0.1


def test_rules_find_what_was_planted(agent):
    rules = agent.rules("speaks").set_index("path")
    planted = rules.loc["-nationality-> -official_language->"]
    assert planted["precision"] > 0.8
    assert planted["weight"] > 0


def test_with_graph_matches_by_name(agent, demo, questions):
    def renamed(facts):
        return [(f"new {h}", r, f"new {t}") for h, r, t in facts]

    triples = renamed(demo.graph.triples())[::-1]
    # A search breaks ties and samples hubs by the entities' ids, so only its relations may be renumbered.
    order = (
        None
        if getattr(agent.settings, "path_scorer", True)
        else [f"new {name}" for name in demo.graph.entities]
    )
    with pytest.warns(UserWarning, match="admires"):
        other = agent.with_graph(
            KnowledgeGraph.from_triples([(triples[0][0], "admires", triples[0][2]), *triples], order)
        )
    torch.testing.assert_close(other.score(renamed(questions)), agent.score(questions), atol=1e-3, rtol=0)
    assert torch.equal(
        other.score(torch.from_numpy(other.graph.ids(renamed(questions)))), other.score(renamed(questions))
    )
    assert agent.graph is demo.graph
    with pytest.raises(NotLearnedError, match="admires"):
        other.predict(triples[0][0], "admires")


def test_results_print_and_convert(agent, questions):
    answers = agent.predict(*questions[0][:2])
    assert answers.to_pandas()["entity"].tolist() == [answer.entity for answer in answers]
    assert answers[0].reason in repr(answers[:2])
    assert json.loads(json.dumps(answers[0].to_dict()))["entity"] == answers[0].entity
    assert "-&gt;" in answers._repr_html_()


def test_queries_come_in_many_forms(agent, questions):
    head, relation, tail = questions[0]
    rows = [{"head": head, "relation": relation}, {"relation": relation, "tail": tail}]
    expected = agent.predict_many([(head, relation), (None, relation, tail)], k=3)
    assert expected["entity"].tolist() == [*expected["tail"][:3], *expected["head"][3:]]
    pd.testing.assert_frame_equal(agent.predict_many(rows, k=3), expected)
    pd.testing.assert_frame_equal(agent.predict_many(pd.DataFrame(rows), k=3), expected)


def test_empty_requests_get_empty_results(agent, questions):
    head, relation, _ = questions[0]
    assert agent.score([]).shape == (0,)
    assert agent.score_all(relation, heads=[]).shape == (0, agent.graph.num_entities)
    assert agent.predict_many([], paths=True).empty
    assert agent.suggest(heads=[]).empty
    assert agent.predict(head, relation, k=0) == agent.predict(head, relation, candidates=[]) == []


def test_mistakes_get_clear_errors(agent, questions):
    head, relation, tail = questions[0]
    with pytest.raises(ValueError, match=f"Nearest names: '{head}'"):
        agent.predict(head[:-1], relation)
    with pytest.raises(ValueError, match="Nearest names: 'works_for'"):
        agent.rules("worksfor")
    with pytest.raises(ValueError, match="exactly one"):
        agent.predict(head, relation, tail)
    with pytest.raises(ValueError, match="Query 0"):
        agent.predict_many([(head, relation, tail)])
    with pytest.raises(ValueError, match="out of range"):
        agent.score(torch.tensor([[0, 0, 10**6]]))
    with pytest.raises(NotFittedError):
        type(agent)().predict(head, relation)


def test_a_small_memory_budget_changes_no_answer(agent, questions):
    frugal = copy(agent)
    frugal.settings = replace(agent.settings, memory_budget=0.01)
    frugal, asked = frugal.with_graph(agent.graph), [fact[:2] for fact in questions]
    pd.testing.assert_frame_equal(frugal.predict_many(asked, k=1), agent.predict_many(asked, k=1), atol=1e-4)
    recent = frugal._predictor._recent.values()
    assert len(recent) <= 2 * torch.get_num_threads()
    assert {each.batch_size for each in recent} == {1}


def test_questions_leave_the_working_memory_clean(agent, questions):
    agent.predict_many([fact[:2] for fact in questions], k=2, paths=True)
    agent.explain(*agent.graph.triples()[0])
    spare = agent._predictor.graph._spare
    assert spare
    assert not any(array.any() for scratch in spare for array in scratch[:4])


def test_a_pickled_answer_leaves_the_graph_behind(agent, questions):
    answer = agent.predict(*questions[0][:2])[0]
    assert pickle.loads(pickle.dumps(answer)) == answer
    assert len(pickle.dumps(answer)) < 3000
    assert answer.graph is agent.graph
