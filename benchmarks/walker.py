"""Measure the walker: training steps a second on one core, and how often a policy reaches held-out targets.

    python benchmarks/walker.py
    python benchmarks/walker.py --dataset fb15k-237 --preset paper --tasks 3

A tenth of each task's training positives is held out of the graph, the embeddings and the policy's training.
No test pair is read. A step is one hop of one walk, and its time includes the backward pass and the update.
"""

import argparse
import time

import numpy as np
import torch

from pyg_dapath import KnowledgeGraph
from pyg_dapath.datasets import NELL995, FB15k237, TaskBenchmark
from pyg_dapath.training.embeddings import train_embeddings
from pyg_dapath.training.explore import PAPER_WALKS, WalkSettings, explore, run_policy

DATASETS = {"nell-995": NELL995, "fb15k-237": FB15k237}
PRESETS = {"default": WalkSettings(), "paper": WalkSettings(**PAPER_WALKS)}
HELD_OUT_SHARE = 0.1
HELD_OUT_WALKS = {"default": 4000, "paper": 200}
CPU = torch.device("cpu")


def hold_out(dataset: TaskBenchmark, seed: int) -> tuple[KnowledgeGraph, np.ndarray]:
    """The graph that the tasks share, less some of their training positives; and those facts."""
    graph = dataset.shared_graph
    is_task = np.isin(graph.facts[:, 1], graph.relations.ids(dataset.task_relations.values()))
    held = is_task & (np.random.default_rng(seed).random(len(graph)) < HELD_OUT_SHARE)
    return graph.with_facts(graph.facts[~held]), graph.facts[held]


def pairs_of(facts: np.ndarray, relation: int) -> np.ndarray:
    """One relation's facts as (head, forward step, tail)."""
    return facts[facts[:, 1] == relation] * [1, 2, 1]


def measure(dataset: TaskBenchmark, preset: str, tasks: list[str], seed: int) -> None:
    settings = PRESETS[preset]
    graph, held = hold_out(dataset, seed)
    start = time.process_time()
    embeddings = train_embeddings(graph, settings.embedding_width, settings.embedding_epochs, seed=seed)
    print(f"\n{preset}: depth {settings.depth}, embeddings in {time.process_time() - start:.1f} s")
    print(f"{'task':<34}{'seconds':>9}{'steps/s':>9}{'policy':>9}{'uniform':>9}")
    rows = []
    for task in tasks:
        relation = graph.relations.id(dataset.task_relations[task])
        train, test = pairs_of(graph.facts, relation), pairs_of(held, relation)
        # The paper walks a graph without the query relation.
        index = (
            graph.with_facts(graph.facts[graph.facts[:, 1] != relation]) if preset == "paper" else graph
        ).index
        start = time.process_time()
        trained = explore(index, train, embeddings, settings, seed=seed, device=CPU)
        seconds = time.process_time() - start
        walks = np.resize(test, (HELD_OUT_WALKS[preset], 3))
        rates = [
            run_policy(policy, index, walks, settings, seed=seed, device=CPU).success_rate
            for policy in (trained.policy, None)
        ]
        rows.append([seconds, trained.hops, *rates])
        print_row(task, *rows[-1])
    print_row("mean", *np.mean(rows, axis=0))


def print_row(name: str, seconds: float, hops: float, policy: float, uniform: float) -> None:
    print(f"{name:<34}{seconds:>9.1f}{hops / seconds:>9,.0f}{policy:>9.1%}{uniform:>9.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dataset", choices=DATASETS, default="nell-995")
    parser.add_argument("--preset", choices=PRESETS, help="both by default")
    parser.add_argument("--tasks", type=int, help="run only this many of the first tasks")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    dataset = DATASETS[arguments.dataset]()
    for preset in [arguments.preset] if arguments.preset else PRESETS:
        measure(dataset, preset, dataset.tasks[: arguments.tasks], arguments.seed)


if __name__ == "__main__":
    main()
