import pandas as pd
import pytest

from pyg_dapath.datasets import demo_graph
from pyg_dapath.rules.links import derive_links, restating_columns

WORLD = demo_graph(400)


def cells(relation, form, facts):
    """A column that gives each head's tails."""
    rows = pd.DataFrame([fact for fact in facts if fact[1] == relation], columns=["id", "relation", "tail"])
    return rows.groupby("id")["tail"].agg(form).rename("copy").reset_index()


def restated(table):
    graph = WORLD.graph.with_nodes(table)
    found = restating_columns(graph, derive_links(graph))
    return {graph.relations[relation]: columns for relation, columns in found.items()}


FORMS = [
    ("works_for", "".join),
    ("works_for", lambda tails: f"Since year {tails.index[0]} on the payroll of {tails.iloc[0]}"),
    ("nationality", lambda tails: tails.iloc[0][::-1]),
    ("speaks", "|".join),
]


@pytest.mark.parametrize(("relation", "form"), FORMS, ids=["name", "sentence", "code", "list"])
def test_a_copy_of_the_known_facts_is_found_and_a_fuller_column_is_not(relation, form):
    assert restated(cells(relation, form, WORLD.graph.triples())) == {relation: {"copy"}}
    assert restated(cells(relation, form, WORLD.graph.triples() + WORLD.hidden)) == {}


def test_blanks_alone_are_not_enough():
    assert (
        restated(cells("works_for", lambda tails: f"desk {tails.index[0] % 7}", WORLD.graph.triples())) == {}
    )


def test_descriptions_that_tell_of_hidden_facts_stay():
    assert restated(WORLD.nodes) == {}
    assert restating_columns(WORLD.graph, derive_links(WORLD.graph)) == {}
