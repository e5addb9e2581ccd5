"""Two simple methods to compare with: the most frequent answers, and the best single rule."""

import numpy as np

from pyg_dapath.arrays import owners, take
from pyg_dapath.graph import Index
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.kernels.matches import ALL_REACHED, match_paths
from pyg_dapath.kernels.queries import Candidates, Queries
from pyg_dapath.kernels.rank import Scores, stand_among_all
from pyg_dapath.kernels.trie import build_trie
from pyg_dapath.training.split import RelationData

# The rules tried are this many of the weightiest, and as many of the most precise for their support.
_RULES_TRIED = 3
_FLOOR = 2e-5


def baseline_ranks(
    predictor: Predictor, data: RelationData, queries: Queries, pairs: np.ndarray, true: Index
) -> tuple[np.ndarray, np.ndarray]:
    """A rule ranks what it reaches by random-walk probability, and the rest by frequency."""
    own = predictor.of(data.edge_type)
    count = len(pairs)
    statistics = own.rules.statistics
    frequency = np.bincount(data.true[:, 1], minlength=len(own.prior)) / np.float32(len(data.true)) - 1
    rest = np.where(own.domain.allowed, frequency, -2).astype(np.float32)

    def rank(query: np.ndarray, entity: np.ndarray, score: np.ndarray) -> np.ndarray:
        kept = own.domain.allowed[entity]
        scores = Scores(Candidates.of(query[kept], entity[kept], count).ptr, entity[kept], score[kept], rest)
        return stand_among_all(scores, np.arange(count), true, data.edge_type, pairs).rank

    merits = own.rules.weights * statistics.support, statistics.precision * statistics.support
    tried = np.unique([1 + np.argsort(-merit[1:], kind="stable")[:_RULES_TRIED] for merit in merits])
    trie = build_trie([own.rules.paths[i] for i in tried], _FLOOR, own.rules.loops)
    nobody = Candidates.table(pairs[:, :0])
    with own.graph.scratch() as scratch:
        found = match_paths(own.graph, scratch, trie, take(statistics, tried), queries, nobody, ALL_REACHED)
    path, query = found.path[owners(found.entry_ptr)], owners(found.row_ptr)[found.row]
    by_frequency, *by_rules = (
        rank(query[path == i], found.entity[found.row[path == i]], found.strength[path == i, 0])
        for i in range(-1, len(tried))
    )
    return by_frequency, max(by_rules, key=lambda ranks: (1 / ranks).sum(), default=by_frequency)
