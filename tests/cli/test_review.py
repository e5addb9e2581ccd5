import csv
import shutil
from pathlib import Path

import pytest
from awkward_world import AWKWARD, FORMULA, LONG, employee_of, fitted, mistaken, world
from known_graphs import offices

from pyg_dapath import KnowledgeGraph, load
from pyg_dapath.graph.io.decisions import read_decisions
from pyg_dapath.graph.io.spreadsheets import csv_line

HEADER = "head", "relation", "tail", "verdict"
QUICK = "-r", "works_for", "--preset", "fast", "--set", "max_hops=2"


@pytest.fixture
def own(model, tmp_path):
    """A model that a test may change."""
    return Path(shutil.copy(model, tmp_path / "own.dapath"))


def job(company):
    return employee_of(company), "works_for", company


def listed(result):
    return [(row["head"], row["relation"], row["tail"]) for row in result.json]


def test_check_gives_each_row_the_probability_that_explain_does(dapath, model, write):
    facts = [job(LONG), world()[0].triples()[0], job(FORMULA), job(LONG)]
    result = dapath("check", model, write("some.csv", facts), "--json")
    assert listed(result) == facts and [row["known"] for row in result.json] == [False, True, False, False]
    expected = [fitted().explain(*fact) for fact in facts]
    assert [row["probability"] for row in result.json] == pytest.approx(
        [each.probability for each in expected]
    )
    assert "reason" not in dapath("check", model, "some.csv", "--no-reasons", "--csv").csv[0]
    assert expected[0].reason in dapath("check", model, "some.csv").out


def test_check_takes_labels_escaped_names_and_false_rows(dapath, model, write):
    labels = write("labels.csv", [(employee_of(FORMULA), "Pat")], ("id", "label"))
    facts = write("some.csv", [("Pat", "works_for", f"'{FORMULA}", 0)], (*HEADER[:3], "label"))
    result = dapath("check", model, facts, "--labels", labels, "--json")
    assert listed(result) == [job(FORMULA)] and result.json[0]["reason"].startswith("Pat ")


@pytest.mark.parametrize("fact", [("Lyno", "speaks", "French"), ("Lyon", "located_in", "France")])
def test_check_names_the_line_that_it_cannot_judge(dapath, model, write, fact):
    assert "line 3" in dapath("check", model, write("some.csv", [job(LONG), fact])).error


def test_audit_finds_a_wrong_fact_and_a_review_of_its_csv_removes_it(dapath, write):
    agent, wrong = mistaken()
    agent.save("own.dapath")
    labels = write("labels.csv", [(wrong[0], "Pat")], ("id", "label"))
    question = "audit", "own.dapath", "-r", "works_for", "-k", 10, "--labels", labels
    (row,) = (row for row in dapath(*question, "--csv").csv if row["head"] == wrong[0])
    assert (row["head"], row["tail"], row["alternative_tail"]) == (wrong[0], LONG, f"'{FORMULA}")
    assert "Pat" in row["reason"] and wrong[0] not in row["reason"]
    assert (
        dapath("review", "own.dapath", write("done.csv", [[*row.values(), "No"]], [*row, "Verdict"])).code
        == 0
    )
    assert load("own.dapath").graph.rejected == [wrong]


def test_a_review_of_the_suggestions_csv_takes_effect_once(dapath, own, write):
    question = "suggest", own, "-r", "works_for", "-k", 40
    rows, facts = dapath(*question, "--csv").csv, listed(dapath(*question, "--json"))
    assert {tail for _, _, tail in facts} >= set(AWKWARD)
    verdicts = ["accept", "reject"] * 19 + ["", "?"]
    marked = [[verdict, *row.values()] for row, verdict in zip(rows, verdicts, strict=True)]
    decisions = write("decisions.csv", marked, ["verdict", *rows[0]])
    assert (
        "19 accepted, 19 rejected, 2 undecided" in dapath("review", own, decisions, "--facts", "new.csv").err
    )
    graph, saved = load(own).graph, own.read_bytes()
    assert (graph.confirmed, graph.rejected) == (facts[:38:2], facts[1:38:2])
    assert KnowledgeGraph.from_file("new.csv").triples() == world()[0].triples() + facts[:38:2]
    assert not set(facts[:38]) & set(listed(dapath(*question, "--json")))
    assert "nothing changes" in dapath("review", own, decisions, decisions).err and own.read_bytes() == saved


def test_a_later_review_may_reverse_a_verdict_and_be_saved_apart(dapath, own, write):
    dapath("review", own, write("old.csv", [(*job(LONG), "accept")], HEADER))
    result = dapath("review", own, write("new.csv", [(*job(LONG), "reject")], HEADER), "-o", "new.dapath")
    assert "reverse: 1" in result.err and "0 added, 1 removed" in result.err
    assert load(own).graph.confirmed == load("new.dapath").graph.rejected == [job(LONG)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (("Lyon", "located_in", "France", "reject"), "rejected here, and accepted in first.csv, line 2"),
        (("Lyon", "located_in", "Italy", "accept"), "accepted here, and rejected in second.csv, line 2"),
        (("Lyno", "located_in", "France", "accept"), "Nearest names: 'Lyon'"),
        (("Lyon", "located_in", "Japan", "maybe"), "'maybe' in column 4 ('verdict') is no verdict"),
    ],
)
def test_a_bad_decision_is_named_and_nothing_is_applied(dapath, own, write, row, cause):
    saved = own.read_bytes()
    write("first.csv", [("Lyon", "located_in", "France", "accept")], HEADER)
    write("second.csv", [("Lyon", "located_in", "Italy", "reject"), row], HEADER)
    error = dapath("review", own, "first.csv", "second.csv").error
    assert "second.csv, line 3" in error and cause in error and own.read_bytes() == saved


def test_a_rejected_fact_whose_mirror_stays_is_pointed_out(dapath, own, write):
    fact = next(fact for fact in world()[0].triples() if fact[1] == "married_to")
    assert "mirrored form: 1" in dapath("review", own, write("one.csv", [(*fact, "reject")], HEADER)).err
    assert (
        "mirrored"
        not in dapath("review", own, "one.csv", write("two.csv", [(*fact[::-1], "reject")], HEADER)).err
    )


def test_every_name_comes_back_from_a_spreadsheet(tmp_path):
    names = ["=1", "'=1", "'plain", "-5", "-x", " padded ", "e\u0301", 'a,"b"\r\nc', "\ttab", "NA", "007"]
    graph = KnowledgeGraph.from_triples([(name, "@r", "x") for name in names])
    path = tmp_path / "decisions.csv"
    rows = [HEADER, *((*fact, "reject") for fact in graph.triples())]
    path.write_text("\r\n".join(map(csv_line, rows)), "utf-8", newline="")
    with path.open(encoding="utf-8", newline="") as file:
        assert not any(cell.startswith(("=", "@", "-x")) for row in csv.reader(file) for cell in row)
    assert read_decisions(path, graph).rejected == graph.triples()
    with pytest.raises(ValueError, match="could be ' padded ' or 'padded'"):
        read_decisions(path, graph.extended(["padded"]))


def test_corrected_facts_keep_their_types(dapath, write):
    agent, wrong = mistaken()
    agent.save("own.dapath")
    dapath("review", "own.dapath", write("done.csv", [(*wrong, "reject")], HEADER), "--facts", "new.tsv")
    graph = KnowledgeGraph.from_file("new.tsv")
    assert graph.triples() == [fact for fact in agent.graph.triples() if fact != wrong]
    assert graph.entity_types[graph.entities.id(wrong[0])] == "person"


def test_decisions_outlive_an_export(dapath, own, facts, write):
    wrong = next(fact for fact in world()[0].triples() if fact[1] == "works_for")
    first = write("first.csv", [(*job(LONG), "accept"), (*job(FORMULA), "reject")], HEADER)
    second = write("second.csv", [(*wrong, "reject"), ("Gone", "works_for", LONG, "accept")], HEADER)
    valid = write("valid.csv", [fact for fact in world()[1] if fact[1] == "works_for"])
    result = dapath("fit", facts, *QUICK, "--valid", valid, "--review", first, "--review", second)
    graph = load("model.dapath").graph
    assert (graph.confirmed, graph.rejected) == ([job(LONG)], [job(FORMULA), wrong])
    assert "Left out 1 of 2 decisions" in result.err and "'Gone'" in result.err

    dapath("review", own, first)
    question = "--head", employee_of(FORMULA), "--graph", facts, "--json"
    assert job(FORMULA) not in listed(dapath("suggest", own, *question))


@pytest.fixture
def unsettled(dapath, write):
    """A model of a complete graph whose one rule has true exceptions, and its first suggestions."""
    write("offices.csv", offices(0, 600, exceptions=0.15))
    dapath("fit", "offices.csv", "--preset", "fast", "-o", "own.dapath")
    return listed(dapath("suggest", "own.dapath", "-k", 30, "--json"))


def test_a_wide_range_is_printed_in_words_until_a_review_settles_it(dapath, write, unsettled):
    before = dapath("suggest", "own.dapath", "-k", 1)
    assert "unlikely to likely" in before.out and "dapath review" in before.err
    told = dapath("suggest", "own.dapath", "-k", 1, "--missing-share", "works_in=0.01")
    assert "likely" not in told.out and told.err == ""
    assert "RELATION=SHARE" in dapath("audit", "own.dapath", "--error-share", "few").error

    dapath("review", "own.dapath", write("decisions.csv", [(*fact, "no") for fact in unsettled], HEADER))
    assert "likely" not in dapath("suggest", "own.dapath", "-k", 1).out
    (row,) = dapath("suggest", "own.dapath", "-k", 1, "--csv", "--graph", "offices.csv").csv
    assert float(row["low"]) <= float(row["probability"]) <= float(row["high"]) < 0.1
    assert "the graph, 30 verdicts" in dapath("rates", "own.dapath").out


def test_verdicts_that_the_facts_already_follow_do_not_bias_the_rates(dapath, write, unsettled):
    write("decisions.csv", [(*fact, int(row > 2)) for row, fact in enumerate(unsettled)], HEADER)
    dapath("review", "own.dapath", "decisions.csv", "--facts", "corrected.csv")
    for facts, grounds in (("offices.csv", "the graph"), ("corrected.csv", "the graph, 30 verdicts")):
        table = dapath("rates", "own.dapath", "--graph", facts, "--json").json
        assert {row["relation"]: row["missing_rests_on"] for row in table}["works_in"] == grounds
    for facts, grounds in (("offices.csv", "the graph, 30 verdicts"), ("corrected.csv", "the graph")):
        dapath("fit", facts, "--review", "decisions.csv", "--preset", "fast", "-r", "works_in")
        assert dapath("rates", "model.dapath", "--json").json[0]["missing_rests_on"] == grounds
