"""OpenKE's files. Each starts with a count, and facts are ids in the order head, tail, relation."""

from pathlib import Path

import numpy as np

from pyg_dapath.graph.io.table import Table, TextColumn
from pyg_dapath.graph.io.text import FormatError, error_at, read_text

OPENKE_SUFFIX = "2id"


def read_openke(path: Path, encoding: str = "utf-8") -> Table:
    """The facts of a file such as ``train2id.txt``, named by the two lists beside it if they are there."""
    lines = _lines(path, encoding)
    cells = [line.split() for line in lines.values()]
    for number, row in zip(lines, cells, strict=True):
        if len(row) != 3 or not "".join(row).isdecimal():
            raise error_at(path, number, "expected OpenKE's three ids: head, tail and relation.")
    ids = np.array(cells, dtype=np.int64).reshape(-1, 3)
    entities = _names(path.with_name("entity2id.txt"), ids[:, :2], encoding)
    relations = _names(path.with_name("relation2id.txt"), ids[:, 2], encoding)
    roles = {"head": (0, entities), "relation": (2, relations), "tail": (1, entities)}
    return Table(
        str(path),
        {role: TextColumn(ids[:, at], np.array(names, dtype=object)) for role, (at, names) in roles.items()},
        {role: f"column {at + 1}" for role, (at, _) in roles.items()},
        np.array(list(lines)),
        order=(entities, relations),
    )


def _lines(path: Path, encoding: str) -> dict[int, str]:
    """The lines below the count, by number."""
    numbered = enumerate(read_text(path, encoding).split("\n"), 1)
    lines = {number: line.strip() for number, line in numbered if line.strip()}
    if not lines:
        raise FormatError(f"{path}: no rows.")
    first = min(lines)
    if lines[first].isdecimal() and (count := int(lines.pop(first))) != len(lines):
        raise error_at(path, first, f"the count is {count:,}, but {len(lines):,} rows follow.")
    return lines


def _names(path: Path, used: np.ndarray, encoding: str) -> list[str]:
    """The names in order of id."""
    count = int(used.max(initial=-1)) + 1
    if not path.exists():
        return [str(number) for number in range(count)]
    names: dict[int, str] = {}
    for number, line in _lines(path, encoding).items():
        *name, position = line.rsplit(maxsplit=1)
        if not name or not position.isdecimal() or int(position) in names:
            raise error_at(path, number, "expected a name, and then an id of its own.")
        names[int(position)] = name[0]
    for missing in set(range(max(count, len(names)))) - names.keys():
        raise FormatError(f"{path}: no name has the id {missing}.")
    return [names[position] for position in range(len(names))]
