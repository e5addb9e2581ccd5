"""A person's verdicts on facts, from the report's download or a spreadsheet."""

import warnings
from collections.abc import Iterator
from os import PathLike
from typing import NamedTuple

import numpy as np

from pyg_dapath.graph.io.dialects import FALSE, TRUE
from pyg_dapath.graph.io.graphs import Files
from pyg_dapath.graph.io.reading import read_table
from pyg_dapath.graph.io.schema import DECISIONS, without_options
from pyg_dapath.graph.io.spreadsheets import with_own_spelling
from pyg_dapath.graph.io.table import Table
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph, Triple, name_table
from pyg_dapath.graph.names import UnknownNameError

# Left out: "-", which is typed for "no" and for "not yet" alike.
_VERDICTS: dict[str, bool | None] = {
    **dict.fromkeys([*TRUE, "accept", "accepted", "keep", "correct", "right"], True),
    **dict.fromkeys([*set(FALSE) - {"-"}, "reject", "rejected", "incorrect", "wrong"], False),
    **dict.fromkeys(["", "?", "skip", "undecided", "unsure"]),
}


class Decisions(NamedTuple):
    """Facts under the graph's names, each once."""

    accepted: list[Triple]
    rejected: list[Triple]
    #: How many rows have no verdict.
    undecided: int


def read_decisions(
    path: Files, graph: KnowledgeGraph, *, strict: bool = True, encoding: str = "utf-8"
) -> Decisions:
    """Read one or more tables of head, relation, tail and verdict. Two verdicts on a fact must agree.

    A name that the graph lacks is an error or, unless ``strict``, has its rows left out with a warning.
    """
    first: dict[Triple, tuple[bool, str]] = {}
    undecided = 0
    for file in [path] if isinstance(path, str | PathLike) else path:
        with without_options("Use one sheet, with the header head,relation,tail,verdict."):
            table = read_table(file, DECISIONS, encoding=encoding)
        is_decided = np.array([verdict is not None for verdict in _verdicts(table)], bool)
        undecided += int((~is_decided).sum())
        table = _of_known_names(with_own_spelling(table.take(is_decided), graph), graph, strict)
        facts = map(tuple, name_table(table, graph).tolist())
        for row, (fact, verdict) in enumerate(zip(facts, _verdicts(table), strict=True)):
            place = f"{table.source}, {table.unit} {table.lines[row]}"
            earlier, where = first.setdefault(fact, (bool(verdict), place))
            if earlier != verdict:
                here, there = ("accepted", "rejected") if verdict else ("rejected", "accepted")
                raise table.error(row, f"{fact} is {here} here, and {there} in {where}. Keep one of the two.")
    accepted = [fact for fact, (is_true, _) in first.items() if is_true]
    return Decisions(accepted, [fact for fact, (is_true, _) in first.items() if not is_true], undecided)


def _verdicts(table: Table) -> Iterator[bool | None]:
    for row, cell in enumerate(table.columns["verdict"].text()):
        if (word := cell.strip().lower()) not in _VERDICTS:
            advice = "Write accept for a true fact and reject for a false one, or leave it empty."
            raise table.error(row, f"{cell!r} in {table.taken['verdict']} is no verdict. {advice}")
        yield _VERDICTS[word]


def _of_known_names(table: Table, graph: KnowledgeGraph, strict: bool) -> Table:
    is_known = graph.ids(table, strict=False).min(axis=1) >= 0
    unknown = np.flatnonzero(~is_known)
    try:
        graph.ids(table.take(unknown[:1]))
    except UnknownNameError as cause:
        error = table.error(unknown[0], str(cause))
        if strict:
            raise error from cause
        note = f"Left out {len(unknown):,} of {len(table):,} decisions, whose names the graph lacks."
        warnings.warn(f"{note} {error}", stacklevel=3)
    return table.take(is_known)
