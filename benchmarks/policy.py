"""What the learned policy adds over uniform walks in the same time, where paths cannot be enumerated.

In the generated graph, `depends_on` skips two to five links of a `supplies` chain. Twenty other relations
give every entity 120 random neighbours, so a search from both ends runs out of budget at three hops.
"""

import argparse
import time

import numpy as np

from pyg_dapath import DAPathAgent, KnowledgeGraph, evaluate

ENTITIES, OTHER_RELATIONS, EDGES_EACH, DEPENDENCIES = 5000, 20, 3, 1200


def planted_graph(seed):
    rng = np.random.default_rng(seed)
    facts = [(i, "supplies", i + 1) for i in range(ENTITIES - 1)]
    for relation in range(OTHER_RELATIONS):
        ends = rng.integers(ENTITIES, size=(ENTITIES * EDGES_EACH, 2))
        facts += [(head, f"r{relation}", tail) for head, tail in ends.tolist()]
    heads = rng.choice(ENTITIES - 5, DEPENDENCIES, replace=False).tolist()
    planted = [(head, "depends_on", head + int(rng.integers(2, 6))) for head in heads]
    return KnowledgeGraph.from_triples(facts + planted[200:]), planted[:200]


def run(title, graph, test, seed, **settings):
    start = time.perf_counter()
    agent = DAPathAgent(seed=seed, **settings).fit(graph, {relation for _, relation, _ in test})
    seconds = time.perf_counter() - start
    walks = [event for event in agent.history if event["stage"] == "policy"]
    done = walks[-1]["done"] if walks else 0
    print(
        f"seed {seed}, {title}: MRR {evaluate(agent, test).mrr:.3f}, {done:,} walks, {seconds:.1f} s",
        flush=True,
    )
    return seconds, done


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=int, default=3)
    for seed in range(parser.parse_args().seeds):
        graph, test = planted_graph(seed)
        base, _ = run("enumeration alone", graph, test, seed, walks=0)
        learned, _ = run("learned policy", graph, test, seed)
        uniform = {"learn_policy": False, "batch_walks": 8192, "rollouts": 1, "walks_per_fact": 10**6}
        trial, walks = run("uniform, to time it", graph, test, seed, walks=1_000_000, **uniform)
        walks = int(walks * (learned - base) / max(trial - base, 0.1))
        run("uniform, in the policy's time", graph, test, seed, walks=walks, **uniform)


if __name__ == "__main__":
    main()
