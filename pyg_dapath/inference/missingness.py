"""How many answers a question is missing by counts alone."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import runs_of
from pyg_dapath.rules.path_graph import PathGraph

#: Questions are grouped by their number of known answers: 0, 1, 2-3, 4-7 and so on.
BUCKETS = 8
# The facts that a cell is taken to have before any is counted.
_PRIOR_FACTS = 0.01
# This share of missing facts is taken to be missing with all the other answers of their head.
_ALL_AT_ONCE = 0.05
# Beyond these, an edge type is so rare among the heads that it is taken as never seen with one.
_MOST_EDGE_TYPES = 512


def bucket_of(known: np.ndarray) -> np.ndarray:
    return np.minimum(np.frexp(known)[1], BUCKETS - 1).astype(np.int64)


class MissingnessPrior(NamedTuple):
    """Good-Turing counts for one edge type.

    Take the entities that have some other edge type and ``k`` answers. Hiding one fact at a time, count how
    often an entity with ``k + 1`` answers comes to look like them. That count over their number is how many
    answers each is missing, up to the odds that any one fact is missing.
    """

    edge_types: np.ndarray  # those seen at a head
    rates: np.ndarray  # [edge types + 1, buckets]; the last row is for any entity at all
    mean_answers: float  # of the heads that have one

    @classmethod
    def counted(cls, graph: PathGraph, edge_type: int, heads: np.ndarray) -> "MissingnessPrior":
        """``heads`` has the head of each true fact."""
        distinct, answers = np.unique(heads, return_counts=True)
        groups, owner = runs_of(graph.original.group_ptr, distinct)
        types, row = np.unique(graph.original.group_type[groups], return_inverse=True)
        row, count = np.r_[row, np.full(len(answers), len(types))], np.r_[answers[owner], answers]
        hidden, whole = (
            np.bincount(row * BUCKETS + bucket_of(known), weight, (len(types) + 1) * BUCKETS).reshape(
                -1, BUCKETS
            )
            for known, weight in ((count - 1, count), (count, None))
        )
        hidden[:, 0] += _ALL_AT_ONCE * hidden[:, 1:].sum(axis=1)
        whole[:, 0] = np.append(graph.sources[types], graph.original.num_entities) - whole.sum(axis=1)
        rates = (hidden + (hidden[-1] + _PRIOR_FACTS) / (whole[-1] + 1)) / (whole + 1)
        # The bucket accounts for the type itself, and an equivalent goes missing with it.
        rates[:-1][graph.merged_type[types] == graph.merged_type[edge_type]] = np.nan
        kept = np.sort(np.argsort(-hidden[:-1].sum(axis=1), kind="stable")[:_MOST_EDGE_TYPES])
        return cls(types[kept], rates[np.append(kept, -1)].astype(np.float32), len(heads) / len(distinct))

    def log_table(self, graph: PathGraph, edge_type: int) -> np.ndarray:
        """``[all edge types + 1, buckets]`` logs of the rates."""
        table = np.tile(self.rates[-1], (len(graph.sources) + 1, 1))
        table[:-1, 0] /= graph.sources + 1
        table[self.edge_types] = self.rates[:-1]
        table[edge_type] = np.nan
        return np.log(table)
