"""Answers, checked facts and doubts on standard output, with their evidence."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import starmap
from typing import Any

import pandas as pd
from rich.console import Group
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from pyg_dapath.agents import Answer, Path
from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import Format
from pyg_dapath.cli.output import plain_table, print_csv, print_json, show
from pyg_dapath.report.text import chains_note, chance_text, is_wide, printable

Labels = Mapping[str, str]

_FACT = ["head", "relation", "tail"]
_NAMED = ["entity", *_FACT]
_ALTERNATIVE = [f"alternative_{role}" for role in _FACT]
_MISSING = "how much it lacks", "--missing-share"
_WRONG = "how much of it is wrong", "--error-share"


def print_answers(
    answers: Sequence[Answer],
    labels: Labels,
    format: Format,
    leading: Mapping[str, Sequence[object]] | None = None,
    chains: int = 1,
) -> None:
    """``leading`` holds more columns, which come first."""
    leading = leading or {}
    before = [{name: column[row] for name, column in leading.items()} for row in range(len(answers))]
    if format.json or format.csv:
        rows = [first | answer_record(answer, labels) for first, answer in zip(before, answers, strict=True)]
        columns = [*leading, *_NAMED, "probability", "low", "high", "share", "score", "known", "reason"]
        _print_records(rows, columns, _NAMED, labels, format)
        return
    shown = []
    for first, answer in zip(before, answers, strict=True):
        fact = _fact(answer.triple, labels, answer.side, answer.known)
        why = (
            _paths(answer.paths, labels, chains) if answer.paths else _note(answer.with_labels(labels).reason)
        )
        chance = _chance(answer.probability, answer.low, answer.high)
        shown.append([*map(str, first.values()), chance, Group(fact, why)])
    _show_facts(
        [*leading, "probability"], "fact, then the weight of each path behind it", shown, "No answers."
    )
    _explain_ranges(((answer.low, answer.high) for answer in answers), *_MISSING)


def print_checks(table: pd.DataFrame, labels: Labels, format: Format) -> None:
    rows = table.to_dict("records")
    if format.json or format.csv:
        _print_records(rows, list(table.columns), _FACT, labels, format)
        return
    shown = []
    for row in rows:
        fact = _fact([row[role] for role in _FACT], labels, known=row["known"])
        why = [_note(row["reason"])] if "reason" in row else []
        shown.append([_chance(row["probability"], row["low"], row["high"]), Group(fact, *why)])
    _show_facts(["probability"], "fact", shown, "No facts.")
    _explain_ranges(zip(table["low"], table["high"], strict=True), *_MISSING)


def print_doubts(table: pd.DataFrame, labels: Labels, format: Format) -> None:
    rows = table[[*_FACT, "doubt", "low", "high", "reason", "alternative", "paths"]].to_dict("records")
    if format.json or format.csv:
        for row in rows:
            row["paths"] = [_path_record(path, labels, 1) for path in row["paths"]]
            if format.csv:
                row.update(zip(_ALTERNATIVE, row["alternative"] or [None] * 3, strict=True))
        named = _FACT + _ALTERNATIVE * format.csv
        _print_records(rows, [*_FACT, "doubt", "low", "high", "reason", *_ALTERNATIVE], named, labels, format)
        return
    shown = []
    for row in rows:
        fact = _fact([row[role] for role in _FACT], labels)
        shown.append([_chance(row["doubt"], row["low"], row["high"]), Group(fact, _note(row["reason"]))])
    _show_facts(["doubt"], "fact, then the evidence against it", shown, "No fact is in doubt.")
    _explain_ranges(zip(table["low"], table["high"], strict=True), *_WRONG)


def _chance(chance: float, low: float, high: float) -> str:
    return chance_text(chance, low, high).replace(" (", "\n(")


def _explain_ranges(ranges: Iterable[tuple[float, float]], unknown: str, option: str) -> None:
    if any(starmap(is_wide, ranges)):
        say(f"A range stands where the graph cannot show {unknown}.")
        say(f"To narrow it, give some 30 verdicts with dapath review, or your own figure with {option}.")


def answer_record(answer: Answer, labels: Labels, chains: int = 1) -> dict[str, object]:
    """Names stay as the graph has them, so that programs can join on them; sentences use the labels."""
    paths = [_path_record(path, labels, chains) for path in answer.paths]
    record = answer.to_dict() | {"reason": answer.with_labels(labels).reason, "paths": paths}
    return _with_labels(record, _NAMED, labels)


def _path_record(path: Path, labels: Labels, chains: int) -> dict[str, object]:
    record = path.to_dict() | {"text": str(path.with_labels(labels))}
    if chains > 1:
        record["examples"] = [_path_record(other, labels, 1) for other in path.examples(chains)]
    return record


def _with_labels(row: dict[Any, Any], named: list[str], labels: Labels) -> dict[Any, Any]:
    return row | {f"{name}_label": labels.get(row[name], row[name]) for name in named if labels}


def _print_records(
    rows: list[dict[Any, Any]], columns: list[str], named: list[str], labels: Labels, format: Format
) -> None:
    rows = [_with_labels(row, named, labels) for row in rows]
    if format.json:
        print_json(rows)
    else:
        print_csv([*columns, *(f"{name}_label" for name in named if labels)], rows)


def _show_facts(figures: list[str], heading: str, rows: Sequence[Sequence[Any]], if_none: str) -> None:
    if not rows:
        print(if_none)
        return
    columns = (Column(name, justify="right", no_wrap=True) for name in figures)
    table = plain_table(*columns, Column(heading, overflow="fold"))
    for row in rows:
        table.add_row(*row)
    show(table)


def _fact(fact: Sequence[str], labels: Labels, side: str | None = None, known: bool = False) -> Text:
    head, relation, tail = (printable(labels.get(name, name)) for name in fact)
    first, last = ("bold cyan" if side == end else "bold" for end in ("head", "tail"))
    return Text.assemble(
        (head, first), f" -{relation}-> ", (tail, last), (" (already known)" * known, "yellow")
    )


def _note(sentence: str) -> Padding:
    return Padding(Text(printable(sentence), "dim"), (0, 0, 0, 2), expand=False)


def _paths(paths: Sequence[Path], labels: Labels, chains: int) -> Table:
    grid = Table.grid(
        Column(justify="right", no_wrap=True, style="dim"), Column(overflow="fold"), padding=(0, 1)
    )
    for path in paths:
        listed = path.examples(chains) if chains > 1 else [path]
        for chain in listed:
            left = path.chains - len(listed) if chain is listed[-1] else 0
            note = f"  ({chains_note(left)})" if left > 0 else ""
            weight = f"{path.weight:+6.2f}" if chain is path else ""
            grid.add_row(weight, Text.assemble(printable(str(chain.with_labels(labels))), (note, "dim")))
    return grid
