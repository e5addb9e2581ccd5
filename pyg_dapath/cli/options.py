"""Options that several commands take."""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_type_hints

from typer import Argument, Option

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", type(None): "none"}


def file_option(*flags: str, help: str) -> Any:
    return Option(*flags, metavar="FILE", dir_okay=False, help=help)


def _column(role: str) -> Any:
    return Option(metavar="COLUMN", help=f"The name, or number from 1, of the facts' {role} column.")


def _share(meaning: str) -> Any:
    return Option(
        metavar="[RELATION=]SHARE", help=f"Your own figure for the share {meaning}. May be repeated."
    )


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that `dapath fit` wrote.")]
GraphFile = Annotated[
    Path | None,
    Option(metavar="PATH", help="Answer on these facts in place of the model's own, with no refit."),
]
LabelsFile = Annotated[
    Path | None, file_option(help="A table of id and label, to add to the model's own labels.")
]
Relations = Annotated[
    list[str] | None, Option("--relation", "-r", metavar="NAME", help="Only this relation. May be repeated.")
]
Types = Annotated[
    list[str] | None, Option("--type", metavar="NAME", help="Only answers of this type. May be repeated.")
]
FactCount = Annotated[int, Option("--top", "-k", metavar="N", min=1, help="How many facts.")]
Encoding = Annotated[str, Option(metavar="NAME", help="Of every text file that is read.")]
PathCount = Annotated[int, Option("--paths", metavar="N", min=1, help="The most paths for each answer.")]
Preset = Annotated[str, Option(metavar="NAME", help="fast, default, thorough or paper.")]
AgentName = Annotated[Literal["dapath", "mwalk"], Option("--agent", help="The method that finds the paths.")]
Cluster = Annotated[
    str | None, Option(metavar="ADDRESS", help="Share the work among a Ray cluster's workers; often auto.")
]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Override a setting. May be repeated.")
]
Device = Annotated[str, Option(metavar="NAME", help="Where the networks run, such as cuda.")]
Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same result.")]


@dataclass(frozen=True)
class Format:
    """How results are printed: as a table for people, unless one of these is set."""

    json: Annotated[bool, Option("--json", help="Print JSON.")] = False
    csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False

    def __post_init__(self) -> None:
        if self.json and self.csv:
            raise ValueError("Give --json or --csv, not both.")


@dataclass(frozen=True)
class Answering:
    """What a saved model answers from, where that is not its own."""

    graph: GraphFile = None
    labels: LabelsFile = None
    missing_share: Annotated[list[str] | None, _share("of all true facts that the graph lacks")] = None
    error_share: Annotated[list[str] | None, _share("of the graph's facts that are wrong")] = None


@dataclass(frozen=True)
class Reading:
    """How files of facts are read."""

    nodes: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="A table of id, label, description, type and attributes. May be repeated."
        ),
    ] = None
    head_column: Annotated[str | None, _column("head")] = None
    relation_column: Annotated[str | None, _column("relation")] = None
    tail_column: Annotated[str | None, _column("tail")] = None
    head_type_column: Annotated[str | None, _column("head type")] = None
    tail_type_column: Annotated[str | None, _column("tail type")] = None
    label_column: Annotated[str | None, _column("true-or-false")] = None
    relation_name: Annotated[
        str | None, Option(metavar="NAME", help="The relation of every row, where no column has it.")
    ] = None
    wide: Annotated[bool, Option("--wide", help="Each row is a head, and each column a relation.")] = False
    wide_relation: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="As --wide, with only this column as a relation. May be repeated."),
    ] = None
    column_type: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=TYPE", help="The type of a column's entities. May be repeated."),
    ] = None
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet of facts.")] = None
    header: Annotated[
        bool | None,
        Option("--header/--no-header", help="Whether the facts have a header. Found if not given."),
    ] = None
    delimiter: Annotated[
        str | None,
        Option(metavar="CHARACTER", help=r"Between the facts' cells; \t is a tab. Found if not given."),
    ] = None
    encoding: Encoding = "utf-8"

    def options(self) -> dict[str, Any]:
        """The keywords of the library's readers."""
        columns = {
            name.removesuffix("_column"): int(column) if column.isdecimal() else column
            for name, column in vars(self).items()
            if name.endswith("_column") and column is not None
        }
        delimiter = "\t" if self.delimiter == r"\t" else self.delimiter
        types = [assignment.rpartition("=") for assignment in self.column_type or []]
        if not all(map(all, types)):
            raise ValueError("--column-type takes COLUMN=TYPE, such as EmployeeID=employee.")
        return columns | {
            "relation_name": self.relation_name,
            "wide": self.wide_relation or self.wide,
            "column_types": {column: kind for column, _, kind in types} or None,
            "sheet": self.sheet,
            "header": self.header,
            "delimiter": delimiter,
            "encoding": self.encoding,
        }


def parse_overrides(agent: str, assignments: list[str] | None) -> dict[str, Any]:
    """The agent's keywords for some ``--set`` options."""
    return dict(_setting(agent, assignment) for assignment in assignments or [])


def _setting(agent: str, assignment: str) -> tuple[str, Any]:
    from pyg_dapath.agents.settings import KINDS
    from pyg_dapath.graph import Names

    name, is_assigned, text = (part.strip() for part in assignment.partition("="))
    if not is_assigned:
        raise ValueError(f"--set takes NAME=VALUE, not {assignment!r}.")
    kinds = get_type_hints(KINDS[agent][0])
    Names(kinds, "setting").id(name)
    if kinds[name] is str:
        return name, text
    allowed = getattr(kinds[name], "__args__", (kinds[name],))
    with suppress(ValueError):
        value = None if text.lower() == "none" else _literal(text.lower())
        if type(value) in allowed:
            return name, value
        if type(value) is int and float in allowed:
            return name, float(value)
    wanted = " or ".join(_KINDS[kind] for kind in allowed if kind in _KINDS)
    raise ValueError(f"{name} must be {wanted}, not {text!r}.")


def _literal(text: str) -> bool | int | float:
    with suppress(ValueError):
        return int(text)
    if text in ("true", "false"):
        return text == "true"
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number
