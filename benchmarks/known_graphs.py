"""Graphs whose truth is known: which facts they lack, and which of theirs are wrong."""

import random
from collections import defaultdict
from functools import partial
from typing import NamedTuple

from pyg_dapath.cli.benchmark_runs import DATA_SETS
from pyg_dapath.datasets import demo_graph


class Known(NamedTuple):
    facts: list
    call: str  # "suggest" or "audit"
    truth: set  # the rows that the call is right to list
    relations: list | None = None  # those to list; all are learned
    fitted_on: list | None = None  # other facts, if the model is moved to these


def demo(seed, size):
    return demo_graph(size, 0.0, seed).graph.triples()


def offices(seed, size, exceptions=0.0):
    """People work in the city where their employer is based, but for a share who work in none."""
    rng = random.Random(seed)
    cities = [f"city{i}" for i in range(size // 30)]
    base = {f"firm{i}": rng.choice(cities) for i in range(size // 10)}
    facts = [(firm, "based_in", city) for firm, city in base.items()]
    facts += [(city, "in", f"land{i % 4}") for i, city in enumerate(cities)]
    for i in range(size):
        firm = rng.choice(list(base))
        facts.append((f"p{i}", "works_for", firm))
        if rng.random() >= exceptions:
            facts.append((f"p{i}", "works_in", base[firm]))
    return facts


def packages(seed, size, exceptions=0.0):
    """A package needs the libraries of its framework, but for a share that it does without."""
    rng = random.Random(seed)
    uses = {f"framework{i}": rng.sample(range(size // 10), 3) for i in range(size // 25)}
    facts = [(name, "uses", f"lib{lib}") for name, libs in uses.items() for lib in libs]
    for i in range(size):
        name = rng.choice(list(uses))
        facts += [(f"p{i}", "built_on", name), (f"p{i}", "kept_by", f"team{rng.randrange(size // 20)}")]
        facts += [(f"p{i}", "needs", f"lib{lib}") for lib in uses[name] if rng.random() >= exceptions]
    return facts


def following(seed, size, mutual=1.0):
    """People follow others of their club, and a share of those follow them back."""
    rng, facts = random.Random(seed), []
    for i in range(size):
        facts.append((f"p{i}", "member_of", f"club{i // 20}"))
        for other in rng.sample(range(i // 20 * 20, i), min(i % 20, 2)):
            facts.append((f"p{i}", "follows", f"p{other}"))
            if rng.random() < mutual:
                facts.append((f"p{other}", "follows", f"p{i}"))
    return facts


def noise(seed, size):
    rng = random.Random(seed)
    drawn = [(f"e{rng.randrange(size)}", f"r{i % 5}", f"e{rng.randrange(size)}") for i in range(6 * size)]
    return list(dict.fromkeys(drawn))


def public(name, seed, size):
    """All three splits. UMLS and Kinship list every true fact. The others are taken to, once mirrored."""
    data = DATA_SETS[name]()
    facts = data.graph.triples() + data.valid + data.test
    if name in ("umls", "kinship"):
        return facts
    known, is_mutual = set(facts), defaultdict(list)
    for head, relation, tail in facts:
        is_mutual[relation].append((tail, relation, head) in known)
    symmetric = {relation for relation, each in is_mutual.items() if sum(each) > 0.9 * len(each)}
    return list(dict.fromkeys(facts + [fact[::-1] for fact in facts if fact[1] in symmetric]))


def lacking(source, share, only=None, listed=None, singly=False):
    """Facts go missing at random, each with its reverse if the graph has that too, or else ``singly``."""

    def make(seed, size):
        rng, facts = random.Random(f"lacking {seed}"), source(seed, size)
        draws = defaultdict(rng.random)
        pair = tuple if singly else frozenset
        hidden = {
            (head, relation, tail)
            for head, relation, tail in facts
            if only in (None, relation) and draws[relation, pair((head, tail))] < share
        }
        return Known([fact for fact in facts if fact not in hidden], "suggest", hidden, listed)

    return make


def spoiled(source, share, only=None, beside=False, mirrored=False):
    """Some facts get the tail of another of their relation: in place of their own, or ``beside`` it."""

    def make(seed, size):
        rng, true = random.Random(f"spoiled {seed}"), source(seed, size)
        tails = defaultdict(list)
        for _, relation, tail in true:
            tails[relation].append(tail)
        facts, is_true = [], set(true).__contains__
        for head, relation, tail in true:
            error = head, relation, rng.choice(tails[relation])
            is_spoiled = only in (None, relation) and rng.random() < share and not is_true(error)
            if is_spoiled and error[2] != head:
                facts.append(error)
            if beside or not is_spoiled:
                facts.append((head, relation, tail))
        wrong = {fact for fact in facts if not is_true(fact)}
        if mirrored:
            facts += [(tail, f"{relation}_of", head) for head, relation, tail in facts]
            wrong |= {(tail, f"{relation}_of", head) for head, relation, tail in wrong}
        return Known(list(dict.fromkeys(facts)), "audit", wrong)

    return make


def moved(make):
    """Fitted on a graph of a tenth the size."""
    return lambda seed, size: make(seed, 3 * size)._replace(fitted_on=make(seed + 1, 3 * size // 10).facts)


umls, kinship, codex, wordnet = (
    partial(public, name) for name in ("umls", "kinship", "codex-s", "wn18rr-v1")
)

#: Each takes a seed and a size, which only the generated ones heed.
GRAPHS = {
    "demo, complete": lacking(demo, 0.0),
    "demo, a tenth missing": lacking(demo, 0.1),
    "demo, half missing": lacking(demo, 0.5),
    "demo, a tenth missing, fitted on a smaller one": moved(lacking(demo, 0.1, listed=["works_for"])),
    "demo, 1 in 20 of a relation recorded": lacking(demo, 0.95, "nationality", ["nationality"]),
    "offices, complete, with exceptions": lacking(partial(offices, exceptions=0.15), 0.0),
    "offices, a tenth of a relation missing": lacking(offices, 0.1, "works_in"),
    "offices, 1 in 20 of a relation recorded": lacking(offices, 0.95, "works_in"),
    "packages, complete, with exceptions": lacking(partial(packages, exceptions=0.1), 0.0),
    "packages, a fifth missing": lacking(packages, 0.2),
    "following, complete, mostly mutual": lacking(partial(following, mutual=0.8), 0.0),
    "following, all mutual, a tenth missing": lacking(following, 0.1, "follows", singly=True),
    "random, a tenth missing": lacking(noise, 0.1),
    "UMLS, complete": lacking(umls, 0.0),
    "UMLS, a tenth missing": lacking(umls, 0.1),
    "Kinship, complete": lacking(kinship, 0.0),
    "Kinship, a fifth missing": lacking(kinship, 0.2, singly=True),
    "Kinship, a fifth missing with their reverses": lacking(kinship, 0.2),
    "CoDEx-S, a tenth missing": lacking(codex, 0.1),
    "demo, clean": spoiled(demo, 0.0),
    "demo, 2% wrong": spoiled(demo, 0.02),
    "demo, 10% wrong": spoiled(demo, 0.1),
    "demo, 5% of a relation wrong": spoiled(demo, 0.05, "lives_in"),
    "demo, 3% wrong, stored both ways": spoiled(demo, 0.03, mirrored=True),
    "offices, clean": spoiled(offices, 0.0),
    "offices, 5% of a relation wrong": spoiled(offices, 0.05, "works_in"),
    "offices, 20% of a relation wrong": spoiled(offices, 0.2, "works_in"),
    "offices, 5% wrong, stored both ways": spoiled(offices, 0.05, "works_in", mirrored=True),
    "packages, 3% more that are wrong": spoiled(packages, 0.03, beside=True),
    "UMLS, clean": spoiled(umls, 0.0),
    "Kinship, 3% wrong": spoiled(kinship, 0.03),
    "CoDEx-S, clean": spoiled(codex, 0.0),
    "CoDEx-S, 5% more that are wrong": spoiled(codex, 0.05, beside=True),
    "WN18RR v1, clean": spoiled(wordnet, 0.0),
}
