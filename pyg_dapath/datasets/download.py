"""Files pinned to a commit and a checksum, kept in a cache."""

import os
import shutil
import zipfile
import zlib
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlparse
from urllib.request import url2pathname

import pooch

GITHUB = "https://raw.githubusercontent.com"

# Each is OWNER/REPO/COMMIT/FOLDER, under GITHUB or under a mirror.
ASTARNET = "DeepGraphLearning/AStarNet/4ebefdcafd73bcba7ce5754d3f6cd60cf340ec93/data"
CASCADER = "tsafavi/cascader/a4c10c567a5fbddf7c0e0f9af86f37097a69b7d3/data"
CODEX = "tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data"
GRAIL = "kkteru/grail/2a3dffa719518e7e6250e355a2fb37cd932de91e/data"
KG_BERT = "yao8839836/kg-bert/0b8f625108efcb9b43603b6840f2548ff3d3c973/data"
KB_REASONING = "wenhuchen/KB-Reasoning-Data/d2cfab1c1ddc2c6f6699aea57095c2d6fce46362"
MINERVA = "shehzaadzd/MINERVA/d2f44ad7b48490fe73627cdd357e1465d67d9d75/datasets/data_preprocessed"
MMKB = "mniepert/mmkb/dc1c89cac110ddbb9944d6ed5ab2b3c2339d320c"
OPENKE = "thunlp/OpenKE/64c4ec8157abfc39112772e9825a349091da45f1/benchmarks"
RED_GNN = "LARS-research/RED-GNN/e064161e8d2b8b3e0ed17d7a746cbcb43b3c327e/transductive/data"
STAR = "wangbo9719/StAR_KGC/a42a82c4a3510110e434611191b922ee0613495f/StAR/data"


class DownloadError(OSError):
    """A benchmark's file could not be fetched whole."""


@cache
def checksums() -> dict[str, str]:
    """The SHA-256 of every file that may be downloaded."""
    lines = Path(__file__).with_name("checksums.txt").read_text(encoding="utf-8").splitlines()
    return dict(line.split() for line in lines)


def fetch(file: str, folder: Path) -> None:
    """Make sure that ``folder / file`` has the right checksum, downloading it if need be."""
    mirror = os.environ.get("PYG_DAPATH_MIRROR") or GITHUB
    source = f"{mirror.rstrip('/')}/{file}"
    target = folder / file
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(source, checksums()[file], target.name, target.parent, downloader=_transfer)
    except ValueError as error:
        raise DownloadError(
            f"{source} was cut off or altered: its checksum is wrong, so it was not kept. "
            "Try again, or set PYG_DAPATH_MIRROR to a folder or URL with a good copy."
        ) from error
    except DownloadError as error:
        raise DownloadError(
            f"{error} Or set PYG_DAPATH_MIRROR to a folder or URL that holds OWNER/REPO/COMMIT/PATH, "
            f"as {GITHUB} does."
        ) from error


def fetch_zipped_folder(source: str, folder: Path) -> None:
    """Download an archive of one folder, named like the archive. ``folder`` appears whole or not at all."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        archive = Path(scratch, source.rpartition("/")[2])
        try:
            _transfer(source, str(archive), None)
            with zipfile.ZipFile(archive) as zipped:
                zipped.extractall(scratch)
        except DownloadError as error:
            raise DownloadError(f"{error} Or unzip a copy yourself, and rename it to {folder}.") from error
        except (zipfile.BadZipFile, zlib.error) as error:
            raise DownloadError(f"{source} was cut off or damaged, so it was not kept. Try again.") from error
        archive.with_suffix("").rename(folder)


def _transfer(source: str, target: str, _pooch: object) -> None:
    url = urlparse(source)
    is_remote = url.scheme in ("http", "https")
    try:
        if is_remote:
            pooch.HTTPDownloader(progressbar=True, chunk_size=2**15)(source, target, None)
        else:
            path = url2pathname(url.path) if url.scheme == "file" else os.path.expanduser(source)
            shutil.copyfile(path, target)
    except OSError as error:
        response = getattr(error, "response", None)
        cause = error.strerror or type(error).__name__ if response is None else f"HTTP {response.status_code}"
        advice = "your connection" if is_remote else "the folder"
        raise DownloadError(f"Could not fetch {source} ({cause}). Check {advice} and try again.") from error
