"""Names on their way to a spreadsheet, and back."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pyg_dapath.graph.io.cells import clean
from pyg_dapath.graph.io.table import Table, TextColumn
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph
from pyg_dapath.graph.names import Names

# A name that already has quotes in front gets one more, so that no two names are written alike.
_FORMULA = re.compile(r"'*([\t\r]|\s*[=+@-])")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def escaped(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def csv_line(cells: Iterable[str]) -> str:
    """Escaped cells as a row of CSV, with no line end."""
    line = io.StringIO()
    csv.writer(line).writerow(map(escaped, cells))
    return line.getvalue().removesuffix("\r\n")


def with_own_spelling(table: Table, graph: KnowledgeGraph) -> Table:
    """Facts whose names are the graph's again, where escaping or the reader's cleaning changed them."""
    columns, entities = dict(table.columns), _changed(graph.entities)
    for role in ("head", "relation", "tail"):
        known = graph.relations if role == "relation" else graph.entities
        changed = _changed(known) if role == "relation" else entities
        codes, names = columns[role].codes, columns[role].names.copy()
        for code in np.flatnonzero(columns[role].used()):
            cell = names[code]
            meant = changed.get(cell, []) + [cell] * (cell in known and escaped(cell) == cell)
            if len(meant) > 1:
                cause = (
                    f"{cell!r} could be {' or '.join(map(ascii, meant))}, which a table cannot tell apart."
                )
                raise table.error(int(np.argmax(codes == code)), cause)
            names[code] = meant[0] if meant else cell
        columns[role] = TextColumn(codes, names)
    return replace(table, columns=columns)


def _changed(names: Names) -> dict[str, list[str]]:
    """The names that are read back as other text, under that text."""
    changed = defaultdict(list)
    for name in names:
        if (cell := clean(re.sub("\r\n?", "\n", escaped(name)))) != name:
            changed[cell].append(name)
    return changed
