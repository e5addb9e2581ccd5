"""What the learned policy adds over uniform walks in the same time, where paths cannot be enumerated.

The generated graph has 16 relations that each give every entity one random neighbour, so there are 32 ** 5,
or 34 million, paths of five hops from an entity. Each of four more relations follows one such path.
"""

import argparse
import time

import numpy as np

from pyg_dapath import DAPathAgent, KnowledgeGraph, evaluate

ENTITIES, RELATIONS, RULES, HOPS, FACTS_A_RULE = 20_000, 16, 4, 5, 1000


def planted_graph(seed):
    rng = np.random.default_rng(seed)
    neighbour = np.stack([rng.permutation(ENTITIES) for _ in range(RELATIONS)])
    facts = [(h, f"r{r}", t) for r in range(RELATIONS) for h, t in enumerate(neighbour[r].tolist())]
    test = []
    for rule in range(RULES):
        heads = tails = rng.choice(ENTITIES, FACTS_A_RULE, replace=False)
        for relation in rng.choice(RELATIONS, HOPS):
            tails = neighbour[relation, tails]
        planted = [(h, f"rule{rule}", t) for h, t in zip(heads.tolist(), tails.tolist(), strict=True)]
        test += planted[:100]
        facts += planted[100:]
    return KnowledgeGraph.from_triples(facts), test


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
