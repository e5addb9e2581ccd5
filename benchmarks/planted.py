"""Generate a graph of any size, with power-law degrees and rules planted in the noise."""

from typing import NamedTuple

import numpy as np
import pandas as pd

# The share of all facts that the rules and their steps take.
RULE_SHARE = 0.4
# Of the pairs that a rule joins, this many are facts; of those, this many are hidden.
RULE_PRECISION, HIDDEN_SHARE = 0.8, 0.02
NOISE_SHARE = 0.05


class Planted(NamedTuple):
    facts: pd.DataFrame  # head, relation and tail names
    hidden: list[tuple[str, str, str]]  # true facts that follow a rule and are not among ``facts``
    rules: dict[str, str]  # each planted relation's path, as ``agent.rules`` prints it


def planted_graph(entities: int, facts: int, relations: int, rules: int, seed: int = 0) -> Planted:
    """Each rule makes one relation follow a chain of two others or, for every third rule, of three.

    Tails follow Zipf's law, and so do the sizes of the other relations, which are random.
    """
    rng = np.random.default_rng(seed)

    def heads(count: int) -> np.ndarray:
        return (entities * rng.random(count) ** 1.5).astype(np.int64)

    def tails(count: int, among: float) -> np.ndarray:
        """The first few are hubs for every relation; the others are this relation's own."""
        rank = (among ** rng.random(count)).astype(np.int64) - 1
        return np.where(rank < 2, rank, (rank + rng.integers(entities)) % entities)

    parts, hidden, paths = {}, [], {}
    for rule in range(rules):
        start = end = np.unique(heads(int(RULE_SHARE * facts / rules / 2)))
        steps = [f"step_{rule}_{hop}" for hop in range(2 + (rule % 3 == 2))]
        for step in steps:
            source, place = np.unique(end, return_inverse=True)
            target = tails(len(source), len(source))
            parts[step], end = np.column_stack([source, target]), target[place]
        pairs, draw = np.column_stack([start, end])[start != end], rng.random((start != end).sum())
        noise = int(NOISE_SHARE * len(pairs))
        shown = pairs[(draw >= RULE_PRECISION * HIDDEN_SHARE) & (draw < RULE_PRECISION)]
        parts[f"rule_{rule}"] = np.r_[shown, np.column_stack([heads(noise), rng.choice(end, noise)])]
        unseen = pairs[
            (draw < RULE_PRECISION * HIDDEN_SHARE) & ~np.isin(pairs[:, 0], parts[f"rule_{rule}"][:, 0])
        ]
        hidden += [(f"e{head}", f"rule_{rule}", f"e{tail}") for head, tail in unseen.tolist()]
        paths[f"rule_{rule}"] = " ".join(f"-{step}->" for step in steps)

    weights = 1 / np.arange(1, relations - len(parts) + 1)
    sizes = (facts - sum(map(len, parts.values()))) * weights / weights.sum()
    for number, size in enumerate(np.ceil(sizes).astype(int).tolist()):
        among = entities ** rng.uniform(0.4, 1)
        # Twice as many are drawn, since hubs make many of them equal.
        pairs = pd.unique(heads(2 * size) * entities + tails(2 * size, among))[:size]
        parts[f"other_{number}"] = np.column_stack(np.divmod(pairs, entities))

    order = rng.permutation(sum(map(len, parts.values())))
    pairs, names = np.concatenate(list(parts.values()))[order], [f"e{i}" for i in range(entities)]
    relation = np.repeat(np.arange(len(parts)), list(map(len, parts.values())))[order]
    table = {
        "head": pd.Categorical.from_codes(pairs[:, 0], names),
        "relation": pd.Categorical.from_codes(relation, list(parts)),
        "tail": pd.Categorical.from_codes(pairs[:, 1], names),
    }
    return Planted(pd.DataFrame(table), [hidden[i] for i in rng.permutation(len(hidden))], paths)
