"""One small fitted agent, whose companies have names that every kind of output could take for code."""

from functools import cache

import pandas as pd

from pyg_dapath import DAPathAgent, KnowledgeGraph
from pyg_dapath.datasets import demo_graph

FORMULA = "=SUM(A1)"
RICH_MARKUP = "[/bold]:smile:[red]"
TERMINAL_CODE = "\x1b[2Jwiped"
HTML = '"></script><img src=x onerror="document.title=1">'
MATH = r"$\nosuch{$"
LONG = "x" * 150 + "END"
AWKWARD = [FORMULA, RICH_MARKUP, TERMINAL_CODE, HTML, MATH, LONG]


@cache
def world():
    """The graph and its hidden facts."""
    demo = demo_graph(150)
    employers = dict.fromkeys(tail for _, relation, tail in demo.hidden if relation == "works_for")
    renamed = dict(zip(employers, AWKWARD, strict=False))
    known, hidden = (
        [tuple(renamed.get(name, name) for name in fact) for fact in facts]
        for facts in (demo.graph.triples(), demo.hidden)
    )
    return KnowledgeGraph.from_triples(known), hidden


@cache
def fitted():
    return DAPathAgent("fast", max_hops=3).fit(world()[0], ["works_for", "speaks", "official_language"])


@cache
def mistaken():
    """The same agent, on a graph with types in which one person has the wrong employer, and that fact."""
    graph, _ = world()
    person = next(head for head, *rest in graph.triples() if rest == ["works_for", FORMULA])
    facts = [
        (person, "works_for", LONG) if fact == (person, "works_for", FORMULA) else fact
        for fact in graph.triples()
    ]
    people = {head for head, relation, _ in facts if relation in ("born_in", "lives_in", "speaks")}
    types = pd.DataFrame({"id": sorted(people), "type": "person"})
    return fitted().with_graph(KnowledgeGraph.from_triples(facts).with_nodes(types)), (
        person,
        "works_for",
        LONG,
    )


def employee_of(company):
    """Someone whose job at this company is hidden."""
    return next(head for head, relation, tail in world()[1] if (relation, tail) == ("works_for", company))


AWKWARD_GRAPHS = {
    "one fact": [("a", "r", "b")],
    "one loop": [("a", "r", "a")],
    "ten facts": [(i, f"r{i % 3}", (3 * i + 1) % 7) for i in range(10)],
    "duplicates and loops": [("a", "r", "b"), ("a", "r", "b"), ("b", "r", "b"), ("b", "s", "a")],
    "complete": [(i, "r", j) for i in range(5) for j in range(5)],
    "symmetric": [fact for i in range(20) for fact in ((i, "r", i + 20), (i + 20, "r", i))],
    "hub": [("hub", "has", i) for i in range(100_000)] + [(0, "likes", 1)],
}
