"""The HTML report: one page that needs nothing beside it."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from pyg_dapath.agents import Agent, NotLearnedError, Path
from pyg_dapath.agents.answers import Value
from pyg_dapath.agents.doubts import Entity, Relation
from pyg_dapath.agents.inputs import listed_names
from pyg_dapath.atomic import FilePath, write_text
from pyg_dapath.graph.io.spreadsheets import csv_line
from pyg_dapath.report.text import figure, is_wide, likelihood, printable, range_in_words
from pyg_dapath.report.trust import trust_in
from pyg_dapath.report.wording import Variable, Wording, pattern, percent

_RULES_A_RELATION, _PATHS_A_ROW, _CHAINS_A_PATH = 5, 3, 12
# Where a long name without spaces is best wrapped.
_LINE_BREAKS = re.compile("(?<=[_/:])")

Row = dict[Any, Any]


def write_report(
    agent: Agent,
    path: FilePath,
    *,
    relations: Iterable[object] | None = None,
    k: int = 200,
    doubts: int = 50,
    labels: Mapping[str, str] | None = None,
    title: str = "Knowledge graph",
) -> None:
    """Write a page on which a person accepts and rejects missing and doubtful facts, given the evidence.

    Args:
        agent: A fitted agent.
        path: The HTML file.
        relations: Those to report on; by default all that were learned.
        k: How many suggestions.
        doubts: The most doubtful facts to list. With 0, the graph is not audited.
        labels: Readable names for entities and relations, besides the graph's own. The search finds both.
        title: The page's heading.
    """
    graph = agent.graph
    chosen = agent.relations if relations is None else list(dict.fromkeys(map(str, listed_names(relations))))
    missing = list(map(_with_chains, agent.suggest(chosen, k=k).to_dict("records")))
    doubtful = _doubtful(agent, None if relations is None else chosen, doubts)
    quality = agent.quality.loc[chosen].sort_values("mrr", ascending=False, kind="stable")
    trust = {name: trust_in(row) for name, row in quality.to_dict("index").items()}
    trust = dict(sorted(trust.items(), key=lambda item: not item[1].is_proven))
    rules = {relation: _rules(agent, relation) for relation in chosen}

    rows = missing + (doubtful or [])
    paths: list[Path] = [chain for row in rows for chains in row["chains"] for chain in chains]
    paths += [rule["example"] for found in rules.values() for rule in found if rule["example"]]
    paths += [piece for row in doubtful or [] for piece in row["reason"] if isinstance(piece, Path)]
    names = [row[end] for row in rows for end in ("head", "tail")]
    names += [name for row in doubtful or [] for name in row["alternative"] or ()]
    names += [entity for each in paths for entity in each.entities]
    page = _environment().get_template("report.html")
    text = page.render(
        title=title,
        agent=agent,
        words=Wording(graph, [*chosen, *names], graph.labels | dict(labels or {})),
        missing=missing,
        doubtful=doubtful,
        asked={"missing": k, "doubtful": doubts},
        trust=trust,
        place={relation: at for at, relation in enumerate(trust)},
        rules=rules,
        # The same for a graph before and after a review, so that its marks outlast a newer page.
        graph_key=hashlib.sha256(ascii([graph.entities, graph.relations]).encode()).hexdigest()[:16],
    )
    write_text(path, text)


def _with_chains(row: Row) -> Row:
    """Adds the first few chains of each of the row's first few paths."""
    return row | {"chains": [path.examples(_CHAINS_A_PATH) for path in row["paths"][:_PATHS_A_ROW]]}


def _doubtful(agent: Agent, relations: list[str] | None, k: int) -> list[Row] | None:
    """``None`` for a model that cannot audit."""
    try:
        rows = agent.audit(relations, k).to_dict("records") if k else []
    except NotLearnedError:
        return None
    return [_with_chains(row) | {"reason": row["case"]} for row in rows]


def _rules(agent: Agent, relation: str) -> list[Row]:
    table = agent.rules(relation, examples=_RULES_A_RELATION)[:_RULES_A_RELATION]
    return table[table["weight"] > 0].to_dict("records")


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = csv_line, figure, is_wide, likelihood, pattern, percent, printable, range_in_words
    environment.filters |= {each.__name__: each for each in filters} | {"pieces": _LINE_BREAKS.split}
    for kind in (Entity, Path, Relation, Value, Variable):
        environment.tests[kind.__name__.lower()] = lambda value, kind=kind: isinstance(value, kind)
    return environment
