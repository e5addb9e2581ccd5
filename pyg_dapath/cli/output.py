"""Results on standard output: tables for people, JSON and CSV for programs."""

import csv
import io
import json
import math
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from pyg_dapath.agents import Answer
from pyg_dapath.cli.options import Format
from pyg_dapath.report.text import chains_note, figure, printable

_ANSWER_COLUMNS = ["entity", "head", "relation", "tail", "probability", "share", "score", "known", "reason"]
_NAMED_COLUMNS = _ANSWER_COLUMNS[:4]
# In a pipe or a file, a row stays on one line.
_UNWRAPPED = 100_000
_FORMULA = re.compile(r"[\t\r]|\s*[=+@-]")
_SIGNED_NUMBER = re.compile(r"[+-]\d+(\.\d+)?")


def print_table(table: pd.DataFrame, format: Format) -> None:
    rows = table.to_dict("records")
    if format.json:
        print_json(rows)
    elif format.csv:
        _print_csv(list(table.columns), rows)
    else:
        shown = _table(
            *(
                Column(name, justify="right", no_wrap=True)
                if pd.api.types.is_numeric_dtype(table[name])
                else Column(name, overflow="fold")
                for name in table.columns
            )
        )
        for row in rows:
            shown.add_row(*(Text(printable(x) if isinstance(x, str) else figure(x)) for x in row.values()))
        _show(shown)


def print_answers(
    answers: Sequence[Answer],
    labels: Mapping[str, str],
    format: Format,
    leading: Mapping[str, Sequence[object]] | None = None,
) -> None:
    """``leading`` holds more columns, which come first."""
    leading = leading or {}
    before = [{name: column[row] for name, column in leading.items()} for row in range(len(answers))]
    if format.json or format.csv:
        rows = [first | answer_record(answer, labels) for first, answer in zip(before, answers, strict=True)]
        if format.json:
            print_json(rows)
        else:
            labelled = [f"{name}_label" for name in _NAMED_COLUMNS if labels]
            _print_csv([*leading, *_ANSWER_COLUMNS, *labelled], rows)
    elif answers:
        figures = (Column(name, justify="right", no_wrap=True) for name in [*leading, "probability"])
        shown = _table(*figures, Column("fact, then the weight of each path behind it", overflow="fold"))
        for first, answer in zip(before, answers, strict=True):
            cells = [*map(str, first.values()), f"{answer.probability:.2f}"]
            shown.add_row(*cells, _fact_and_paths(answer.with_labels(labels)))
        _show(shown)
    else:
        print("No answers.")


def answer_record(answer: Answer, labels: Mapping[str, str]) -> dict[str, object]:
    """Names stay as the graph has them, so that programs can join on them; sentences use the labels."""
    if not labels:
        return answer.to_dict()
    labelled = answer.with_labels(labels)
    paths = [
        path.to_dict() | {"text": str(readable)}
        for path, readable in zip(answer.paths, labelled.paths, strict=True)
    ]
    names = {f"{name}_label": getattr(labelled, name) for name in _NAMED_COLUMNS}
    return answer.to_dict() | {"reason": labelled.reason, "paths": paths} | names


def print_json(value: object) -> None:
    print(json.dumps(_finite(value), indent=2, allow_nan=False))


def _finite(value: object) -> object:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _print_csv(columns: list[str], rows: Sequence[Mapping[Any, object]]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    writer, is_terminal = csv.writer(sys.stdout), sys.stdout.isatty()
    writer.writerow(columns)
    writer.writerows([_csv_cell(row[name], is_terminal) for name in columns] for row in rows)


def _csv_cell(value: object, is_terminal: bool) -> object:
    if not isinstance(value, str):
        return _finite(value)
    if _FORMULA.match(value) and not _SIGNED_NUMBER.fullmatch(value):
        value = f"'{value}"  # or a spreadsheet would run it
    return printable(value) if is_terminal else value


def _fact_and_paths(answer: Answer) -> Table:
    head, relation, tail = map(printable, answer.triple)
    styles = ("bold cyan", "bold") if answer.side == "head" else ("bold", "bold cyan")
    fact = Text.assemble((head, styles[0]), f" -{relation}-> ", (tail, styles[1]))
    fact.append(" (already known)" * answer.known, "yellow")
    paths = Table.grid(
        Column(justify="right", no_wrap=True, style="dim"), Column(overflow="fold"), padding=(0, 1)
    )
    for path in answer.paths:
        note = f"  ({chains_note(path.chains)})" if path.chains > 1 else ""
        paths.add_row(f"{path.weight:+6.2f}", Text.assemble(printable(str(path)), (note, "dim")))
    if not answer.paths:
        paths.add_row(" ", Text(printable(answer.reason), "dim"))
    cell = Table.grid(Column(overflow="fold"))
    cell.add_row(fact)
    cell.add_row(paths)
    return cell


def _table(*columns: Column) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def _show(table: Table) -> None:
    console = Console()
    if not console.is_terminal:
        console.width = _UNWRAPPED
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())
