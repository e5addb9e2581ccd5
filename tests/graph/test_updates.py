import pytest

from pyg_dapath import KnowledgeGraph

AB, BC, CD = ("a", "r", "b"), ("b", "r", "c"), ("c", "s", "d")


@pytest.fixture
def graph():
    plain = KnowledgeGraph.from_triples([AB, BC])
    return KnowledgeGraph(plain.edge_index, plain.edge_type, plain.entities, plain.relations, "xxy")


def state(graph):
    return graph.entities, graph.entity_types, graph.triples(), graph.confirmed, graph.rejected


def test_new_names_come_last_and_a_second_application_changes_nothing(graph):
    once = graph.updated(add=[CD, AB], reject=[BC])
    assert state(once) == (list("abcd"), ["x", "x", "y", ""], [AB, CD], [CD, AB], [BC])
    assert state(once.updated(add=[CD, AB], reject=[BC])) == state(once)
    assert state(graph) == (list("abc"), list("xxy"), [AB, BC], [], [])


def test_a_later_verdict_replaces_an_earlier_one(graph):
    later = graph.updated(add=[AB], reject=[BC]).updated(add=[BC], reject=[AB])
    assert state(later)[2:] == ([BC], [BC], [AB])
    assert state(later.updated(remove=[BC]))[2:] == ([], [], [AB])


@pytest.mark.parametrize("other", ["reject", "remove"])
def test_opposite_changes_to_one_fact_name_it(graph, other):
    with pytest.raises(ValueError, match=r"\('a', 'r', 'b'\) is both added and"):
        graph.updated(add=[CD, AB], **{other: [AB]})


def test_other_facts_and_more_names_keep_the_verdicts(graph):
    graph = graph.updated(add=[AB], reject=[BC]).extended(["a", "z"], ["q"])
    assert state(graph.with_facts(graph.facts[:0])) == (list("abcz"), ["x", "x", "y", ""], [], [AB], [BC])
    assert graph.relations == ["r", "q"]
