"""Measure how quick, how well calibrated and how truly explained the answers are.

python benchmarks/answers.py wn18rr [--model FILE]   latency, calibration, faithfulness
python benchmarks/answers.py umls --suggest          precision of the first 100 suggestions
python benchmarks/answers.py demo                    all of those, noise, and a mirrored graph
"""

import argparse
import time

import numpy as np
import pandas as pd

from pyg_dapath import DAPathAgent, KnowledgeGraph, evaluate, load
from pyg_dapath.cli.benchmark_runs import DATA_SETS
from pyg_dapath.datasets import demo_graph

SAMPLE = 300


def both_questions(facts):
    return [(h, r, None) for h, r, _ in facts] + [(None, r, t) for _, r, t in facts]


def sample(items, count=SAMPLE):
    return [items[i] for i in np.random.default_rng(0).permutation(len(items))[:count]]


def latency(agent, test):
    """Milliseconds for ten answers with their paths, on the second time through."""
    for _ in range(2):
        seconds = []
        for question in sample(both_questions(test)):
            start = time.perf_counter()
            agent.predict(*question)
            seconds.append(time.perf_counter() - start)
    print(
        "predict, ms: median {:.1f}, 95th percentile {:.1f}".format(*1e3 * np.percentile(seconds, [50, 95]))
    )


def calibration(agent, test):
    """Expected calibration error over ten bins of equal width."""
    top = agent.predict_many(both_questions(test), k=1)
    answers = np.array([t for *_, t in test] + [h for h, *_ in test], dtype=object)[top["query"]]
    gap, share = (top["entity"] == answers) - top["share"], top["share"]
    error = np.abs(np.bincount(np.minimum(10 * share, 9).astype(int), gap)).sum() / len(top)
    print(f"calibration error of the top share: {error:.3f}")


def faithfulness(agent, test):
    """Remove the facts of the best answer's first path, or as many others drawn from around the head.

    The others are drawn from the head's own facts, and again from all facts within two hops of it. Where
    those are too few, the next hop makes up the number.
    """
    graph, rng, wins = agent.graph, np.random.default_rng(0), []
    for head, relation, _ in sample(test, 200):
        answer = agent.predict(head, relation, k=1)[0]
        if not answer.paths:
            continue
        on_path = np.isin(graph.keys(graph.facts), graph.keys(graph.ids(answer.paths[0].triples)))
        near, hops = [graph.entities.id(head)], np.full(len(graph), 4)
        for hop in (1, 2, 3):
            touching = np.isin(graph.facts[:, [0, 2]], near).any(axis=1)
            near, hops = graph.facts[touching][:, [0, 2]], np.where(touching, np.minimum(hops, hop), hops)
        others = rng.permutation(np.flatnonzero(~on_path & (hops < 4)))
        drawn = [others[np.argsort(np.maximum(hops[others], radius), kind="stable")] for radius in (1, 2)]
        without_path, *without_others = (
            agent.with_graph(graph.with_facts(np.delete(graph.facts, rows, axis=0)))
            .score([answer.triple])
            .item()
            for rows in (on_path, *(rows[: on_path.sum()] for rows in drawn))
        )
        wins.append(without_path < np.array(without_others))
    own, nearby = np.mean(wins, axis=0)
    print(f"{len(wins)} first paths: {own:.1%} outweigh the head's facts, {nearby:.1%} nearby facts")


def suggestions(agent, hidden):
    start, table = time.perf_counter(), agent.suggest(k=100)
    found = set(zip(table["head"], table["relation"], table["tail"], strict=True)) & set(hidden)
    print(f"hidden facts among 100 suggestions: {len(found)}, in {time.perf_counter() - start:.1f} s")


def top_probability(agent, questions, title):
    print(f"mean top probability, {title}: {agent.predict_many(questions, k=1)['probability'].mean():.3f}")


def demo_checks():
    demo = demo_graph()
    facts = demo.graph.triples()
    agent = DAPathAgent().fit(demo.graph)
    for measure in (latency, calibration, faithfulness, suggestions):
        measure(agent, demo.hidden)
    one_answer = ("born_in", "lives_in", "works_for", "nationality")
    top_probability(agent, [(h, r) for h, r, _ in facts if r in one_answer], "answered one-answer questions")

    mirrored = DAPathAgent().fit(
        KnowledgeGraph.from_triples(facts + [(t, f"{r}_of", h) for h, r, t in facts])
    )
    for title, fitted in (("plain", agent), ("mirrored", mirrored)):
        quality = fitted.quality.dropna(subset="mrr")
        reported = np.average(quality["mrr"], weights=quality["held_out"])
        print(
            f"{title}: reported MRR {reported:.3f}, on hidden facts {evaluate(fitted, demo.hidden).mrr:.3f}"
        )

    rng, people = np.random.default_rng(0), demo.graph.entities
    words = [" ".join(f"w{word}" for word in rng.zipf(1.3, 12) % 5000) for _ in people]
    useless = pd.DataFrame({"id": list(people), "description": words, "size": rng.random(len(people))})
    with_noise = evaluate(DAPathAgent().fit(demo.graph.with_nodes(useless)), demo.hidden).mrr
    print(f"MRR with random words and numbers: {with_noise:.3f}")

    noise = np.random.default_rng(0).integers(0, [1000, 10, 1000], (10_000, 3)).tolist()
    top_probability(
        DAPathAgent().fit(KnowledgeGraph.from_triples(noise)), both_questions(noise), "random graph"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", choices=["demo", *DATA_SETS])
    parser.add_argument(
        "--model", help="a model already fitted on the training split, with its validation facts"
    )
    parser.add_argument("--suggest", action="store_true", help="hide a random tenth of all facts, and refit")
    arguments = parser.parse_args()
    if arguments.data == "demo":
        return demo_checks()
    data = DATA_SETS[arguments.data]()
    if arguments.suggest:
        facts = sample(data.graph.triples() + data.valid + data.test, count=None)
        hidden, shown = facts[: len(facts) // 10], facts[len(facts) // 10 :]
        return suggestions(DAPathAgent().fit(KnowledgeGraph.from_triples(shown)), hidden)
    agent = load(arguments.model) if arguments.model else DAPathAgent().fit(data.graph, valid=data.valid)
    for measure in (latency, calibration, faithfulness):
        measure(agent, data.test)


if __name__ == "__main__":
    main()
