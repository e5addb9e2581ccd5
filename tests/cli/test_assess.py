from pathlib import Path

import pytest
from awkward_world import FORMULA, LONG, employee_of, fitted, world

from pyg_dapath import evaluate


def test_rules(dapath, model):
    rows = dapath("rules", model, "-r", "speaks", "-r", "works_for", "-k", 2, "--json").json
    expected = [(name, path) for name in ("speaks", "works_for") for path in fitted().rules(name)["path"][:2]]
    assert [(row["relation"], row["path"]) for row in rows] == expected
    assert [tuple(step.values()) for step in rows[0]["steps"]] == list(fitted().rules("speaks")["steps"][0])
    assert expected[0][1] in dapath("rules", model).out


def test_rules_export_to_deeppath(dapath, model):
    assert "--relation" in dapath("rules", model, "--deeppath", "paths.txt").error
    dapath("rules", model, "-r", "works_for", "--deeppath", "paths.txt")
    lines = Path("paths.txt").read_text().splitlines()
    assert len(lines) == len(fitted().rules("works_for")) and "manages_inv -> works_for" in lines


def test_evaluate_filters_a_folders_other_splits_and_leaves_out_unlearned_relations(dapath, model, write):
    graph, hidden = world()
    test, valid = hidden[::2], hidden[1::2]
    for name, rows in {"train": graph.triples(), "valid": valid, "test": test}.items():
        write(f"splits/{name}.csv", rows)
    learned = [fact for fact in test if fact[1] in fitted().relations]
    expected = evaluate(fitted(), learned, valid)
    for source in (["splits"], ["splits/test.csv", "--known", "splits/valid.csv"]):
        result = dapath("evaluate", model, *source, "--json")
        assert (result.json[2]["side"], result.json[2]["mrr"]) == ("both", expected.mrr)
        assert f"Left out {len(test) - len(learned)} of" in result.err
    rows = dapath("evaluate", model, "splits", "--per-relation", "--csv").csv
    assert {row["relation"]: int(row["count"]) for row in rows} == dict(expected.per_relation["count"])


def test_evaluate_labelled_candidates(dapath, model, write):
    rows = [(employee_of(FORMULA), "works_for", tail, int(tail == FORMULA)) for tail in (FORMULA, LONG)]
    test = write("test.csv", rows, ("head", "relation", "tail", "label"))
    (row,) = dapath("evaluate", model, test, "--labelled", "--json").json
    assert (row["link_map"], row["count"]) == (pytest.approx(evaluate(fitted(), rows).link_map), 1)


def test_evaluate_refuses_training_facts(dapath, model, facts):
    assert "are in the graph" in dapath("evaluate", model, facts).error


def test_report(dapath, model):
    assert dapath("report", model, "-k", 3, "-r", "speaks", "--title", "Our world").code == 0
    page = Path("report.html").read_text("utf-8")
    assert page.count('class="suggestion"') == 3 and "<h1>Our world</h1>" in page
    assert "is an input" in dapath("report", model, "-o", model).error
