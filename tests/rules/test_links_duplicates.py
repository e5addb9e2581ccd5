import random

from pyg_dapath import DAPathAgent, KnowledgeGraph, evaluate
from pyg_dapath.datasets import demo_graph


def test_a_few_known_duplicates_teach_the_rest():
    rng, facts = random.Random(0), demo_graph(200).graph.triples()
    pairs, copies = [], []
    for person, relation, city in facts:
        if relation == "lives_in" and rng.random() < 0.4:
            slip = rng.randrange(1, len(person))
            pairs.append((f"{person[:slip]}q{person[slip + 1 :]}", "same_as", person))
            copies.append((pairs[-1][0], relation, city))
    graph = KnowledgeGraph.from_triples(facts + copies + pairs[:30])
    without, spelt = (
        evaluate(DAPathAgent("fast").fit(view, ["same_as"]), pairs[30:], side="tail").mrr
        for view in (graph, graph.with_nodes())
    )
    assert without < 0.7 and spelt > 0.9
