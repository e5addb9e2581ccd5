import csv
import io
import json
from typing import NamedTuple

import pytest
from awkward_world import fitted, world

from pyg_dapath.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=pytest.fail)

    @property
    def csv(self):
        assert self.code == 0, self.err
        return list(csv.DictReader(io.StringIO(self.out)))

    @property
    def error(self):
        """The one line of a refusal."""
        (line,) = (line for line in self.err.splitlines() if line.startswith("Error: "))
        assert self.code != 0 and self.out == "" and self.err.endswith(f"{line}\n")
        return line


@pytest.fixture
def dapath(capsys, monkeypatch, tmp_path):
    """Runs a command in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return Result(main(list(map(str, arguments))), *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, rows, header=("head", "relation", "tail")):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([header, *rows])
        return path

    return write


@pytest.fixture
def facts(write):
    return write("facts.csv", world()[0].triples())


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "world.dapath"
    fitted().save(path)
    return path
