import re
from pathlib import Path

import pytest
import torch
from awkward_world import fitted, world

from pyg_dapath import DAPathAgent, load

QUICK = "--preset", "fast", "--set", "max_hops=2"


def test_fit_says_what_it_read_and_how_well_it_did(dapath, facts):
    relations = "-r", "works_for", "-r", "official_language"
    result = dapath("fit", facts, *relations, *QUICK, "--seed", 3, "--set", "holdout=0.2", "--json")
    agent = load("model.dapath")
    assert "tail from column 3 ('tail')" in result.err
    assert (agent.seed, agent.preset, agent.settings.max_hops, agent.settings.holdout) == (3, "fast", 2, 0.2)
    rows = {row["relation"]: row for row in result.json}
    assert rows.keys() == {"works_for", "official_language"}
    assert rows["works_for"]["mrr"] == agent.quality["mrr"]["works_for"] > rows["works_for"]["baseline_mrr"]
    assert sorted(path.name for path in Path().iterdir()) == ["facts.csv", "model.dapath"]


def test_unmeasured_quality_is_null(dapath, facts):
    result = dapath("fit", facts, "-r", "works_for", *QUICK, "--set", "holdout=0", "--json")
    assert result.json[0]["mrr"] is None and "unmeasured" in result.err


def test_reading_options_and_types_reach_fit_and_evaluate(dapath):
    header = "who|what|does|a|b\n"
    rows = [f"{i}|{i % 4}|{does}|person|company\n" for i in range(30) for does in ("works_for", "é")]
    Path("odd.txt").write_text(header + "".join(rows[1:]), "cp1252")
    Path("test.txt").write_text(header + rows[0], "cp1252")
    reading = ["--head-column=who", "--tail-column=2", "--relation-column=does", "--delimiter=|"]
    reading += ["--encoding=cp1252", "--head-type-column=a", "--tail-type-column=b"]
    assert dapath("fit", "odd.txt", *reading, *QUICK).code == 0
    assert ("person:1", "é", "company:1") in load("model.dapath").graph.triples()
    (row,) = dapath("evaluate", "model.dapath", "test.txt", *reading, "--side", "tail", "--json").json
    assert row["mrr"] == 1


def test_the_readers_advice_names_flags(dapath, write):
    error = dapath("fit", write("odd.csv", [("a", "r", "b")], ("who", "relation", "what"))).error
    assert "--head-column" in error and "--no-header" in error


@pytest.mark.parametrize("as_folder", [True, False])
def test_validation_facts_are_checked_on_and_stay_outside(dapath, write, as_folder):
    graph, hidden = world()
    train, valid = write("splits/train.csv", graph.triples()), write("splits/valid.csv", hidden)
    source = ["splits"] if as_folder else [train, "--valid", valid]
    (row,) = dapath("fit", *source, "-r", "works_for", *QUICK, "--json").json
    assert row["held_out"] == sum(relation == "works_for" for _, relation, _ in hidden)
    assert len(load("model.dapath").graph) == len(graph)


def test_examples_choose_the_relation(dapath, facts, write):
    rows = [
        (head, "francophone", "France", int(tail == "French"))
        for head, r, tail in world()[0].triples()
        if r == "speaks"
    ]
    examples = write("examples.csv", rows, ("head", "relation", "tail", "label"))
    assert [
        row["relation"] for row in dapath("fit", facts, "--examples", examples, *QUICK, "--json").json
    ] == ["francophone"]


def test_a_deeppath_task_is_fitted_and_evaluated(dapath):
    task = Path("employer")
    task.mkdir()
    (task / "graph.txt").write_text("".join(f"p{i}\tbadge\tc{i % 3}\n" for i in range(30)))
    pairs = [f"thing$p{i},thing$c{c}: {'+' if c == i % 3 else '-'}\n" for i in range(30) for c in range(3)]
    (task / "train.pairs").write_text("".join(pairs[:72]))
    (task / "sort_test.pairs").write_text("".join(pairs[72:]))
    assert dapath("fit", task, *QUICK).code == 0
    assert dapath("evaluate", "model.dapath", task, "--json").json[0]["link_map"] == pytest.approx(1)


def test_an_interrupted_fit_resumes(dapath, facts, monkeypatch):
    def interrupt(event):
        if "loss" in event:
            raise KeyboardInterrupt

    fit, arguments = (
        DAPathAgent.fit,
        ("fit", facts, "--preset", "fast", "--set", "max_hops=3", "-r", "works_for"),
    )
    with monkeypatch.context() as patch:
        patch.setattr(DAPathAgent, "fit", lambda *args, **named: fit(*args, **named, callback=interrupt))
        stopped = dapath(*arguments)
    assert stopped.code == 130 and "resume" in stopped.err and not Path("model.dapath").exists()
    assert list(Path("model.dapath.checkpoint").iterdir())

    assert "Resuming" in dapath(*arguments).err and not Path("model.dapath.checkpoint").exists()
    dapath(*arguments, "-o", "unbroken.dapath")
    some = [fact for fact in fitted().graph.triples() if fact[1] == "works_for"][:20]
    assert torch.equal(load("model.dapath").score(some), load("unbroken.dapath").score(some))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o facts.csv", "is an input"),
        ("-o link.csv", "is an input"),
        ("-o nowhere/model.dapath", "Cannot write nowhere/model.dapath"),
        ("-o .", "is a directory"),
        ("--preset quick", "'fast'"),
        ("--device abacus", "abacus"),
        ("--set max_hop=2", "'max_hops'"),
        ("--set max_hops", "NAME=VALUE"),
        ("--set max_hops=2.5", "a whole number"),
        ("--set holdout=nan", "a number"),
        ("--set keep_relation=1", "true or false"),
        ("--json --csv", "not both"),
    ],
)
def test_mistakes_are_caught_before_fitting(dapath, facts, monkeypatch, arguments, cause):
    Path("link.csv").symlink_to(facts)
    monkeypatch.setattr(DAPathAgent, "fit", None)
    assert cause in dapath("fit", facts, *arguments.split()).error


def test_the_demo_counts_what_it_recovered(dapath):
    result = dapath("demo", "--people", 100, "--save", "demo")
    hidden = {tuple(line.split(",")) for line in Path("demo/hidden.csv").read_text().splitlines()[1:]}
    table = load("demo/model.dapath").suggest(k=len(hidden))
    recovered = len(hidden & set(zip(table["head"], table["relation"], table["tail"], strict=True)))
    assert recovered > len(hidden) / 3
    assert f"recover {recovered} of the {len(hidden)} hidden facts" in result.out
    assert re.search(r"Text decides this one.*~description", result.out, re.DOTALL)
    assert "would be overwritten" in dapath("demo", "--save", "demo").error


def test_the_mwalk_agent_fits_answers_and_reports(dapath, facts):
    pure = ["--set", "path_scorer=false", "--set", "decoding=beam", "--set", "horizon=3"]
    assert dapath("fit", facts, "-r", "works_for", "--agent", "mwalk", "--preset", "fast", *pure).code == 0
    agent = load("model.dapath")
    assert (type(agent).__name__, agent.settings.decoding, agent.settings.path_scorer) == (
        "MWalkAgent",
        "beam",
        False,
    )
    (best,) = dapath("suggest", "model.dapath", "-k", 1, "--json").json
    assert best["reason"] == agent.suggest(k=1)["reason"][0]
    assert dapath("report", "model.dapath").code == 0
    assert "Unknown setting 'walks'" in dapath("fit", facts, "--agent", "mwalk", "--set", "walks=1").error


def test_several_files_nodes_and_false_rows_reach_the_fit(dapath, write, monkeypatch):
    def stop(_, graph, *args, **named):
        graphs.append(graph)
        raise KeyboardInterrupt

    graphs = []
    monkeypatch.setattr(DAPathAgent, "fit", stop)
    knows = write("knows.csv", [("a", "b", ""), ("a", "c", "true")], ("source", "target", "negated"))
    nodes = write("nodes.csv", [("a", "Ada", "person")], ("id", "name", "kind"))
    result = dapath("fit", knows, write("more.csv", [("b", "r", "c")]), "--nodes", nodes, "--use-names")
    assert "1 are marked as false" in result.err
    (graph,) = graphs
    assert (graph.relations, graph.rejected) == (["knows", "r"], [("a", "knows", "c")])
    assert (graph.labels, graph.entity_types) == ({"a": "Ada", "b": "b", "c": "c"}, ["person", "", ""])
    assert "is an input" in dapath("fit", knows, "--nodes", nodes, "-o", nodes).error

    table = write("orders.csv", [(1, 2), (2, 2)], ("OrderID", "ProductID"))
    assert "pass --wide" in dapath("fit", table).error
    assert "with --column-type." in dapath("fit", table, "--wide").err
    dapath("fit", table, "--wide", "--column-type", "OrderID=order", "--column-type", "ProductID=product")
    assert graphs[-1].entities == ["1", "product:2", "order:2"]


def test_mirrored_facts_are_counted_and_the_table_fits_a_terminal(dapath, write):
    pairs = [(f"p{i}", "knows", f"p{(7 * i + 3) % 101 + 101}") for i in range(100)]
    mirrors = [pair[::-1] for pair in pairs]
    write("splits/train.csv", pairs[:90] + mirrors[:70])
    write("splits/valid.csv", mirrors[70:82] + pairs[90:93])
    write("splits/test.csv", mirrors[82:90] + pairs[93:])
    result = dapath("fit", "splits", *QUICK)
    assert re.search(r"12 of 15 validation facts .* mirrored .* 0\.[01]\d\d without", result.err)
    assert result.out.split()[:5] == ["relation", "held_out", "mrr", "rule", "baseline"]
    assert max(map(len, result.out.splitlines())) < 70
    assert re.search(
        r"8 of 15 test facts .* 0\.[01]\d\d without", dapath("evaluate", "model.dapath", "splits").err
    )
