"""Measure answers about entities that the facts say little or nothing about.

python benchmarks/new_entities.py text                  1,000 entities of WN18RR with a gloss and no fact
python benchmarks/new_entities.py diseases EDGES NODES  20 diseases of Hetionet with no known drug
"""

import sys

import numpy as np

from pyg_dapath import DAPathAgent, KnowledgeGraph, evaluate
from pyg_dapath.datasets import WN18RR


def text():
    """The fit sees neither the new entities nor their text. Their training facts are the questions."""
    data = WN18RR()
    facts, nodes = data.graph.triples(), data.nodes
    new = set(np.random.default_rng(0).choice(sorted({head for head, _, _ in facts}), 1000, replace=False))
    graph = KnowledgeGraph.from_triples([fact for fact in facts if new.isdisjoint(fact[::2])])
    agent = DAPathAgent().fit(graph.with_nodes(nodes[~nodes["id"].isin(new)]))
    test = [fact for fact in facts if fact[0] in new and fact[2] not in new]
    result = evaluate(
        agent.with_graph(graph.with_nodes(nodes)), test, [facts, data.valid, data.test], side="tail"
    )
    print(f"tail MRR {result.mrr:.3f} over {result.count:,} facts")


def diseases(edges, nodes):
    """The node file gives only the types."""
    read = KnowledgeGraph.from_file(edges, nodes=nodes)
    graph = KnowledgeGraph(read.edge_index, read.edge_type, read.entities, read.relations, read.entity_types)
    treats = graph.names(graph.facts[graph.facts[:, 1] == graph.relations.id("CtD")])
    for seed in range(3):
        hidden = set(
            np.random.default_rng(seed).choice(sorted({tail for *_, tail in treats}), 20, replace=False)
        )
        test = [fact for fact in treats if fact[2] in hidden]
        result = evaluate(DAPathAgent(holdout_by="tail").fit(graph.updated(remove=test), ["CtD"]), test)
        print(f"draw {seed}: MRR from the drug {result.tail.mrr:.3f}, from the disease {result.head.mrr:.3f}")


if __name__ == "__main__":
    if len(sys.argv) < 2 or sys.argv[1] not in ("text", "diseases"):
        sys.exit(__doc__)
    {"text": text, "diseases": diseases}[sys.argv[1]](*sys.argv[2:])
