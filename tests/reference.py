"""Slow, obvious versions of the path engine, on plain sets of facts."""

from collections import defaultdict
from itertools import product


def edges_of(facts):
    """{(source, step): targets}, with step 2r forwards and 2r + 1 backwards."""
    edges = defaultdict(set)
    for head, relation, tail in facts:
        edges[head, 2 * relation].add(tail)
        edges[tail, 2 * relation + 1].add(head)
    return edges


def chains(edges, head, path, closed=False):
    """Every walk along the path, with its probability. Only a ``closed`` one ends at the head."""
    walks = [((head,), 1.0)]
    for hop, step in enumerate(path, 1):
        walks = [
            ((*walk, target), probability / len(edges[walk[-1], step]))
            for walk, probability in walks
            for target in edges[walk[-1], step]
            if target != head or (closed and hop == len(path))
        ]
    return walks


def reached(edges, head, path, closed=False):
    """{entity: random-walk probability}."""
    total = defaultdict(float)
    for walk, probability in chains(edges, head, path, closed):
        total[walk[-1]] += probability
    return dict(total)


def all_paths(num_steps, longest):
    return [path for length in range(longest + 1) for path in product(range(num_steps), repeat=length)]
