import json
import re
from pathlib import Path

import pytest
from awkward_world import AWKWARD, FORMULA, LONG, MATH, TERMINAL_CODE, employee_of, fitted, world


def as_json(value):
    return json.loads(json.dumps(value))


@pytest.mark.parametrize("side", ["head", "tail"])
def test_predict_prints_the_librarys_answers(dapath, model, side):
    name = employee_of(FORMULA) if side == "head" else FORMULA
    printed = dapath("predict", model, f"--{side}", name, "--relation", "works_for", "-k", 3, "--json").json
    expected = fitted().predict(relation="works_for", k=3, max_paths=3, **{side: name})
    assert printed == as_json([answer.to_dict() for answer in expected])
    assert {"entity", "probability", "paths"} <= printed[0].keys()


def test_known_answers_are_left_out_with_a_word(dapath, model):
    head, relation, tail = next(fact for fact in world()[0].triples() if fact[1] == "works_for")
    question = "predict", model, "--head", head, "-r", relation, "-k", 1000, "--paths", 1, "--json"
    without = dapath(*question)
    assert tail not in [row["entity"] for row in without.json] and "--include-known" in without.err
    assert [row["entity"] for row in dapath(*question, "--include-known").json if row["known"]] == [tail]


def test_a_file_of_queries(dapath, model, write):
    queries = write("queries.csv", [(employee_of(LONG), "works_for", "?"), ("", "speaks", "French")])
    rows = dapath("predict", model, "--queries", queries, "-k", 2, "--csv").csv
    expected = fitted().predict_many([(employee_of(LONG), "works_for"), (None, "speaks", "French")], k=2)
    assert [(int(row["query"]), int(row["rank"])) for row in rows] == [(0, 1), (0, 2), (1, 1), (1, 2)]
    assert [float(row["probability"]) for row in rows] == pytest.approx(
        list(expected["probability"]), abs=1e-5
    )


def test_a_bad_query_names_its_line(dapath, model, write):
    queries = write("queries.csv", [("?", "speaks", "French"), ("?", "speaks", "Frenhc")])
    assert re.search(
        r"line 3: Unknown entity 'Frenhc'.*'French'", dapath("predict", model, "--queries", queries).error
    )


def test_advice_on_queries_names_no_option_that_does_not_apply(dapath, model, write):
    queries = write("queries.csv", [("?", "speaks", "French")], header=("who", "relation", "what"))
    error = dapath("predict", model, "--queries", queries).error
    assert "head,relation,tail" in error and "--" not in error


def test_labels_are_shown_and_accepted_and_ids_are_kept(dapath, model, write):
    person = employee_of(FORMULA)
    labels = write("labels.csv", [(person, "Pat"), ("works_for", "job"), (FORMULA, "Sums")], ("id", "label"))
    question = "explain", model, "Pat", "job", "Sums", "--labels", labels
    assert "Pat -job-> Sums" in dapath(*question).out
    answer = dapath(*question, "--json").json
    assert (answer["head"], answer["head_label"], answer["entity"]) == (person, "Pat", FORMULA)
    assert answer["paths"][0]["text"].startswith("Pat ") and person in answer["paths"][0]["triples"][0]
    assert "'Sums'" in dapath("explain", model, "Pat", "job", "Sum", "--labels", labels).error


def test_a_shared_label_is_refused(dapath, model, write):
    labels = write("labels.csv", [("French", "Romance"), ("Italian", "Romance")], ("id", "label"))
    error = dapath("predict", model, "-r", "speaks", "--tail", "Romance", "--labels", labels).error
    assert "'French' and 'Italian'" in error


def test_another_graph_brings_new_entities(dapath, model, write):
    boss = next(head for head, *rest in world()[0].triples() if rest == ["works_for", FORMULA])
    more = write("more.csv", [*world()[0].triples(), (boss, "manages", "Nina"), ("Nina", "likes", "Rome")])
    result = dapath("predict", model, "--graph", more, "--head", "Nina", "-r", "works_for", "--json")
    assert result.json[0]["entity"] == FORMULA
    assert re.search("^Warning: .*likes", result.err, re.MULTILINE)


def test_suggest_prints_the_librarys_suggestions(dapath, model):
    rows = dapath("suggest", model, "-r", "speaks", "-k", 5, "--paths", 1, "--json").json
    table = fitted().suggest("speaks", k=5)
    for column in ("head", "tail", "probability", "share", "score", "reason"):
        assert [row[column] for row in rows] == list(table[column])
    assert {len(row["paths"]) for row in rows} == {1}
    assert {row["head"] for row in dapath("suggest", model, "--head", rows[0]["head"], "--json").json} == {
        rows[0]["head"]
    }


@pytest.mark.parametrize("name", AWKWARD)
def test_names_stay_text(dapath, model, name):
    question = "explain", model, employee_of(name), "works_for", name
    shown = dapath(*question, "--plot", "paths.png").out
    assert name.replace("\x1b", r"\x1b") in shown and "\x1b" not in shown
    assert Path("paths.png").read_bytes().startswith(b"\x89PNG")
    assert dapath(*question, "--json").json["entity"] == name
    assert dapath(*question, "--csv").csv[0]["entity"] == "'" * (name == FORMULA) + name


def test_an_error_spells_out_terminal_codes(dapath):
    assert r"\x1b[2J" in dapath("suggest", TERMINAL_CODE).error


def test_a_narrow_terminal_wraps_long_names_and_cuts_nothing(dapath, model, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "60")
    shown = dapath("explain", model, employee_of(LONG), "works_for", LONG, "--paths", 1).out
    shown = re.sub(r"\x1b\[[\d;]*m", "", shown)
    assert max(map(len, shown.splitlines())) <= 60
    assert "".join(shown.split()).count(LONG) == 2


def test_the_models_own_labels_are_used_and_outlast_other_facts(dapath, model, write, facts, monkeypatch):
    nodes = write("nodes.csv", [("French", "Français")], ("id", "label"))
    question = "predict", model, "-r", "speaks", "--tail", "Français", "--json"
    assert dapath(*question, "--graph", facts, "--nodes", nodes).json[0]["tail"] == "French"
    agent = fitted().with_graph(fitted().graph.with_nodes(nodes))
    monkeypatch.setattr("pyg_dapath.cli.model.load", lambda _: agent)
    for more in ([], ["--graph", facts]):
        assert dapath(*question, *more).json[0]["tail_label"] == "Français"


def test_both_ends_ask_for_the_relation(dapath, model, write):
    person = employee_of(FORMULA)
    assert (
        dapath("predict", model, "--head", person, "--tail", FORMULA, "--json").json[0]["relation"]
        == "works_for"
    )
    queries = write("queries.csv", [(person, "?", LONG), (person, "", FORMULA), (person, "works_for", "?")])
    rows = dapath("predict", model, "--queries", queries, "-k", 1, "--json").json
    assert [(row["relation"], row["tail"]) for row in rows if row["query"]] == [("works_for", FORMULA)] * 2
    assert (
        "line 2: exactly one"
        in dapath("predict", model, "--queries", write("two.csv", [(person, "?", "?")])).error
    )


def test_suggestions_are_narrowed_and_answers_typed(dapath, model, write):
    rows = dapath("suggest", model, "--tail", "French", "--min-probability", 0.1, "-k", 999, "--json").json
    assert {row["tail"] for row in rows} == {"French"} and min(row["probability"] for row in rows) >= 0.1
    typed = (
        "--nodes",
        write("nodes.csv", [(FORMULA, "firm"), (LONG, "firm")], ("id", "type")),
        "--type",
        "firm",
    )
    for question in (["suggest", model], ["predict", model, "--head", employee_of(MATH), "-r", "works_for"]):
        assert {row["tail"] for row in dapath(*question, *typed, "--json").json} == {FORMULA, LONG}
    test = write("test.csv", [(employee_of(name), "works_for", name) for name in (LONG, MATH)])
    assert [row["count"] for row in dapath("evaluate", model, test, *typed, "--json").json] == [1]


def test_the_missing_share_moves_probabilities(dapath, model):
    few, many = (dapath("suggest", model, "--missing-share", x, "--json").json[-1] for x in (0.001, 0.5))
    assert few["probability"] < many["probability"]


def test_explain_narrows_paths_and_lists_their_chains(dapath, model):
    question = "explain", model, *next(fact for fact in world()[1] if fact[1] == "speaks")

    def uses(*options):
        paths = dapath(*question, *options, "--json").json["paths"]
        return {any(fact[1] == "nationality" for fact in path["triples"]) for path in paths}

    assert (uses("--via", "nationality"), uses("--avoid", "nationality")) == ({True}, {False})
    path = max(dapath(*question, "--chains", 2, "--json").json["paths"], key=lambda path: path["chains"])
    first, second = (each["text"] for each in path["examples"])
    assert first == path["text"] != second
    assert f"{second}  (and {path['chains'] - 2} more like it)" in dapath(*question, "--chains", 2).out


def test_a_failed_drawing_leaves_the_old_one(dapath, model, monkeypatch):
    def fail(_, path, **__):
        Path(path).write_text("half")
        raise OSError(28, "No space left on device")

    Path("paths.png").write_text("old")
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", fail)
    assert "No space" in dapath("explain", model, "Lyon", "speaks", "French", "--plot", "paths.png").error
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
