import numpy as np

from pyg_dapath import KnowledgeGraph
from pyg_dapath.arrays import take
from pyg_dapath.kernels.queries import hiding_queries
from pyg_dapath.kernels.trie import build_trie
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.rules.screening import answer_popularity, screen


def test_a_dear_path_that_only_echoes_popularity_is_dropped():
    rng, people = np.random.default_rng(0), range(1500)
    team, club, town = rng.integers(100, size=1500), rng.integers(3, size=1500), rng.integers(5, size=100)
    facts = [(i, "lives_in", f"town {town[team[i]]}") for i in people]
    facts += [(i, "plays_for", f"team {team[i]}") for i in people] + [
        (i, "likes", f"club {club[i]}") for i in people
    ]
    graph = KnowledgeGraph.from_triples(facts + [(f"team {i}", "in", f"town {town[i]}") for i in range(100)])
    graph, (heads, _, answers) = PathGraph.of(graph), graph.facts[:1500].T
    queries, popularity = (
        hiding_queries(graph, 0, heads, answers),
        answer_popularity(graph, answers, answers),
    )
    planted, echo = (2, 6), (4, 5, 0)

    def kept(budget):
        trie = build_trie([planted, echo], floor=1e-5)
        return screen(graph, trie, np.ones(2), take(queries, slice(400)), popularity[:400], budget).tolist()

    assert kept(20_000) == [True, False]
    assert kept(1_000_000) == [True, True]  # it fits in the share of the unproven paths
    assert kept(50) == [True, False]  # the planted path does not, but is proven
