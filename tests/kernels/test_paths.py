from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import all_paths, chains, edges_of, reached
from strategies import graphs

from pyg_dapath import KnowledgeGraph
from pyg_dapath.graph.directions import oriented
from pyg_dapath.kernels.enumeration import enumerate_paths
from pyg_dapath.kernels.grounding import ground, original_types
from pyg_dapath.kernels.lookup import types_between
from pyg_dapath.kernels.matches import ALL_REACHED, match_paths
from pyg_dapath.kernels.queries import Candidates, grouped, hiding_queries, open_queries
from pyg_dapath.kernels.scratch import new_scratch
from pyg_dapath.kernels.statistics import PathStatistics
from pyg_dapath.kernels.trie import build_trie
from pyg_dapath.rules.measure import measure_paths
from pyg_dapath.rules.path_graph import PathGraph

NO_FLOOR = 1e-30
NOBODY = Candidates.table(np.empty((1, 0)))


@st.composite
def hidden_facts(draw):
    """A graph, a question that hides one of its facts, and the edges that remain."""
    graph = draw(graphs())
    facts = list(map(tuple, graph.facts.tolist()))
    fact = draw(st.sampled_from(facts))
    edge_type = 2 * fact[1] + draw(st.integers(0, 1))
    head, answer = oriented(np.array([fact]), edge_type).T
    graph = PathGraph.of(graph)
    return graph, hiding_queries(graph, edge_type, head, answer), edges_of(set(facts) - {fact})


def unmeasured(paths):
    return PathStatistics(*np.ones((2, len(paths)), np.float32))


def followed(graph, paths, query, floor=NO_FLOOR, way=0, closed=False):
    """{(path, entity): probability} of one question."""
    found = match_paths(
        graph,
        new_scratch(graph.merged),
        build_trie(paths, floor, closed),
        unmeasured(paths),
        query,
        NOBODY,
        ALL_REACHED,
    )
    path = np.repeat(found.path, np.diff(found.entry_ptr))
    return {
        (paths[p], found.entity[r]): s**2
        for p, r, s in zip(path, found.row, found.strength[:, way], strict=True)
    }


@given(hidden_facts(), st.randoms(), st.booleans())
def test_following_equals_brute_force_on_the_graph_without_the_fact(case, random, closed):
    graph, query, edges = case
    paths = [
        path for path in all_paths(graph.original.num_edge_types, 3) if random.random() < 0.7 or not path
    ]
    expected = {
        (path, e): p for path in paths for e, p in reached(edges, query.head[0], path, closed).items()
    }
    assert followed(graph, paths, query, closed=closed) == pytest.approx(expected, rel=1e-5)


@given(hidden_facts(), st.booleans())
def test_the_way_back_equals_brute_force(case, closed):
    graph, query, edges = case
    paths, expected = all_paths(graph.original.num_edge_types, 3), Counter()
    for path in paths:
        for walk, _ in chains(edges, query.head[0], path, closed):
            ways_back = [
                len(edges[entity, edge_type ^ 1]) for entity, edge_type in zip(walk[1:], path, strict=True)
            ]
            expected[path, walk[-1]] += 1 / np.prod(ways_back)
    assert followed(graph, paths, query, way=1, closed=closed) == pytest.approx(dict(expected), rel=1e-5)


@given(hidden_facts())
def test_enumeration_finds_every_simple_path_and_no_false_one(case):
    graph, query, edges = case
    head, answer = query.head[0], query.answer[0]
    ending = {
        path: [walk for walk, _ in chains(edges, head, path, closed=True) if walk[-1] == answer]
        for path in all_paths(graph.original.num_edge_types, 3)[1:]
    }
    found = set(enumerate_paths(graph, query, 3, 10_000, NO_FLOOR, 1000))
    simple = {path for path, walks in ending.items() if any(len(set(w[1:])) == len(path) for w in walks)}
    # A self-loop's paths of one hop are not enumerated.
    assert found == {path for path in simple if head != answer or len(path) > 1}


@given(hidden_facts())
def test_grounding_lists_every_chain_or_an_even_sample(case):
    graph, query, edges = case
    everyone, scratch = np.arange(graph.original.num_entities), new_scratch(graph.merged)
    for path in all_paths(graph.original.num_edge_types, 3)[1::3]:
        walks = dict(chains(edges, query.head[0], path, closed=True))
        count = Counter(walk[-1] for walk in walks)
        found, sample = (ground(graph, query, path, NO_FLOOR, everyone, most, scratch) for most in (10**6, 2))
        assert dict(
            zip(map(tuple, found.entities.tolist()), found.probability, strict=True)
        ) == pytest.approx(walks)
        assert found.number.tolist() == [count[end] for end in found.entities[:, -1]]
        assert len(set(map(tuple, sample.entities.tolist())) & set(walks)) == sum(
            min(n, 2) for n in count.values()
        )


@given(graphs())
def test_statistics_count_hits_and_unknown_candidates(graph):
    facts, asked = set(map(tuple, graph.facts.tolist())), graph.facts[graph.facts[:, 1] == 0]
    graph = PathGraph.of(graph)
    paths = all_paths(graph.original.num_edge_types, 2)
    queries = hiding_queries(graph, 0, asked[:, 0], asked[:, 2])
    support, reach = np.zeros((2, len(paths)))
    for head, _, tail in asked.tolist():
        edges = edges_of(facts - {(head, 0, tail)})
        for i, path in enumerate(paths):
            candidates = set(reached(edges, head, path)) - edges[head, 0]
            support[i] += tail in candidates
            reach[i] += len(candidates)
    statistics = measure_paths(graph, build_trie(paths, NO_FLOOR), queries).statistics
    assert statistics.support.tolist() == support.tolist()
    assert statistics.reach.tolist() == reach.tolist()


def test_a_training_question_does_not_count_towards_its_own_precision():
    graph = KnowledgeGraph.from_triples([("a", "r", "x"), ("a", "s", "x"), ("b", "r", "y"), ("b", "s", "y")])
    pairs, graph, paths = graph.facts[graph.facts[:, 1] == 0][:, [0, 2]], PathGraph.of(graph), [(), (2,)]
    queries = hiding_queries(graph, 0, *pairs.T)
    trie = build_trie(paths, NO_FLOOR)
    statistics = measure_paths(graph, trie, queries).statistics
    listed = Candidates.table(queries.answer[:, None])
    found = match_paths(
        graph,
        new_scratch(graph.merged),
        trie,
        statistics,
        queries,
        listed,
        0,
        np.zeros(2),
        np.array([True, False]),
    )
    assert found.support.tolist() == [1, 2]


def test_drawn_candidates_are_weighted_without_bias():
    graph = KnowledgeGraph.from_triples(
        [("h", "r", "t")] + [("h", "a", i) for i in range(60)] + [("h", "b", i) for i in range(5)]
    )
    drawn = graph.entities.ids(range(60))
    graph, paths, count = PathGraph.of(graph), [(), (2,), (4,)], 400
    queries = open_queries(0, np.zeros(count))
    draws = (np.arange(count) + 0.5) / count
    nobody = Candidates.table(np.empty((count, 0)))
    found = match_paths(
        graph,
        new_scratch(graph.merged),
        build_trie(paths, NO_FLOOR),
        unmeasured(paths),
        queries,
        nobody,
        8,
        draws,
    )
    assert len(found.entity) < 10 * count
    weight = np.bincount(found.entity, 1 / found.inclusion) / count
    assert weight[drawn] == pytest.approx(1, abs=0.05)


def test_the_floor_skips_a_hub_and_nothing_else():
    graph = KnowledgeGraph.from_triples([("h", "a", "x")] + [("h", "b", i) for i in range(200)])
    found = followed(PathGraph.of(graph), [(), (0,), (2,)], open_queries(0, np.zeros(1)), floor=0.01)
    assert set(found) == {((), 0), ((0,), 1)}


def test_a_merged_edge_stays_while_its_twin_is_visible():
    graph = KnowledgeGraph.from_triples([("a", "works_for", "x"), ("x", "employs", "a")])
    graph, ends = PathGraph.of(graph, np.array([0, 1, 1, 0])), (np.array([0]), np.array([1]))
    with_twin = hiding_queries(graph, 0, *ends)
    without = hiding_queries(graph, 0, *ends, also=(np.array([0]), np.array([3])))
    assert followed(graph, [(0,)], with_twin) == {((0,), 1): 1.0}
    assert followed(graph, [(0,)], without) == {}
    assert original_types(graph, with_twin, np.array([0, 1]), np.array([0])).tolist() == [3]


@given(graphs())
def test_the_edge_types_between_a_pair_are_listed(graph):
    edges = edges_of(graph.facts.tolist())
    source, target = np.divmod(np.arange(graph.num_entities**2), graph.num_entities)
    found = set(zip(*types_between(graph.index, source, target), strict=True))
    types = range(graph.index.num_edge_types)
    assert found == {(row, t) for row, a in enumerate(source) for t in types if target[row] in edges[a, t]}


@given(hidden_facts(), st.integers(0, 7))
def test_a_fact_is_hidden_from_the_questions_of_other_heads_too(case, head):
    graph, query, edges = case
    head %= graph.original.num_entities
    query, paths = (
        query._replace(head=np.array([head]), answer=np.array([-1])),
        all_paths(len(graph.merged_type), 3),
    )
    forth, back = Counter(), Counter()
    for path in paths:
        for walk, probability in chains(edges, head, path):
            forth[path, walk[-1]] += probability
            back[path, walk[-1]] += 1 / np.prod(
                [len(edges[e, t ^ 1]) for e, t in zip(walk[1:], path, strict=True)]
            )
    assert followed(graph, paths, query) == pytest.approx(dict(forth), rel=1e-5)
    assert followed(graph, paths, query, way=1) == pytest.approx(dict(back), rel=1e-5)


@given(graphs(), st.randoms())
def test_a_group_of_questions_hides_all_their_facts(named, random):
    facts = set(map(tuple, named.facts.tolist()))
    head, relation, _ = random.choice(sorted(facts))
    own = [fact for fact in sorted(facts) if fact[:2] == (head, relation)]
    hidden = np.array(random.sample(own, random.randint(1, len(own))))
    graph, edges = PathGraph.of(named), edges_of(facts - set(map(tuple, hidden.tolist())))
    query = grouped(hiding_queries(graph, 2 * relation, *hidden[:, ::2].T), np.zeros(len(hidden), int))
    paths, forth, back = all_paths(len(graph.merged_type), 3), Counter(), Counter()
    for path in paths:
        for walk, probability in chains(edges, head, path):
            forth[path, walk[-1]] += probability
            ways_back = [len(edges[e, t ^ 1]) for e, t in zip(walk[1:], path, strict=True)]
            back[path, walk[-1]] += 1 / np.prod(ways_back)
    assert followed(graph, paths, query) == pytest.approx(dict(forth), rel=1e-5)
    assert followed(graph, paths, query, way=1) == pytest.approx(dict(back), rel=1e-5)


def test_an_entity_with_more_edge_types_and_edges_than_one_pass_takes_is_followed_whole():
    facts = [("h", f"r{r}", f"{r}.{i}") for r in range(70) for i in range(1 + r * (r % 7) ** 2)]
    named = KnowledgeGraph.from_triples(facts)
    paths, edges = [(), *((2 * r,) for r in range(70))], edges_of(named.facts.tolist())
    expected = {(path, e): p for path in paths for e, p in reached(edges, 0, path).items()}
    assert followed(PathGraph.of(named), paths, open_queries(0, np.zeros(1))) == pytest.approx(
        expected, rel=1e-5
    )


def test_a_full_table_of_paths_still_hears_the_last_pairs(monkeypatch):
    monkeypatch.setattr("pyg_dapath.kernels.enumeration._LARGEST_TABLE_BITS", 1)
    facts = [(f"h{i}", "r", f"t{i}") for i in range(310)]
    facts += [(f"h{i}", f"luck {i}" if i < 300 else "rule", f"t{i}") for i in range(310)]
    named = KnowledgeGraph.from_triples(facts)
    graph = PathGraph.of(named)
    queries = hiding_queries(graph, 0, *named.facts[:310, ::2].T)
    assert list(enumerate_paths(graph, queries, 1, 4, NO_FLOOR, 1)) == [(2 * named.relations.id("rule"),)]


def test_a_question_that_runs_out_of_room_says_so(monkeypatch):
    monkeypatch.setattr("pyg_dapath.kernels.scratch.MOST_REACHED", 30)
    graph = PathGraph.of(KnowledgeGraph.from_triples([("h", r, i) for r in "abc" for i in range(20)]))
    with pytest.warns(UserWarning, match="longest paths were dropped"):
        followed(graph, [(), (0,), (2,), (4,)], open_queries(0, np.zeros(1)))
