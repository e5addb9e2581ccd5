from collections import Counter

import numpy as np

from pyg_dapath import KnowledgeGraph
from pyg_dapath.paths.queries import hiding_queries
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.training.mining import MiningSettings, mine_paths
from pyg_dapath.training.screening import answer_popularity


def test_a_dear_path_that_only_echoes_popularity_is_dropped():
    rng, people = np.random.default_rng(0), range(1500)
    team, club, town = rng.integers(100, size=1500), rng.integers(3, size=1500), rng.integers(5, size=100)
    facts = [(i, "lives_in", f"town {town[team[i]]}") for i in people]
    facts += [(i, "plays_for", f"team {team[i]}") for i in people] + [
        (i, "likes", f"club {club[i]}") for i in people
    ]
    graph = KnowledgeGraph.from_triples(facts + [(f"team {i}", "in", f"town {town[i]}") for i in range(100)])
    terrain, (heads, _, answers) = Terrain.of(graph), graph.facts[:1500].T
    popularity, settings = (
        answer_popularity(terrain, answers, answers),
        MiningSettings(max_hops=3, work_budget=100_000),
    )

    def mined(count):
        queries = hiding_queries(terrain, 0, heads[:count], answers[:count])
        return mine_paths(terrain, queries, popularity[:count], Counter(), settings)[0]

    planted, echo = (2, 6), (4, 5, 0)
    assert {planted, echo} <= set(mined(400))  # too few facts to screen on
    assert {planted, echo} & set(mined(1500)) == {planted}
