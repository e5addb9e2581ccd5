"""A graph with facts added, removed and rejected."""

import numpy as np

from pyg_dapath.graph.knowledge_graph import Facts, KnowledgeGraph, name_table


def updated(graph: KnowledgeGraph, add: Facts, remove: Facts, reject: Facts) -> KnowledgeGraph:
    named = [name_table(facts) for facts in (add, reject)]
    rows = np.concatenate(named)
    graph = graph.extended(rows[:, ::2].ravel(), rows[:, 1])
    added, rejected = map(graph.ids, named)
    removed = graph.ids(remove)
    for other, verb in ((rejected, "rejected"), (removed, "removed")):
        for fact in graph.names(added[np.isin(graph.keys(added), graph.keys(other))][:1]):
            raise ValueError(f"The fact {fact} is both added and {verb}. Keep one of the two.")

    def changed(facts: np.ndarray, gained: np.ndarray, *lost: np.ndarray) -> np.ndarray:
        return np.concatenate([facts[~np.isin(graph.keys(facts), graph.keys(np.concatenate(lost)))], gained])

    return graph.with_facts(
        changed(graph.facts, added, removed, rejected),
        rejected=changed(graph.rejected_facts, rejected, added),
        confirmed=changed(graph.confirmed_facts, added, removed, rejected),
    )
