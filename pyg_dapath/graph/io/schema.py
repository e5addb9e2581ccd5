"""Which column plays which role."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from pyg_dapath.graph.io import headers
from pyg_dapath.graph.io.headers import fold
from pyg_dapath.graph.io.text import FormatError

#: For some roles, a column's name or its number, counted from 1.
Chosen: TypeAlias = Mapping[str, str | int]
#: For each role, the positions of the columns that could play it.
Found: TypeAlias = dict[str, list[int]]


@dataclass(frozen=True)
class Schema:
    """The columns that a kind of table has.

    Attributes:
        words: For each role, in the order of a file with no header, lists of the headers that name it. A
            list counts only if none before it matched.
        optional: The same for the roles that a table may lack.
        may_be_empty: The roles whose cells may be empty, besides the optional ones.
        advice: What else to try when the columns cannot be told apart.
    """

    words: Mapping[str, Sequence[Sequence[str]]]
    optional: Mapping[str, Sequence[Sequence[str]]] = field(default_factory=dict)
    may_be_empty: tuple[str, ...] = ()
    advice: str = ""

    def chosen(self, options: Mapping[str, Any]) -> Chosen:
        """The options that choose a column."""
        roles = [*self.words, *self.optional]
        for unknown in options.keys() - roles:
            raise TypeError(f"Unknown option {unknown!r}. The columns are {', '.join(roles)}.")
        return {role: options[role] for role in roles if options.get(role) is not None}

    def in_order(self, width: int) -> list[str]:
        """The roles of so many columns that have no names."""
        return list(self.words)

    def match(self, header: Sequence[str], chosen: Chosen) -> Found:
        """The candidates for each required or chosen role, and for each optional one that has any."""
        folded = [fold(cell) for cell in header]
        found = {role: _find(column, header) for role, column in chosen.items()}
        # Last role first: "label" names the relation only in a table that has no role of that name.
        for role, tiers in [*reversed(list(self.words.items())), *self.optional.items()]:
            if role not in chosen:
                free = _free(found, folded)
                matches = ([at for at in free if folded[at] in words] for words in tiers)
                found[role] = next(filter(None, matches), [])
        self._complete(found, header, chosen)
        roles = (*self.words, *(role for role in self.optional if found[role] or role in chosen))
        return {role: found[role] for role in roles if role in found}

    def _complete(self, found: Found, header: Sequence[str], chosen: Chosen) -> None:
        """Settle what the headers, taken one at a time, leave open."""

    def positions(self, header: Sequence[str], chosen: Chosen, in_order: bool = False) -> dict[str, int]:
        """One column for each role, or a ``ValueError`` that says which role has none or several.

        Args:
            in_order: Take the columns in the usual order, if their names do not say otherwise.
        """
        found = self.match(header, chosen)
        if in_order or headers.is_numbered(header):
            named = [at for at, cell in enumerate(header) if not headers.is_index(cell)]
            usual = {role: [at] for role, at in zip(self.in_order(len(named)), named, strict=False)}
            agrees = all(at in ([], usual.get(role)) for role, at in found.items())
            if agrees and len(usual) == len(named):
                found = {role: [] for role in self.in_order(len(named))} | usual
        for role, positions in found.items():
            if len(positions) > 1:
                rivals = " and ".join(describe_column(at, header) for at in positions)
                raise ValueError(f"{rivals} could each be the {role}. Choose one with the {role} option.")
            if not positions:
                listed = ", ".join(map(repr, header[:12])) + (", ..." if len(header) > 12 else "")
                if role in chosen:
                    raise ValueError(f"no column {chosen[role]!r} for the {role} among {listed}.")
                cause = f"cannot tell which of {listed} is the {role}. Name it with the {role} option."
                raise ValueError(cause + self.advice)
        roles_at: dict[int, str] = {}
        for role, (at,) in found.items():
            other = roles_at.setdefault(at, role)
            if other != role and not role.endswith("_type"):
                raise ValueError(
                    f"{describe_column(at, header)} is given as both the {other} and the {role}."
                )
        return {role: at for role, (at,) in found.items()}

    def resembles_header(self, cells: Sequence[str]) -> bool:
        """Whether a row has more header words than a row of data would."""
        named = sum(map(bool, self.match(cells, {}).values()))
        return named >= 2 or any(fold(cell) in headers.SURE_WORDS for cell in cells)


class TripleSchema(Schema):
    """A table with a head and a tail."""

    def _complete(self, found: Found, header: Sequence[str], chosen: Chosen) -> None:
        folded = [fold(cell) for cell in header]
        # In "subject, predicate, object, source" the source is not a second head.
        pairs = [
            (h, t) for h in found["head"] for t in found["tail"] if (folded[h], folded[t]) in headers.ENDS
        ]
        if len(pairs) == 1:
            found["head"], found["tail"] = ([at] for at in pairs[0])
        # KGX has a relation beside its predicate.
        relations = found.get("relation", [])
        if [folded[at] for at in found["head"]] == ["subject"] and len(relations) > 1:
            found["relation"] = [at for at in relations if folded[at] == "predicate"] or relations
        # A lone source_type says where a fact came from.
        if not ((found["head_type"] and found["tail_type"]) or {"head_type", "tail_type"} & chosen.keys()):
            found["head_type"] = found["tail_type"] = []


class FactSchema(TripleSchema):
    """Facts, whose relation may be the one column that is left, or have no column."""

    def in_order(self, width: int) -> list[str]:
        return ["head", "tail"] if width == 2 else [*self.words, "label"][: max(len(self.words), width)]

    def _complete(self, found: Found, header: Sequence[str], chosen: Chosen) -> None:
        super()._complete(found, header, chosen)
        if found.get("relation", True) or "relation" in chosen or not (found["head"] and found["tail"]):
            return
        left = [at for at in _free(found, header) if not headers.is_index(header[at])]
        left = [at for at in left if fold(header[at]) != "id"]
        if not left or fold(header[found["head"][0]]) == ":start_id":
            del found["relation"]
        elif len(left) == 1 and fold(header[left[0]]) not in headers.EDGE_ATTRIBUTES:
            found["relation"] = left


class NodeSchema(Schema):
    """A row for each entity."""

    def in_order(self, width: int) -> list[str]:
        return ["entity", "label"]

    def _complete(self, found: Found, header: Sequence[str], chosen: Chosen) -> None:
        # A database's table starts with its key: ProductID, ProductName.
        key = re.fullmatch(r"([\w ]+?)(?:[_ ]id|I[dD])", header[0]) if header else None
        if key and "entity" not in chosen and all(fold(header[at]) == "name" for at in found["entity"]):
            named = [at for at, cell in enumerate(header) if fold(cell) == fold(key[1]) + "name"]
            found["entity"], found["label"] = [0], found["entity"] or found["label"] or named


def _free(found: Found, header: Sequence[str]) -> list[int]:
    taken = {at for positions in found.values() for at in positions}
    return [at for at in range(len(header)) if at not in taken]


def _find(column: str | int, header: Sequence[str]) -> list[int]:
    if isinstance(column, int):
        return [column - 1] if 1 <= column <= len(header) else []
    exact = [at for at, cell in enumerate(header) if cell == column]
    return exact or [at for at, cell in enumerate(header) if cell.casefold() == column.strip().casefold()]


def describe_column(position: int, header: Sequence[str]) -> str:
    return f"column {position + 1}" + (f" ({header[position]!r})" if header else "")


@contextmanager
def without_options(advice: str) -> Iterator[None]:
    """Where the caller has no options to set, give this advice in place of any that names one."""
    try:
        yield
    except FormatError as error:
        sentences = re.split(r"(?<=\.) ", str(error))
        kept = [each for each in sentences if "encoding" in each or not re.search(r"\boptions?\b", each)]
        if len(kept) == len(sentences) or not kept:
            raise
        raise FormatError(" ".join([*kept, advice])) from None


_TRIPLE = {"head": headers.HEAD, "relation": headers.RELATION, "tail": headers.TAIL}
_TYPES = {"head_type": headers.HEAD_TYPE, "tail_type": headers.TAIL_TYPE}
_BESIDE_FACTS = {**_TYPES, "negated": headers.NEGATED, "label": headers.TRUTH}

FACTS = FactSchema(
    _TRIPLE,
    _BESIDE_FACTS,
    advice=" If all rows have one relation, give it with the relation_name option."
    " If each column is a relation, set the wide option."
    " If the rows describe entities, give the file with the nodes option.",
)
#: Facts whose relation is given apart.
EDGES = FactSchema({"head": headers.HEAD, "tail": headers.TAIL}, _BESIDE_FACTS)
QUERIES = TripleSchema(_TRIPLE, _TYPES, may_be_empty=("head", "relation", "tail"))
DECISIONS = TripleSchema({**_TRIPLE, "verdict": headers.VERDICT}, _TYPES, may_be_empty=("verdict",))
EXAMPLES = TripleSchema({**_TRIPLE, "label": headers.TRUTH}, {**_TYPES, "negated": headers.NEGATED})
NODES = NodeSchema(
    {"entity": headers.ENTITY},
    {"label": headers.LABEL, "description": headers.DESCRIPTION, "type": headers.TYPE},
)
LABELS = NodeSchema({"entity": headers.ENTITY, "label": headers.LABEL}, may_be_empty=("label",))
#: A row for each head, and a column for each relation.
WIDE = Schema({"head": []})
