import os
import subprocess
import sys

import pytest

from pyg_dapath.cli import app


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("predic", "No such command"),
        ("fit", "FACTS"),
        ("fit nothing.csv", "nothing.csv: No such file"),
        ("fit facts.csv -r work_for", "'works_for'"),
        ("suggest nothing.dapath", "nothing.dapath: No such file"),
        ("suggest facts.csv", "not a pyg_dapath model"),
        ("suggest MODEL -k 0", "--top"),
        ("predict MODEL -r speaks", "exactly two of --head, --relation and --tail"),
        ("predict MODEL --head Lyon --tail France --type city", "a relation is asked for"),
        ("suggest MODEL --type city", "no entity types"),
        ("suggest MODEL --missing-share 2", "below 1"),
        ("explain MODEL Lyon speaks French --via Frenhc", "'French'"),
        ("review MODEL facts.csv", "head,relation,tail,verdict"),
        ("review MODEL facts.csv --facts facts.csv", "is an input"),
        ("review MODEL facts.csv -o new.csv --facts new.csv", "would be overwritten"),
        ("review MODEL facts.csv --facts facts.xlsx", ".csv, .tsv or .parquet"),
        ("predict MODEL --head Lyon --queries facts.csv", "takes the place of"),
        ("predict MODEL --head Lyno -r speaks", "'Lyon'"),
        ("predict MODEL --head Lyon -r located_in", "not learned"),
        ("explain MODEL Lyon speaks French --plot paths", "extension"),
    ],
)
def test_a_mistake_gets_one_line(dapath, model, facts, arguments, cause):
    assert cause in dapath(*(model if word == "MODEL" else word for word in arguments.split())).error


def test_help_lists_every_command_and_imports_nothing_heavy():
    names = [command.callback.__name__ for command in app.registered_commands]
    script = f"""
import sys
from pyg_dapath.cli import main
assert main([]) == 0 and all(main([name, "--help"]) == 0 for name in {names})
assert not {{"torch", "numpy", "pandas", "numba", "matplotlib"}} & sys.modules.keys()
"""
    shown = subprocess.run(
        [sys.executable, "-c", script], check=True, stdout=subprocess.PIPE, text=True
    ).stdout
    assert all(f"Usage: dapath {name}" in shown for name in names)


def test_a_closed_pipe_ends_quietly(model):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "pyg_dapath", "rules", model, "-k", "1"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, "")
