"""Measure how well wrong facts are found, and what is learned from verdicts.

python benchmarks/audit.py wn18rr            plant one wrong fact for each twenty, and audit
python benchmarks/audit.py codex-s --rounds  five rounds of 100 suggestions, judged by the held-out facts
"""

import argparse
import time

import numpy as np

from pyg_dapath import DAPathAgent
from pyg_dapath.cli.benchmark_runs import DATA_SETS

ROUNDS, ROWS = 5, 100


def facts_of(table):
    return list(zip(table["head"], table["relation"], table["tail"], strict=True))


def planted(data, seed=0):
    """A wrong fact is a copy of a fact, with the tail of another fact of its relation."""
    graph, rng = data.graph, np.random.default_rng(seed)
    wrong = graph.facts[rng.choice(len(graph), len(graph) // 20, replace=False)]
    for relation in np.unique(wrong[:, 1]):
        rows = wrong[:, 1] == relation
        wrong[rows, 2] = rng.choice(graph.facts[graph.facts[:, 1] == relation, 2], rows.sum())
    true = graph.with_facts(np.r_[graph.facts, graph.ids(data.valid + data.test)])
    wrong = np.unique(wrong[~true.contains(wrong) & (wrong[:, 0] != wrong[:, 2])], axis=0)
    agent = DAPathAgent(seed=seed).fit(graph.with_facts(rng.permutation(np.r_[graph.facts, wrong])))

    start = time.process_time()
    agent.audit()
    print(f"audit of {len(agent.graph):,} facts: {time.process_time() - start:.0f} CPU s")
    table, names = agent.audit(k=len(wrong)), set(graph.names(wrong))
    is_wrong, doubt = np.array([fact in names for fact in facts_of(table)]), table["doubt"].to_numpy()
    print(f"planted among the {len(wrong):,} most doubted: {is_wrong.mean():.3f}")
    print(
        f"their mean doubt: {doubt.mean():.3f}, from {table['low'].mean():.3f} to {table['high'].mean():.3f}"
    )
    agent.error_share = len(wrong) / len(agent.graph)
    print(f"the same, given the true error_share: {agent.audit(k=len(wrong))['doubt'].mean():.3f}")


def rounds(data, seed):
    """Each round's verdicts go to the graph, and the model is fitted anew on it or is not."""
    true, first = set(data.valid + data.test), DAPathAgent(seed=seed).fit(data.graph)
    for refits in (True, False):
        agent, found = first, []
        for done in range(1, ROUNDS + 1):
            offered = facts_of(agent.suggest(k=ROWS))
            accepted = [fact for fact in offered if fact in true]
            found.append(len(accepted))
            graph = agent.graph.updated(
                accept=accepted, reject=[fact for fact in offered if fact not in true]
            )
            if done < ROUNDS:
                agent = DAPathAgent(seed=seed).fit(graph) if refits else agent.with_graph(graph)
        print("with" if refits else "without", f"refits: {sum(found)} true facts {found}", flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", choices=DATA_SETS)
    parser.add_argument("--rounds", action="store_true")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    (rounds if arguments.rounds else planted)(DATA_SETS[arguments.data](), arguments.seed)


if __name__ == "__main__":
    main()
