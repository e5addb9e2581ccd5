from collections import Counter

import pytest

from pyg_dapath.datasets import demo_graph


def pairs(graph, relation):
    return {(head, tail) for head, name, tail in graph.triples() if name == relation}


def test_hidden_facts_complete_the_same_world():
    demo, whole = demo_graph(), demo_graph(hidden=0).graph
    assert 8_000 <= len(demo.graph) < len(whole) <= 10_000
    assert sorted(demo.graph.triples() + demo.hidden) == sorted(whole.triples())
    assert len(demo.hidden) / len(whole) == pytest.approx(0.1, abs=0.01)
    assert demo.graph.entities == whole.entities


def test_the_seed_decides_everything():
    assert demo_graph(50).hidden == demo_graph(50).hidden != demo_graph(50, seed=1).hidden


def test_rules_hold_with_exceptions():
    graph = demo_graph(hidden=0).graph
    assert max(Counter(person for person, _ in pairs(graph, "born_in")).values()) == 1
    born_in, country = dict(pairs(graph, "born_in")), dict(pairs(graph, "located_in"))
    follows = [country[born_in[person]] == nation for person, nation in pairs(graph, "nationality")]
    assert 0.85 < sum(follows) / len(follows) < 0.98


def test_only_symmetric_relations_are_mirrored_and_they_are_hidden_both_ways():
    graph = demo_graph().graph
    by_relation = {relation: pairs(graph, relation) for relation in graph.relations}
    for relation, found in by_relation.items():
        backwards = {(tail, head) for head, tail in found}
        mirrors = [name for name, other in by_relation.items() if len(backwards & other) > len(found) / 2]
        if relation in ("married_to", "sibling_of"):
            assert backwards == found and mirrors == [relation]
        else:
            assert not mirrors


@pytest.mark.parametrize("size", [2, 3, 3000])
def test_every_person_has_a_name_of_their_own(size):
    assert len(dict(pairs(demo_graph(size, hidden=0).graph, "born_in"))) == size


def test_descriptions_name_some_hidden_employers_and_no_wrong_one():
    demo = demo_graph()
    description = demo.nodes.set_index("id")["description"]
    assert description.index.tolist() == demo.graph.entities
    hidden = [(head, tail) for head, relation, tail in demo.hidden if relation == "works_for"]
    named = [tail in description[head] for head, tail in hidden]
    assert named == ["Joined" in description[head] for head, _ in hidden]
    assert 0.3 < sum(named) / len(named) < 0.7
