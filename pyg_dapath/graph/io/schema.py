"""Which column plays which role."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

#: For some roles, a column's name or its number, counted from 1.
Chosen: TypeAlias = Mapping[str, str | int]

_ENDS = (
    "head/tail subject/object source/target source/destination from/to src/dst start/end "
    "entity1/entity2 node1/node2 e1/e2 subj/obj h/t s/o"
)
_PAIRS = [
    (head + suffix, tail + suffix)
    for head, tail in (pair.split("/") for pair in _ENDS.split())
    for suffix in ("", "id", "name", "entity", "node")
]
_RELATION_WORDS = [
    word + suffix
    for word in ("relation", "predicate", "relationship", "rel")
    for suffix in ("", "id", "name", "type")
]


@dataclass(frozen=True)
class Schema:
    """The columns that a kind of table has.

    Attributes:
        words: For each role, in the order of a file with no header, lists of the headers that name it. A
            list counts only if none before it matched.
        may_be_empty: The roles whose cells may be empty.
        on_request: The roles that are read only if an option names their column.
    """

    words: Mapping[str, Sequence[Sequence[str]]]
    may_be_empty: tuple[str, ...] = ()
    on_request: tuple[str, ...] = ()

    def chosen(self, options: Mapping[str, Any]) -> Chosen:
        """The options that choose a column."""
        roles = [*self.words, *self.on_request]
        for unknown in options.keys() - roles:
            raise TypeError(f"Unknown option {unknown!r}. The columns are {', '.join(roles)}.")
        return {role: options[role] for role in roles if options.get(role) is not None}

    def match(self, header: Sequence[str], chosen: Chosen) -> dict[str, list[int]]:
        """The positions of the columns that could play each role, and each role in ``chosen``."""
        folded = [_fold(cell) for cell in header]
        found = {role: _find(column, header) for role, column in chosen.items()}
        taken = {position for positions in found.values() for position in positions}
        # Last role first: "label" names the relation only in a table that has no role of that name.
        for role in reversed([role for role in self.words if role not in chosen]):
            free = [position for position in range(len(header)) if position not in taken]
            matches = ([at for at in free if folded[at] in words] for words in self.words[role])
            found[role] = next(filter(None, matches), [])
            taken.update(found[role])
        if "head" in found:
            # In "subject, predicate, object, source" the source is not a second head.
            pairs = [(h, t) for h in found["head"] for t in found["tail"] if (folded[h], folded[t]) in _PAIRS]
            if len(pairs) == 1:
                found["head"], found["tail"] = ([position] for position in pairs[0])
        return {role: found[role] for role in (*self.words, *chosen)}

    def resembles_header(self, cells: Sequence[str]) -> bool:
        """Whether a row has more header words than a row of data would."""
        named = sum(map(bool, self.match(cells, {}).values()))
        return named >= 2 or any(_fold(cell) in _RELATION_WORDS for cell in cells)


def _fold(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _find(column: str | int, header: Sequence[str]) -> list[int]:
    if isinstance(column, int):
        return [column - 1] if 1 <= column <= len(header) else []
    exact = [at for at, cell in enumerate(header) if cell == column]
    return exact or [at for at, cell in enumerate(header) if cell.casefold() == column.strip().casefold()]


def positions_of(found: Mapping[str, list[int]], header: Sequence[str], chosen: Chosen) -> dict[str, int]:
    """One column for each role, or a ``ValueError`` that says which role has none or several."""
    for role, positions in found.items():
        if len(positions) > 1:
            rivals = " and ".join(describe_column(at, header) for at in positions)
            raise ValueError(f"{rivals} could each be the {role}. Choose one with the {role} option.")
        if not positions:
            listed = ", ".join(map(repr, header[:12])) + (", ..." if len(header) > 12 else "")
            if role in chosen:
                raise ValueError(f"no column {chosen[role]!r} for the {role} among {listed}.")
            raise ValueError(f"cannot tell which of {listed} is the {role}. Name it with the {role} option.")
    roles_at: dict[int, str] = {}
    for role, (position,) in found.items():
        other = roles_at.setdefault(position, role)
        if other != role and not role.endswith("_type"):
            raise ValueError(
                f"{describe_column(position, header)} is given as both the {other} and the {role}."
            )
    return {role: position for role, (position,) in found.items()}


def describe_column(position: int, header: Sequence[str]) -> str:
    return f"column {position + 1}" + (f" ({header[position]!r})" if header else "")


FACTS = Schema(
    {
        "head": [[head for head, _ in _PAIRS]],
        "relation": [_RELATION_WORDS, ["edgetype", "property", "pred", "edge", "r", "p"], ["type", "label"]],
        "tail": [[tail for _, tail in _PAIRS]],
    },
    on_request=("head_type", "tail_type"),
)
QUERIES = Schema(FACTS.words, may_be_empty=("head", "tail"))
EXAMPLES = Schema({**FACTS.words, "label": [["label"], ["truth", "istrue", "correct", "y"]]})
LABELS = Schema(
    {
        "entity": [["entity", "entityid", "id"], ["key", "code", "iri", "uri", "node"], ["name"]],
        "label": [["label", "entitylabel"], ["name", "entityname", "title"]],
    }
)
