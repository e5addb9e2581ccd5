"""Time deriving links from generated text: ``python benchmarks/links.py [ENTITIES]``."""

import resource
import sys
import time

import numpy as np
import pandas as pd
import torch

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.nodes import NodeTable
from pyg_dapath.rules.links import derive_links

WORDS_PER_ENTITY, VOCABULARY, ROWS_PER_BATCH = 30, 300_000, 10_000


def generated_table(count: int) -> pd.DataFrame:
    """Labels of one to three words, and descriptions of Zipf-distributed words and another's label."""
    rng = np.random.default_rng(0)
    letters = rng.choice(list("aaabcdeeeefghiiijklmnnoooprrssttuvwy"), (VOCABULARY, 10))
    words = np.array(["".join(row[: rng.integers(4, 11)]) for row in letters], dtype=object)
    labels = [" ".join(row[: rng.choice([1, 2, 2, 2, 2, 2, 3, 3])]) for row in rng.choice(words, (count, 3))]
    descriptions = []
    for _ in range(0, count, ROWS_PER_BATCH):
        ranks = (VOCABULARY ** rng.random((ROWS_PER_BATCH, WORDS_PER_ENTITY - 2))).astype(np.int64)
        descriptions += [f"{' '.join(row)}, {labels[rng.integers(count)]}." for row in words[ranks]]
    return pd.DataFrame({"label": labels, "description": descriptions[:count]}, dtype=object)


def main(count: int = 1_000_000) -> None:
    frame, no_facts = generated_table(count), torch.empty((3, 0), dtype=torch.long)
    start = time.process_time()
    nodes = NodeTable.from_frame(frame)
    graph = KnowledgeGraph(no_facts[:2], no_facts[2], (f"e{i}" for i in range(count)), [], nodes=nodes)
    links = derive_links(graph)
    seconds = time.process_time() - start
    print(pd.Series(np.bincount(links.edges[:, 1], minlength=len(links.types)), links.types).to_string())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
    print(f"{count:,} entities, {len(links.edges):,} links: {seconds:.0f} CPU seconds, {peak:.1f} GB at most")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
