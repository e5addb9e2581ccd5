"""Time reading a file of facts beside PyKEEN. Needs ``pip install pykeen``."""

import csv
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pykeen.triples import TriplesFactory

from pyg_dapath.datasets import FB15k237
from pyg_dapath.graph import KnowledgeGraph, Triple


def best_seconds(read: Callable[[], object], runs: int) -> float:
    seconds = []
    for _ in range(runs):
        start = time.process_time()
        read()
        seconds.append(time.process_time() - start)
    return min(seconds)


def random_facts(count: int) -> Iterable[Triple]:
    ids = np.random.default_rng(0).integers([200_000, 100, 200_000], size=(count, 3))
    return ((f"entity {h}", f"relation {r}", f"entity {t}") for h, r, t in ids.tolist())


def compare(name: str, facts: Iterable[Triple], delimiter: str, runs: int, quote_all: bool = False) -> None:
    with TemporaryDirectory() as folder:
        path = Path(folder, "facts.txt")
        with path.open("w", encoding="utf-8", newline="") as file:
            quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
            csv.writer(file, delimiter=delimiter, quoting=quoting, lineterminator="\n").writerows(facts)
        ours = best_seconds(partial(KnowledgeGraph.from_file, path), runs)
        theirs = best_seconds(
            partial(TriplesFactory.from_path, path, load_triples_kwargs={"delimiter": delimiter}), runs
        )
    print(f"| {name} | {ours:.2f} s | {theirs:.2f} s |", flush=True)


def main() -> None:
    train = FB15k237().graph.triples()
    print("| File | `from_file` | PyKEEN |\n| --- | --- | --- |")
    compare("FB15k-237's training file", train, "\t", runs=5)
    copies = ((f"{h}{copy}", r, f"{t}{copy}") for copy in range(10) for h, r, t in train)
    compare("Ten copies of it, each with its own entities", copies, "\t", runs=2)
    compare("CSV of 2,000,000 random facts", random_facts(2_000_000), ",", runs=2)
    compare("The same with every cell in quotes", random_facts(2_000_000), ",", runs=2, quote_all=True)


if __name__ == "__main__":
    main()
