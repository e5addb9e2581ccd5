import subprocess
import sys
from pathlib import Path

from pyg_dapath import load

SCRIPT = """
import importlib, logging, os, pkgutil, random, signal, sys, threading, warnings

reached = []
network = ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto")
sys.addaudithook(lambda event, arguments: event in network and reached.append(arguments))

# A plain install has none of these.
sys.modules.update(dict.fromkeys(["matplotlib", "ogb", "ray", "openpyxl", "pyoxigraph"]))
sys.modules["sentence_transformers"] = None

# What these change as they are imported is their own affair.
import jinja2, networkx, numba, numpy, pandas, pooch, rich.progress, scipy.sparse, typer
import torch, torch_geometric


def settings():
    return {
        "environment": dict(os.environ),
        "warnings": list(warnings.filters),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "hooks": (sys.excepthook, signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)),
        "threads": (threading.active_count(), torch.get_num_threads()),
        "random": (random.getstate(), numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
        "torch": (torch.get_default_dtype(), torch.is_grad_enabled()),
        "determinism": torch.are_deterministic_algorithms_enabled(),
        "numpy": (numpy.geterr(), numpy.get_printoptions()),
    }


before = settings()
import pyg_dapath

for module in pkgutil.walk_packages(pyg_dapath.__path__, "pyg_dapath."):
    if not module.name.endswith("__main__"):
        try:
            importlib.import_module(module.name)
        except ImportError as error:
            assert "Pictures need matplotlib" in str(error), module.name
changed = [name for name, value in settings().items() if value != before[name]]
assert not changed and not reached, (changed, reached)
assert "pyg_dapath.report.page" in sys.modules
"""


def test_importing_needs_no_extra_touches_no_network_and_changes_no_setting():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_answering_from_a_saved_model_does_not_wait_for_pyg(tmp_path):
    model = tmp_path / "model.dapath"
    load(Path(__file__).parents[1] / "agents" / "fixtures" / "version1.dapath").save(model)
    script = (
        "import sys; from pyg_dapath.cli import main; "
        "main(['predict', sys.argv[1], '--head', 'p0', '--relation', 'speaks']); "
        "assert not {'torch_geometric', 'networkx', 'torch._dynamo'} & set(sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script, model], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "l0" in result.stdout
