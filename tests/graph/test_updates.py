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
    once = graph.updated(accept=[CD, AB], reject=[BC])
    assert state(once) == (list("abcd"), ["x", "x", "y", ""], [AB, CD], [CD, AB], [BC])
    assert state(once.updated(accept=[CD, AB], reject=[BC])) == state(once)
    assert state(graph) == (list("abc"), list("xxy"), [AB, BC], [], [])


def test_a_later_verdict_replaces_an_earlier_one(graph):
    later = graph.updated(accept=[AB], reject=[BC]).updated(accept=[BC], reject=[AB])
    assert state(later)[2:] == ([BC], [BC], [AB])
    assert state(later.updated(remove=[BC]))[2:] == ([], [], [AB])


@pytest.mark.parametrize("other", ["reject", "remove"])
@pytest.mark.parametrize("one", ["add", "accept"])
def test_opposite_changes_to_one_fact_name_it(graph, one, other):
    with pytest.raises(ValueError, match=rf"\('a', 'r', 'b'\) is both {one}ed and"):
        graph.updated(**{one: [CD, AB], other: [AB]})


def test_an_added_fact_is_no_verdict_and_lifts_a_rejection(graph):
    later = graph.updated(reject=[BC]).updated(add=[BC, CD])
    assert state(later)[2:] == ([AB, BC, CD], [], [])
    assert not len(later.reviewed)


def test_a_verdict_remembers_whether_the_graph_held_its_fact(graph):
    once = graph.updated(accept=[CD, AB], reject=[BC])
    for later in (once, once.updated(accept=[BC], reject=[CD]).extended(["z"])):
        assert later.names(later.reviewed[:, :3]) == [CD, AB, BC]
        assert later.reviewed[:, 3].tolist() == [0, 1, 1]


def test_other_facts_and_more_names_keep_the_verdicts(graph):
    graph = graph.updated(accept=[AB], reject=[BC]).extended(["a", "z"], ["q"])
    assert state(graph.with_facts(graph.facts[:0])) == (list("abcz"), ["x", "x", "y", ""], [], [AB], [BC])
    assert graph.relations == ["r", "q"]
