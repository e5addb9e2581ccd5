"""The HTML report: one page that needs nothing beside it."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined

from pyg_dapath.agents import Agent
from pyg_dapath.agents.answers import suggested_answers
from pyg_dapath.agents.inputs import listed_names
from pyg_dapath.atomic import FilePath, write_text
from pyg_dapath.report.text import chains_note, figure, printable, short_names

_RULES_A_RELATION = 5
# With fewer held-out facts than this, a relation's score is mostly luck.
_FEW_HELD_OUT = 10
# Where a long name without spaces is best wrapped.
_LINE_BREAKS = re.compile("(?<=[_/:])")


def write_report(
    agent: Agent,
    path: FilePath,
    *,
    relations: Iterable[object] | None = None,
    k: int = 200,
    labels: Mapping[str, str] | None = None,
    title: str = "Knowledge graph",
) -> None:
    """Write the top suggestions with their evidence, the quality of each relation, and its rules.

    Args:
        agent: A fitted agent.
        path: The HTML file.
        relations: Those to report on; by default all that were learned.
        k: How many suggestions.
        labels: Readable names for entities and relations. The search finds both.
        title: The page's heading.
    """
    chosen = agent.relations if relations is None else list(dict.fromkeys(map(str, listed_names(relations))))
    answers = suggested_answers(agent.suggest(chosen, k=k))
    rules = {relation: agent.rules(relation)[:_RULES_A_RELATION].to_dict("records") for relation in chosen}
    names = [*agent.graph.relations, *chosen]
    names += [step.relation for found in rules.values() for rule in found for step in rule["steps"]]
    for answer in answers:
        names += [*answer.triple, *(entity for chain in answer.paths for entity in chain.entities)]
    quality = agent.quality.loc[chosen].sort_values("mrr", ascending=False, kind="stable")

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    shown = short_names(names) | dict(labels or {})
    environment.filters |= {
        "label": lambda name: printable(shown[name]),
        "pieces": _LINE_BREAKS.split,
        "printable": printable,
        "figure": figure,
        "chains_note": chains_note,
    }
    page = environment.get_template("report.html").render(
        title=title,
        agent=agent,
        answers=answers,
        suggested=Counter(answer.relation for answer in answers),
        quality=quality.to_dict("index"),
        rules=rules,
        few=_FEW_HELD_OUT,
    )
    write_text(path, page)
