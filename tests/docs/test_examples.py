"""Run each page's examples in order, in an empty folder.

Blocks marked ``python`` and ``sh`` are run. Mark one ``py`` or ``bash`` if it installs, downloads or is slow.
"""

import re
import shlex
import subprocess
from contextlib import redirect_stdout
from pathlib import Path

import pytest

from pyg_dapath.cli import main

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text("utf-8"))
]


def run_shell(line):
    words = shlex.split(line, comments=True)
    if words[:1] != ["dapath"]:
        return subprocess.run(line, shell=True).returncode
    # In this process, which has already imported torch.
    if words[-2] != ">":
        return main(words[1:])
    with open(words[-1], "w") as file, redirect_stdout(file):
        return main(words[1:-2])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block.groups()
        if language == "python":
            # Blank lines in front, so that a traceback points into the page.
            exec(compile("\n" * text.count("\n", 0, block.start(2)) + code, page, "exec"), names)
        else:
            for line in code.replace("\\\n", "").splitlines():
                assert run_shell(line) == 0, line
