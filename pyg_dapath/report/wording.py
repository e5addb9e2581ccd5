"""What the page calls entities, relations, chances and chains."""

import re
from collections.abc import Iterable, Mapping, Sequence

from pyg_dapath.agents import Path
from pyg_dapath.agents.answers import Step, Value
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.report.text import printable, short_names
from pyg_dapath.rules.links.base import IS_NAMED

#: One hop of a path, in the direction in which it is stored.
Clause = tuple[str, Step, str]


class Variable(str):
    """A letter that stands for any entity in a rule."""


class Wording:
    """Labels and types for a page. Entities are numbered as they are first shown, for its script."""

    def __init__(self, graph: KnowledgeGraph, shown: Iterable[str], labels: Mapping[str, str]) -> None:
        self._graph, self._labels, self._short = graph, labels, short_names([*graph.relations, *shown])
        self.numbers: dict[str, int] = {}

    def label(self, name: str) -> str:
        return printable(self._labels.get(name) or self._short.get(name, name))

    def verb(self, relation: str) -> str:
        """A relation as it reads in a sentence."""
        label = self.label(relation)
        return label if relation in self._labels else re.sub(r"(?<=\w)_(?=\w)", " ", label)

    def number(self, entity: str) -> int:
        return self.numbers.setdefault(entity, len(self.numbers))

    def type_of(self, entity: str) -> str:
        types = self._graph.entity_types
        if types is None or isinstance(entity, Value | Variable):
            return ""
        kind = types[self._graph.entities.id(entity)]
        return printable(short_names([kind])[kind])

    def clauses(self, path: Path) -> list[Clause]:
        """A path's hops, less those that only say that Acme is named "Acme"."""
        hops = zip(path.entities, path.steps, path.entities[1:], strict=False)
        every = [(to, step, at) if step.inverse else (at, step, to) for at, step, to in hops]
        return [clause for clause in every if not self._is_obvious(*clause)] or every

    def _is_obvious(self, entity: str, step: Step, value: str) -> bool:
        is_naming = step.is_link and step.relation == IS_NAMED
        return is_naming and value.strip('"').casefold() == self.label(entity).casefold()

    def counted(self, chains: Sequence[Path], total: int) -> str:
        """How many chains a path has: "12 genes" where each is through another gene, or else "12 ways"."""
        stops = [set(column) for column in zip(*(chain.entities for chain in chains), strict=True)]
        varying = [column for column in stops if len(column) > 1]
        is_exact = len(varying) == 1 and (len(chains) == total or len(stops) == 3)
        kinds = set(map(self.type_of, varying[0])) if is_exact else set()
        if len(kinds) == 1 and re.fullmatch("[A-Za-z ]+", kind := kinds.pop()):
            return f"through {total:,} {_plural(kind.lower())}"
        return f"in {total:,} ways"


def _plural(noun: str) -> str:
    if noun in ("person", "people"):
        return "people"
    if re.search("(ss|x|ch|sh)$", noun):
        return f"{noun}es"
    return re.sub("(?<=[^aeiou])y$", "ie", noun).removesuffix("s") + "s"


def pattern(steps: Sequence[Step]) -> Path:
    """A rule as a path from A to B, through C, D and so on."""
    first, last, *between = (Variable(chr(ord("A") + at)) for at in range(len(steps) + 1))
    return Path((first, *between, last), tuple(steps), 0.0, 1)


def percent(chance: float) -> str:
    return ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"
