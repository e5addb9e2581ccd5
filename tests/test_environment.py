"""Other fits, processes, threads and settings of torch change no result."""

import multiprocessing
import random
import signal
import subprocess
import sys
import threading
import tracemalloc
from contextlib import suppress
from pathlib import Path
from shutil import copytree, ignore_patterns

import numpy as np
import pytest
import torch

import pyg_dapath
from pyg_dapath import DAPathAgent, KnowledgeGraph, MWalkAgent, load
from pyg_dapath.atomic import replacing
from pyg_dapath.datasets import demo_graph

DEMO = demo_graph(60)
RELATIONS = ["speaks", "works_for"]
TEST = [fact for fact in DEMO.hidden if fact[1] in RELATIONS]
AGENTS = {
    "policy": lambda: DAPathAgent("fast", walks=64, policy_width=8, embedding_epochs=1),
    "paper": lambda: DAPathAgent("paper", walks=64, policy_width=8, embedding_epochs=1, depth=3),
    "search": lambda: MWalkAgent("paper", episodes=8, horizon=2, simulations=4),
    "pg-walk": lambda: MWalkAgent("paper", episodes=8, horizon=2, method="pg-walk", distance_reward=True),
}
posix = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, timers and limits")


def scores(relations=RELATIONS, **options):
    return (
        DAPathAgent("fast")
        .fit(DEMO.graph, relations, **options)
        .score_all(relations[0], DEMO.graph.entities[-5:])
    )


def stop_after_one(event):
    if "relation" in event:
        raise KeyboardInterrupt


@pytest.mark.parametrize("other", ["gets ahead", "finishes", "differs"])
def test_fits_that_share_a_checkpoint_give_what_they_give_alone(other, tmp_path):
    def meanwhile(event):
        if event["stage"] == "scorers" and not event["done"]:
            with suppress(KeyboardInterrupt):
                callback = stop_after_one if other == "gets ahead" else None
                relations = ["born_in"] if other == "differs" else RELATIONS
                agent = DAPathAgent("fast").fit(
                    DEMO.graph, relations, checkpoint=tmp_path / "c", callback=callback
                )
                agent.save(tmp_path / "other.dapath")

    assert torch.equal(scores(checkpoint=tmp_path / "c", callback=meanwhile), scores())


def test_damaged_and_swapped_pieces_are_redone_and_other_code_ignores_them(tmp_path, monkeypatch):
    expected = scores(checkpoint=tmp_path)
    one, two, three, *_ = pieces = sorted(tmp_path.iterdir())
    three.write_bytes(two.read_bytes())
    one.write_bytes(one.read_bytes()[:-2000] + bytes(2000))
    assert torch.equal(scores(checkpoint=tmp_path), expected)
    monkeypatch.setattr("pyg_dapath.training.checkpoint.source_digest", lambda _: "the next release")
    scores(checkpoint=tmp_path)
    assert len(list(tmp_path.iterdir())) == 2 * len(pieces)


@pytest.mark.parametrize("kind", AGENTS)
def test_torchs_defaults_break_nothing(kind, tmp_path):
    torch.set_default_dtype(torch.float64)
    torch.use_deterministic_algorithms(True)
    try:
        with torch.device("meta"):
            agent = AGENTS[kind]().fit(DEMO.graph, RELATIONS)
            agent.save(tmp_path / "model")
            found = load(tmp_path / "model").score(TEST)
            assert len(agent.suggest(k=2)) == 2
    finally:
        torch.set_default_dtype(torch.float32)
        torch.use_deterministic_algorithms(False)
    torch.testing.assert_close(found, agent.score(TEST))


@pytest.mark.parametrize("kind", AGENTS)
def test_narrow_default_integers_break_nothing(kind, monkeypatch):
    """NumPy 1 on Windows makes 32-bit integers, and older torch scatters only by 64-bit ones."""

    class Narrow:
        def __getattr__(self, name):
            return getattr(np, name)

        def arange(self, *arguments, dtype=np.int32):
            return np.arange(*arguments, dtype=dtype)

    def strict(method):
        def checked(self, dim, index, *arguments, **options):
            assert index.dtype == torch.int64
            return method(self, dim, index, *arguments, **options)

        return checked

    expected = AGENTS[kind]().fit(DEMO.graph, RELATIONS).score(TEST)
    for name, module in list(sys.modules.items()):
        if name.startswith("pyg_dapath.") and ".kernels." not in name and "np" in vars(module):
            monkeypatch.setattr(module, "np", Narrow())
    for name in ("scatter_", "scatter_reduce", "scatter_reduce_", "gather"):
        monkeypatch.setattr(torch.Tensor, name, strict(getattr(torch.Tensor, name)))
    assert torch.equal(AGENTS[kind]().fit(DEMO.graph, RELATIONS).score(TEST), expected)


def test_a_device_without_double_precision_is_refused(monkeypatch):
    def empty(*_, dtype, **__):
        raise TypeError(f"Cannot convert a MPS Tensor to {dtype}")

    monkeypatch.setattr(torch, "empty", empty)
    with pytest.raises(ValueError, match=r"Cannot use the device 'mps'.*float64"):
        DAPathAgent(device="mps")


@pytest.fixture
def two_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


def listed_scores():
    return scores().tolist()


@posix
def test_a_forked_worker_fits_and_answers(two_threads):
    torch.ones(2**20).exp()  # starts OpenMP's threads
    expected = scores()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        torch.testing.assert_close(
            torch.tensor(pool.apply_async(listed_scores).get(120)), expected, atol=0.01, rtol=0
        )


def test_a_thread_that_starts_during_a_fit_gets_every_core(two_threads):
    seen = []

    def start_a_thread(event):
        if event["stage"] == "scorers" and event["done"] == event["total"]:
            thread = threading.Thread(target=lambda: seen.append(torch.get_num_threads()))
            thread.start()
            thread.join()

    scores(callback=start_a_thread)
    assert seen == [2]


@posix
def test_ctrl_c_arrives_as_itself():
    agent, questions = (
        DAPathAgent("fast").fit(DEMO.graph, ["speaks"]),
        [(e, "speaks") for e in DEMO.graph.entities],
    )
    agent.predict_many(questions)
    before, rng = signal.signal(signal.SIGALRM, signal.default_int_handler), random.Random(0)
    try:
        for _ in range(40):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, rng.uniform(0.001, 0.01), 0.2)
                try:
                    while True:
                        agent.predict_many(questions)
                finally:
                    signal.setitimer(signal.ITIMER_REAL, 0)
            assert torch.is_grad_enabled()
    finally:
        signal.signal(signal.SIGALRM, before)


@posix
def test_kernels_follow_a_change_in_another_file_and_run_with_no_room_for_a_cache(tmp_path):
    package = copytree(
        Path(pyg_dapath.__file__).parent, tmp_path / "pyg_dapath", ignore=ignore_patterns("__pycache__")
    )
    (package / "graph/__init__.py").write_text("")  # spares the import of torch
    (package / "kernels/probe.py").write_text(
        "from pyg_dapath.kernels.compile import kernel\n"
        "from pyg_dapath.kernels.constant import VALUE\n"
        "@kernel\ndef value():\n    return VALUE\n"
    )

    def run(value, first=""):
        (package / "kernels/constant.py").write_text(f"VALUE = {value}\n")
        script = f"{first}\nfrom pyg_dapath.kernels.probe import value\n"
        script += "print(value(), len(value.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", script], cwd=tmp_path, text=True).split()

    assert [run(1), run(1), run(2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
    assert run(3, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))") == ["3", "0"]


def test_a_failed_write_keeps_the_old_file_and_names_it(tmp_path):
    (path := tmp_path / "report.html").write_text("old")
    with pytest.raises(OSError, match=r"report\.html'$"), replacing(path) as partial:
        partial.write_text("cut o")
        raise OSError(28, "No space left on device")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_models_size_does_not_follow_the_relations_that_it_did_not_learn(tmp_path):
    def size_and_peak(relations):
        rng = random.Random(0)
        facts = [(rng.randrange(4000), i % 20, rng.randrange(4000)) for i in range(6000)]
        graph = KnowledgeGraph.from_triples(facts + [("unknown", i, "n/a") for i in range(relations)])
        tracemalloc.start()
        agent = DAPathAgent("fast").fit(graph, range(10))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        agent.save(tmp_path / "model")
        return np.array([(tmp_path / "model").stat().st_size, peak])

    size_and_peak(20)  # compiles
    assert (size_and_peak(3000) - size_and_peak(20) < 3000 * np.array([500, 5000])).all()
