"""Graphs from a file of facts, or from a folder of splits."""

from pathlib import Path
from typing import NamedTuple, TypedDict, Unpack

from pyg_dapath.graph.io.rdf import RDF_FORMATS, read_rdf
from pyg_dapath.graph.io.table import Table, read_table
from pyg_dapath.graph.io.text import FilePath, FormatError, extension
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph, Triple
from pyg_dapath.graph.numbering import number_tables

_SPLIT_NAMES = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "val", "dev"),
    "test": ("test", "testing"),
}


class ReadOptions(TypedDict, total=False):
    """How to read a file of facts. A column is given by its name or its number, counted from 1."""

    head: str | int | None
    relation: str | int | None
    tail: str | int | None
    head_type: str | int | None
    tail_type: str | int | None
    header: bool | None
    delimiter: str | None
    encoding: str


class Splits(NamedTuple):
    """The training facts, with every name of all three splits, and the facts that were held out."""

    graph: KnowledgeGraph
    valid: list[Triple]
    test: list[Triple]


def read_splits(path: FilePath, **options: Unpack[ReadOptions]) -> Splits:
    """Read a folder with train, valid and test files. A missing split is empty; one file is training."""
    return splits_of(read_fact_tables(path, **options))


def read_fact_tables(path: FilePath, **options: Unpack[ReadOptions]) -> dict[str, Table]:
    """The table of each split that ``path`` has. Each can ``describe()`` the columns that it took."""
    path = Path(path).expanduser()
    files = _split_files(path) if path.is_dir() else {"train": path}
    return {split: _read_facts(file, options) for split, file in files.items()}


def splits_of(tables: dict[str, Table]) -> Splits:
    """The graph and the held-out facts in the result of :func:`read_fact_tables`."""
    graph, *held_out = number_tables([tables[split] for split in _SPLIT_NAMES if split in tables])
    names = dict(zip((split for split in ("valid", "test") if split in tables), held_out, strict=True))
    valid, test = (names[split].triples() if split in names else [] for split in ("valid", "test"))
    return Splits(graph, valid, test)


def _read_facts(path: Path, options: ReadOptions) -> Table:
    if extension(path) not in RDF_FORMATS:
        return read_table(path, **options)
    for option, value in options.items():
        if option != "encoding" and value is not None:
            raise ValueError(f"{path}: the {option} option does not apply to RDF.")
    return read_rdf(path, options.get("encoding", "utf-8"))


def _split_files(folder: Path) -> dict[str, Path]:
    if (folder / "train.pairs").exists():
        raise FormatError(f"{folder}: this is a DeepPath task. Read it with read_deeppath_task.")
    files = sorted(path for path in folder.iterdir() if path.is_file())
    found = {}
    for split, stems in _SPLIT_NAMES.items():
        matches = [path for path in files if Path(path.name.lower().removesuffix(".gz")).stem in stems]
        if len(matches) > 1:
            raise FormatError(
                f"{folder}: both {matches[0].name} and {matches[1].name} could be the {split} file."
            )
        if matches:
            found[split] = matches[0]
    if "train" not in found:
        raise FileNotFoundError(f"{folder}: no training file, such as train.txt or train.csv.")
    return found
