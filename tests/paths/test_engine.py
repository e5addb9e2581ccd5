from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import all_paths, chains, edges_of, reached
from strategies import graphs

from pyg_dapath import KnowledgeGraph
from pyg_dapath.paths.enumeration import enumerate_paths
from pyg_dapath.paths.evidence import ALL_REACHED, gather_evidence
from pyg_dapath.paths.grounding import ground
from pyg_dapath.paths.lookup import links, oriented
from pyg_dapath.paths.queries import Listed, hiding_queries, open_queries
from pyg_dapath.paths.statistics import PathStatistics, measure_paths
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.paths.trie import build_trie

NO_FLOOR = 1e-30
NOBODY = Listed.table(np.empty((1, 0)))


@st.composite
def hidden_facts(draw):
    """A graph, a question that hides one of its facts, and the edges that remain."""
    graph = draw(graphs())
    facts = list(map(tuple, graph.facts.tolist()))
    fact = draw(st.sampled_from(facts))
    step = 2 * fact[1] + draw(st.integers(0, 1))
    head, answer = oriented(np.array([fact]), step).T
    terrain = Terrain.of(graph)
    return terrain, hiding_queries(terrain, step, head, answer), edges_of(set(facts) - {fact})


def unmeasured(paths):
    return PathStatistics(*np.ones((2, len(paths)), np.float32))


def followed(terrain, paths, query, floor=NO_FLOOR, way=0):
    """{(path, entity): probability} of one question."""
    found = gather_evidence(terrain, build_trie(paths, floor), unmeasured(paths), query, NOBODY, ALL_REACHED)
    path = np.repeat(found.path, np.diff(found.entry_ptr))
    return {
        (paths[p], found.entity[r]): s**2
        for p, r, s in zip(path, found.row, found.strength[:, way], strict=True)
    }


@given(hidden_facts(), st.randoms())
def test_following_equals_brute_force_on_the_graph_without_the_fact(case, random):
    terrain, query, edges = case
    paths = [path for path in all_paths(terrain.stored.num_steps, 3) if random.random() < 0.7 or not path]
    expected = {(path, e): p for path in paths for e, p in reached(edges, query.head[0], path).items()}
    assert followed(terrain, paths, query) == pytest.approx(expected, rel=1e-5)


@given(hidden_facts())
def test_the_way_back_equals_brute_force(case):
    terrain, query, edges = case
    paths, expected = all_paths(terrain.stored.num_steps, 3), Counter()
    for path in paths:
        for walk, _ in chains(edges, query.head[0], path):
            ways_back = [len(edges[entity, step ^ 1]) for entity, step in zip(walk[1:], path, strict=True)]
            expected[path, walk[-1]] += 1 / np.prod(ways_back)
    assert followed(terrain, paths, query, way=1) == pytest.approx(dict(expected), rel=1e-5)


@given(hidden_facts())
def test_enumeration_finds_every_simple_path_and_no_false_one(case):
    terrain, query, edges = case
    head, answer = query.head[0], query.answer[0]
    ending = {
        path: [walk for walk, _ in chains(edges, head, path) if walk[-1] == answer]
        for path in all_paths(terrain.stored.num_steps, 3)[1:]
    }
    found = set(enumerate_paths(terrain.walked, query, 3, 10_000, NO_FLOOR, 1000))
    assert found == {path for path, walks in ending.items() if any(len(set(w)) == len(w) for w in walks)}


@given(hidden_facts())
def test_grounding_counts_chains_and_gives_the_likeliest(case):
    terrain, query, edges = case
    everyone = np.arange(terrain.stored.num_entities)
    for path in all_paths(terrain.stored.num_steps, 3)[1::3]:
        found = ground(terrain, query, path, NO_FLOOR, everyone)
        for end in everyone:
            walks = {walk: p for walk, p in chains(edges, query.head[0], path) if walk[-1] == end}
            assert found.number[end] == len(walks)
            if walks:
                chain = tuple(found.entities[end])
                assert chain in walks
                assert tuple(found.steps[end]) == path
                if all(len(set(walk)) == len(walk) for walk in walks):
                    assert walks[chain] == pytest.approx(max(walks.values()))


@given(graphs())
def test_statistics_count_hits_and_unknown_candidates(graph):
    terrain, facts = Terrain.of(graph), set(map(tuple, graph.facts.tolist()))
    asked = graph.facts[graph.facts[:, 1] == 0]
    paths = all_paths(terrain.stored.num_steps, 2)
    queries = hiding_queries(terrain, 0, asked[:, 0], asked[:, 2])
    support, reach = np.zeros((2, len(paths)))
    for head, _, tail in asked.tolist():
        edges = edges_of(facts - {(head, 0, tail)})
        for i, path in enumerate(paths):
            candidates = set(reached(edges, head, path)) - edges[head, 0]
            support[i] += tail in candidates
            reach[i] += len(candidates)
    statistics = measure_paths(terrain, build_trie(paths, NO_FLOOR), queries).statistics
    assert statistics.support.tolist() == support.tolist()
    assert statistics.reach.tolist() == reach.tolist()


def test_a_training_question_does_not_count_towards_its_own_precision():
    graph = KnowledgeGraph.from_triples([("a", "r", "x"), ("a", "s", "x"), ("b", "r", "y"), ("b", "s", "y")])
    terrain, paths = Terrain.of(graph), [(), (2,)]
    queries = hiding_queries(terrain, 0, *graph.facts[graph.facts[:, 1] == 0][:, [0, 2]].T)
    trie = build_trie(paths, NO_FLOOR)
    statistics = measure_paths(terrain, trie, queries).statistics
    listed = Listed.table(queries.answer[:, None])
    found = gather_evidence(
        terrain, trie, statistics, queries, listed, 0, np.zeros(2), np.array([True, False])
    )
    assert found.support.tolist() == [1, 2]


def test_drawn_candidates_are_weighted_without_bias():
    graph = KnowledgeGraph.from_triples(
        [("h", "r", "t")] + [("h", "a", i) for i in range(60)] + [("h", "b", i) for i in range(5)]
    )
    terrain, paths, count = Terrain.of(graph), [(), (2,), (4,)], 400
    queries = open_queries(0, np.zeros(count))
    draws = (np.arange(count) + 0.5) / count
    nobody = Listed.table(np.empty((count, 0)))
    found = gather_evidence(
        terrain, build_trie(paths, NO_FLOOR), unmeasured(paths), queries, nobody, 8, draws
    )
    assert len(found.entity) < 10 * count
    weight = np.bincount(found.entity, 1 / found.inclusion) / count
    assert weight[graph.entities.ids(range(60))] == pytest.approx(1, abs=0.05)


def test_the_floor_skips_a_hub_and_nothing_else():
    graph = KnowledgeGraph.from_triples([("h", "a", "x")] + [("h", "b", i) for i in range(200)])
    found = followed(Terrain.of(graph), [(), (0,), (2,)], open_queries(0, np.zeros(1)), floor=0.01)
    assert set(found) == {((), 0), ((0,), 1)}


def test_a_merged_edge_stays_while_its_twin_is_visible():
    graph = KnowledgeGraph.from_triples([("a", "works_for", "x"), ("x", "employs", "a")])
    terrain, ends = Terrain.of(graph, np.array([0, 1, 1, 0])), (np.array([0]), np.array([1]))
    with_twin = hiding_queries(terrain, 0, *ends)
    without = hiding_queries(terrain, 0, *ends, keep=np.zeros(4), draw=np.ones(1))
    assert followed(terrain, [(0,)], with_twin) == {((0,), 1): 1.0}
    assert followed(terrain, [(0,)], without) == {}
    assert ground(terrain, with_twin, (0,), NO_FLOOR, ends[1]).steps.tolist() == [[3]]


@given(graphs())
def test_links_lists_the_steps_between_a_pair(graph):
    edges = edges_of(graph.facts.tolist())
    source, target = np.divmod(np.arange(graph.num_entities**2), graph.num_entities)
    for a, b, row in zip(source, target, links(graph.index, source, target), strict=True):
        assert set(row[row >= 0]) == {step for step in range(graph.index.num_steps) if b in edges[a, step]}
