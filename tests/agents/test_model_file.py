from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from pyg_dapath import load, records
from pyg_dapath.agents import ModelFileError

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture
def saved(agent, tmp_path):
    agent.save(tmp_path / "model.dapath")
    return tmp_path / "model.dapath"


def test_a_loaded_agent_is_the_same(agent, demo, saved):
    loaded = load(saved)
    assert type(loaded) is type(agent)
    assert torch.equal(loaded.score(demo.hidden), agent.score(demo.hidden))
    assert loaded.predict(*demo.hidden[0][:2]) == agent.predict(*demo.hidden[0][:2])
    assert (loaded.settings, loaded.history) == (agent.settings, agent.history)
    assert (loaded.graph.triples(), loaded.graph.entities) == (agent.graph.triples(), agent.graph.entities)
    assert loaded.quality.equals(agent.quality)
    assert loaded.rates.equals(agent.rates)
    assert loaded.audit("speaks", k=3)["doubt"].equals(agent.audit("speaks", k=3)["doubt"])
    assert loaded.rules("speaks").equals(agent.rules("speaks"))


def test_version_1_still_opens():
    agent = load(FIXTURES / "version1.dapath")
    best = agent.predict("p0", "speaks")[0]
    assert best.entity == "l0"
    assert best.paths[0].triples == [("p0", "lives_in", "c0"), ("c0", "language", "l0")]
    assert (best.score, best.share) == pytest.approx((10.1106, 1.0000), abs=1e-3)


@pytest.mark.parametrize(("name", "score"), [("committee", 10.812), ("mwalk", 6.918)])
def test_version_2_still_opens(name, score):
    best = load(FIXTURES / f"version2-{name}.dapath").predict("p0", "speaks")[0]
    assert best.paths[0].triples == [("p0", "lives_in", "c0"), ("c0", "language", "l0")]
    assert best.score == pytest.approx(score, abs=2e-3)


@pytest.mark.parametrize("size", [0, 5, 100, -1])
def test_a_cut_off_file_is_refused(saved, size):
    saved.write_bytes(saved.read_bytes()[:size])
    with pytest.raises(ModelFileError, match="cut off"):
        load(saved)


def test_a_file_with_any_block_zeroed_is_refused(dapath, tmp_path):
    dapath.save(path := tmp_path / "model.dapath")
    whole = path.read_bytes()
    for start in range(0, len(whole) - 512, len(whole) // 20):
        if any(whole[start : start + 512]):
            path.write_bytes(whole[:start] + bytes(512) + whole[start + 512 :])
            with pytest.raises(ModelFileError, match=r"model\.dapath"):
                load(path)


def test_foreign_and_newer_files_are_refused(saved):
    save_file({"weight": np.zeros(3)}, saved)
    with pytest.raises(ModelFileError, match="not a pyg_dapath model"):
        load(saved)
    save_file({"weight": np.zeros(3)}, saved, {"pyg_dapath": "99"})
    with pytest.raises(ModelFileError, match="newer format version 99"):
        load(saved)


def test_paths_that_would_overrun_the_index_are_refused(saved):
    record, _ = records.read_record(saved)
    model = record["model"]["relation_models"][0]["rules"]
    model.get("members", [model])[0]["paths"][-1, 0] = 10**6
    records.write_record(saved, record)
    with pytest.raises(ModelFileError, match="damaged"):
        load(saved)


def test_saving_over_a_private_file_keeps_it_private(agent, saved):
    saved.chmod(0o600)
    agent.save(saved)
    assert saved.stat().st_mode & 0o777 == 0o600


def test_a_failed_save_leaves_the_old_file(agent, saved, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match=r"model\.dapath"):
        agent.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_scores_are_the_same_on_cuda(agent, demo, saved):
    torch.testing.assert_close(
        load(saved, "cuda").score(demo.hidden), agent.score(demo.hidden), atol=1e-3, rtol=0
    )


def test_version_3_still_opens():
    agent = load(FIXTURES / "version3.dapath")
    best = agent.predict("p0", "speaks")[0]
    assert (best.entity, agent.graph.labels["p0"]) == ("l0", "Ada")
    assert best.score == pytest.approx(17.844, abs=2e-3)
    assert (agent.graph.rejected, len(agent.graph.confirmed)) == ([("p0", "speaks", "l1")], 1)


def test_version_4_still_opens():
    best = load(FIXTURES / "version4.dapath").predict("p0", "speaks")[0]
    assert best.entity == "l0"
    assert best.score == pytest.approx(11.276, abs=2e-3)


@pytest.mark.parametrize("path", sorted(FIXTURES.iterdir()), ids=lambda path: path.stem)
def test_a_file_of_any_version_has_a_fact_model_that_a_save_keeps(path, tmp_path):
    agent = load(path)
    best, *others = agent.predict("p0", "speaks")
    assert best.high > 0.8
    assert all(best.probability > 10 * other.probability for other in others)
    assert agent.rates.loc["speaks", "wrong_rests_on"] == "the graph"
    agent.save(tmp_path / "model")
    assert load(tmp_path / "model").predict("p0", "speaks")[0] == best
