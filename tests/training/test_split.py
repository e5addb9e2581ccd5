import numpy as np
import pytest
from hypothesis import given
from reference import edges_of
from strategies import graphs

from pyg_dapath import KnowledgeGraph
from pyg_dapath.rules.equivalence import Overlaps, merge_equivalent
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.settings import SharedSettings
from pyg_dapath.training.split import Supervision, split_facts
from pyg_dapath.training.visibility import Visibility

PEOPLE = range(100)
WORKS = [(f"p{i}", "works_for", f"c{i % 7}") for i in PEOPLE]
EMPLOYS = [(tail, "employs", head) for head, _, tail in WORKS[:95]]
MARRIED = [(f"p{i}", "married_to", f"p{i ^ 1}") for i in PEOPLE]
LEADS = [(head, "leads", tail) for head, _, tail in WORKS[:20]]
GRAPH = KnowledgeGraph.from_triples(WORKS + EMPLOYS + MARRIED + LEADS)
NOTHING = np.empty((0, 3), np.int64)


def merged(graph):
    return merge_equivalent(Overlaps.of(graph.index), np.arange(2 * graph.num_relations))


@given(graphs())
def test_overlaps_equal_the_intersections_of_sets(graph):
    edges, types = edges_of(graph.facts.tolist()), range(2 * graph.num_relations)
    pairs = [{(a, b) for (a, own), ends in edges.items() for b in ends if own == t and a != b} for t in types]
    expected = {
        (s, t): len(pairs[s] & pairs[t]) for s in types for t in types if s != t and pairs[s] & pairs[t]
    }
    assert {(s, t): shared for s, t, shared, *_ in zip(*Overlaps.of(graph.index), strict=True)} == expected


def test_mirrors_and_symmetric_relations_merge_and_a_subset_does_not():
    assert merged(GRAPH).tolist() == [0, 1, 1, 0, 4, 4, 6, 7]


def test_twins_are_held_out_together():
    split = split_facts(
        GRAPH,
        merged(GRAPH),
        Overlaps.of(GRAPH.index),
        Supervision(list(range(8)), NOTHING, NOTHING, None),
        SharedSettings(holdout=0.2),
        seed=0,
    )
    left, held_out = set(split.graph.triples()), GRAPH.names(split.held_out)
    twin = {"works_for": "employs", "employs": "works_for", "married_to": "married_to", "leads": "leads"}
    assert {relation for _, relation, _ in held_out} == set(twin) - {"leads"}
    assert {data.edge_type for data in split.folds} == {6, 7}
    assert not left & {(t, twin[r], h) for h, r, t in held_out}
    # Nobody leads a company without working for it, so that fact is missing too.
    assert {r for _, r, _ in set(GRAPH.triples()) - left - set(held_out)} <= {"leads"}


@pytest.mark.parametrize(("twins_stay", "low", "high"), [(True, 0.9, 1.1), (False, 0.15, 0.16)])
def test_validation_facts_decide_how_often_a_twin_is_visible(twins_stay, low, high):
    graph = KnowledgeGraph.from_triples(WORKS[20:] + EMPLOYS[0 if twins_stay else 20 :], GRAPH.entities)
    visibility = Visibility.like(
        graph.ids(WORKS[:20]), PathGraph.of(graph, merged(graph)), Overlaps.of(graph.index)
    )
    assert low <= visibility.rates.look_up(np.array([0]), np.array([3])).item() <= high
