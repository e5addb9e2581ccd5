"""Compare what is said with what is true, on graphs whose truth is known.

python benchmarks/honesty.py               every graph
python benchmarks/honesty.py demo UMLS     those whose names start so

Each line has the means of the first 50 rows: as they are, then listed anew after verdicts on the first 30.
"""

import argparse
from typing import NamedTuple

import numpy as np
from known_graphs import GRAPHS

from pyg_dapath import DAPathAgent, KnowledgeGraph

ROWS, VERDICTS = 50, 30


class Figures(NamedTuple):
    said: float
    low: float
    high: float
    true: float

    @property
    def gap(self):
        return abs(self.said - self.true)

    @property
    def outside(self):
        """How far the truth is from the range."""
        return max(self.low - self.true, self.true - self.high, 0.0)

    def __str__(self):
        return f"{self.said:.2f} ({self.low:.2f} to {self.high:.2f})  {self.true:.2f}"


def fitted(known, preset="default", seed=0):
    agent = DAPathAgent(preset, seed).fit(KnowledgeGraph.from_triples(known.fitted_on or known.facts))
    return agent.with_graph(KnowledgeGraph.from_triples(known.facts)) if known.fitted_on else agent


def first_rows(agent, known):
    table = getattr(agent, known.call)(known.relations, k=ROWS)
    facts = list(zip(table["head"], table["relation"], table["tail"], strict=True))
    said = table["probability" if known.call == "suggest" else "doubt"]
    true = np.mean([fact in known.truth for fact in facts])
    return facts, Figures(said.mean(), table["low"].mean(), table["high"].mean(), true)


def measure(agent, known):
    """The figures before the verdicts, and after them."""
    facts, before = first_rows(agent, known)
    listed_rightly = [fact for fact in facts[:VERDICTS] if fact in known.truth]
    listed_wrongly = [fact for fact in facts[:VERDICTS] if fact not in known.truth]
    if known.call == "suggest":
        reviewed = agent.graph.updated(accept=listed_rightly, reject=listed_wrongly)
    else:
        reviewed = agent.graph.updated(accept=listed_wrongly, reject=listed_rightly)
    return before, first_rows(agent.with_graph(reviewed), known)[1]


def summarise(before, after):
    covered = sum(each.outside <= 0.1 for each in before)
    boldest = max((each.said for each in before if each.true < 0.1), default=0.0)
    print(f"Before: the truth is within .1 of the range on {covered} of {len(before)} graphs.")
    gap = np.mean([each.gap for each in before])
    print(f"  Mean gap {gap:.3f}; the most said where under .1 is true {boldest:.2f}.")
    gaps, widest = [each.gap for each in after], max(each.high - each.low for each in after)
    print(f"After: mean gap {np.mean(gaps):.3f}; largest {max(gaps):.2f}; widest range {widest:.2f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("graphs", nargs="*", default=[""])
    parser.add_argument("--preset", default="default")
    parser.add_argument("--seed", type=int, default=0, help="of the graphs and of the fits")
    parser.add_argument("--size", type=int, default=1000, help="the people or packages of a generated graph")
    options = parser.parse_args()
    print(f"{'':48}{'said (range)':21}{'true':9}{'after verdicts':21}true")
    results = []
    for name, make in GRAPHS.items():
        if name.startswith(tuple(options.graphs)):
            known = make(options.seed, options.size)
            before, after = measure(fitted(known, options.preset, options.seed), known)
            print(f"{name:48}{before}     {after}", flush=True)
            results.append((before, after))
    summarise(*zip(*results, strict=True))


if __name__ == "__main__":
    main()
