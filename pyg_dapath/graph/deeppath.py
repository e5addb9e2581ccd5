"""DeepPath's file formats."""

import re
from pathlib import Path

from pyg_dapath.graph.task import Example

_PAIR = re.compile(r"thing\$(.+),thing\$(.+): ([+-])")


def read_pairs(path: Path, relation: str) -> list[Example]:
    """The labelled pairs of a ``.pairs`` file."""
    matches = map(_PAIR.fullmatch, path.read_text(encoding="utf-8").splitlines())
    return [(match[1], relation, match[2], match[3] == "+") for match in matches if match]
