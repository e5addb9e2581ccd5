import pytest
from awkward_world import FORMULA, employee_of, fitted

from pyg_dapath import Answer, KnowledgeGraph, Path
from pyg_dapath.agents.answers import Step

FACTS = [("Bo", "knows", "Ada"), ("Bo", "works_for", "Acme"), ("Cy", "knows", "Bo"), ("Bo", "manages", "Ada")]
PATHS = [
    Path(("Ada", "Bo", "Acme"), (Step(relation, True), Step("works_for", False)), weight, 1)
    for relation, weight in (("manages", 3.0), ("knows", 1.0))
]


def answer(paths=PATHS):
    return Answer("Ada", "works_for", "Acme", "tail", 1.0, 0.5, 0.5, False, paths)


def test_networkx_keeps_parallel_facts_and_adds_up_weights():
    edges = {edge[:3]: edge[3] for edge in answer().to_networkx().edges(keys=True, data="weight")}
    assert edges == {("Bo", "Ada", "manages"): 3, ("Bo", "Ada", "knows"): 1, ("Bo", "Acme", "works_for"): 4}


def test_the_edge_mask_follows_the_graphs_order():
    explanation = answer().to_pyg(KnowledgeGraph.from_triples(FACTS))
    assert explanation.validate() and explanation.edge_mask.tolist() == [0.25, 1, 0, 0.75]


def test_an_answer_without_paths_has_no_evidence():
    assert answer([]).to_pyg(KnowledgeGraph.from_triples(FACTS)).edge_mask.tolist() == [0, 0, 0, 0]
    assert list(answer([]).to_networkx()) == ["Ada", "Acme"]


def test_a_mask_needs_a_graph_with_the_paths_facts():
    with pytest.raises(ValueError, match="no graph"):
        answer().to_pyg()
    with pytest.raises(ValueError, match="lacks the fact"):
        answer().to_pyg(KnowledgeGraph.from_triples([*FACTS[1:], ("Ada", "knows", "Cy")]))


@pytest.mark.parametrize("side", ["head", "tail"])
def test_an_agents_answer_knows_its_graph(side):
    found = fitted().explain(employee_of(FORMULA), "works_for", FORMULA, side=side)
    graph = fitted().graph
    masked = graph.names(graph.facts[found.to_pyg().edge_mask.numpy() > 0])
    assert masked and set(masked) == {fact for path in found.paths for fact in path.triples}
    assert "graph" not in found.to_dict()
