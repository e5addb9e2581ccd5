"""Build the wheel, install it outside the checkout, and run it."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = ["pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation", "--wheel-dir", folder, ROOT]
    subprocess.run([sys.executable, "-m", *build], check=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_package_and_nothing_else(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert {name.split("/")[0] for name in names} == {"pyg_dapath"}
    templates = [f"report/templates/{path.name}" for path in (ROOT / "pyg_dapath/report/templates").iterdir()]
    assert {f"pyg_dapath/{name}" for name in ("py.typed", "datasets/checksums.txt", *templates)} <= names


def test_the_demo_runs_where_nothing_can_be_written_beside_the_package(wheel, tmp_path):
    home, cache = tmp_path / "environment", tmp_path / "home"
    environment = {
        name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "NUMBA_CACHE_DIR")
    }
    environment |= {"HOME": str(cache), "XDG_CACHE_HOME": str(cache)}

    def run(program, *arguments):
        command = [home / "bin" / program, *arguments]
        result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result

    venv.create(home, symlinks=True)
    site = next(home.glob("lib/*/site-packages"))
    # This lends torch and the rest. It does not lend an editable install, which is itself a .pth file.
    (site / "lent.pth").write_text(sysconfig.get_path("purelib"))
    run(
        "python",
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--ignore-installed",
        "--no-compile",
        wheel,
    )
    package = site / "pyg_dapath"
    assert (
        Path(run("python", "-c", "import pyg_dapath; print(*pyg_dapath.__path__)").stdout.strip()) == package
    )

    # Permissions do not stop root, but a file in the place of each cache folder stops anyone.
    for source in list(package.rglob("__init__.py")):
        shutil.rmtree(source.with_name("__pycache__"), ignore_errors=True)
        source.with_name("__pycache__").touch()
    installed = set(package.rglob("*"))

    first = run("dapath", "demo", "--people", "100", "--save", "demo")
    assert "hidden facts" in first.stdout and "compiling" in first.stderr
    assert "compiling" not in run("dapath", "report", "demo/model.dapath").stderr
    assert 'class="suggestion"' in (tmp_path / "report.html").read_text("utf-8")
    assert set(package.rglob("*")) == installed
