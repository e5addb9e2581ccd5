import json

import pytest

from pyg_dapath.cli import main
from pyg_dapath.datasets import NELL995, CoDEx, Inductive


def run(capsys, *arguments):
    code = main(["benchmark", *map(str, arguments)])
    return code, *capsys.readouterr()


def test_tasks_with_seeds_and_ablations(benchmark, capsys, tmp_path):
    benchmark(NELL995)
    small = [word for x in ("walks=256", "embedding_epochs=0", "policy_width=16") for word in ("--set", x)]
    choices = ["--task", "teamPlaySports", "--seed", 0, "--seed", 1, "--without", "none", "--without", "gru"]
    code, out, _ = run(
        capsys, "nell-995", "--preset", "fast", *small, *choices, "--json", tmp_path / "r.json"
    )
    results = json.loads((tmp_path / "r.json").read_text())
    runs = [(run["seed"], run["settings"]["gru"]) for run in results["runs"]]
    assert (code, runs) == (0, [(0, True), (0, False), (1, True), (1, False)])
    assert all(run["overall"]["map"] > 0.8 and run["overall"]["seconds"] > 0 for run in results["runs"])
    assert "torch" in results["versions"]
    assert all(figure in out for figure in ("0.789", "0.806", "0.796", "±"))


def test_the_inductive_protocol(benchmark, capsys):
    benchmark(Inductive, "wn18rr")
    code, out, _ = run(capsys, "wn18rr-v1", "--preset", "fast")
    both = next(line for line in out.splitlines() if line.startswith("both"))
    assert code == 0
    assert float(both.split()[1]) > 0.65


@pytest.mark.parametrize("arguments", [["nell"], ["umls", "--without", "everything"]])
def test_an_unknown_choice_lists_the_known_ones(capsys, arguments):
    code, _, error = run(capsys, *arguments)
    assert code == 1
    assert "Choose from" in error


def test_mwalk_is_shown_beside_its_poster(benchmark, capsys):
    benchmark(NELL995)
    choices = ["--agent", "mwalk", "--task", "teamPlaySports", "--without", "q", "--set", "episodes=64"]
    code, out, _ = run(capsys, "nell-995", "--preset", "fast", *choices)
    assert code == 0
    assert any(line.split()[:2] == ["PG-Walk", "0.889"] for line in out.splitlines())


def test_codex_with_nodes_reports_accuracy_on_hard_negatives(benchmark, capsys, tmp_path):
    benchmark(CoDEx, "s")
    code, out, _ = run(capsys, "codex-s", "--preset", "fast", "--nodes", "--json", tmp_path / "r.json")
    results = json.loads((tmp_path / "r.json").read_text())
    assert code == 0 and results["nodes"] and results["runs"][0]["overall"]["accuracy"] > 0.75
    assert "With the node table" in out and "(published: 0.843)" in out


def test_an_encoder_needs_a_node_table(benchmark, capsys):
    code, _, error = run(capsys, "umls", "--encoder", "any")
    assert code == 1 and "UMLS has no node table" in error
