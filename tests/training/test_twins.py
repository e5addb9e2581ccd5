import numpy as np
import pytest

from pyg_dapath import KnowledgeGraph
from pyg_dapath.training.lessons import plan_lessons
from pyg_dapath.training.twins import keep_rates, merge_twins

PEOPLE = range(100)
WORKS = [(f"p{i}", "works_for", f"c{i % 7}") for i in PEOPLE]
EMPLOYS = [(tail, "employs", head) for head, _, tail in WORKS[:95]]
MARRIED = [(f"p{i}", "married_to", f"p{i ^ 1}") for i in PEOPLE]
LEADS = [(head, "leads", tail) for head, _, tail in WORKS[:20]]
GRAPH = KnowledgeGraph.from_triples(WORKS + EMPLOYS + MARRIED + LEADS)
NO_EXAMPLES = np.empty((0, 3), np.int64), np.empty(0, bool)


def test_mirrors_and_symmetric_relations_merge_and_a_subset_does_not():
    assert merge_twins(GRAPH).tolist() == [0, 1, 1, 0, 4, 4, 6, 7]


def test_twins_are_held_out_together():
    syllabus = plan_lessons(GRAPH, merge_twins(GRAPH), list(range(8)), *NO_EXAMPLES, None, 0.2, seed=0)
    left, held_out = set(syllabus.graph.triples()), GRAPH.names(syllabus.held_out)
    twin = {"works_for": "employs", "employs": "works_for", "married_to": "married_to", "leads": "leads"}
    assert {relation for _, relation, _ in held_out} == set(twin)
    assert not left & {(t, twin[r], h) for h, r, t in held_out}
    assert sorted([*left, *held_out]) == sorted(GRAPH.triples())


@pytest.mark.parametrize(("twins_stay", "low", "high"), [(True, 0.9, 1.1), (False, 0.15, 0.16)])
def test_validation_facts_decide_how_often_a_twin_is_visible(twins_stay, low, high):
    graph = KnowledgeGraph.from_triples(WORKS[20:] + EMPLOYS[0 if twins_stay else 20 :], GRAPH.entities)
    keep = keep_rates(graph, merge_twins(graph), graph.ids(WORKS[:20]), list(range(graph.num_relations)))
    assert low <= keep[0][3] <= high
