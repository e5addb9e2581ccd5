from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.rules.links import derive_links
from pyg_dapath.rules.links.attributes import MAX_COLUMNS

PHRASES = st.lists(st.sampled_from(["ab", "cd", "ef"]), max_size=3).map(" ".join)
TEXTS = st.lists(PHRASES, max_size=3).map(" ".join).map(str.strip)


def graph_of(ids=None, **columns):
    table = pd.DataFrame(columns)
    table["id"] = [str(row) for row in range(len(table))] if ids is None else ids
    return KnowledgeGraph.from_triples([], table["id"]).with_nodes(table)


def named_links(graph):
    """Each type's (entity, entity or value) names."""
    links = derive_links(graph)
    names, found = [*graph.entities, *links.values], defaultdict(set)
    for source, link_type, target in links.edges.tolist():
        found[links.types[link_type]].add((names[source], names[target]))
    return found


def shared(links, first, second):
    return {(a, b) for a, value in links[first] for b, other in links[second] if value == other and a != b}


@given(st.lists(st.tuples(PHRASES, TEXTS), min_size=1, max_size=6))
def test_mentions_are_the_longest_names_in_order(rows):
    labels, texts = zip(*rows, strict=True)
    expected = defaultdict(set)
    for row, text in enumerate(map(str.split, texts)):
        spans = [(i, j) for i in range(len(text)) for j in range(i + 1, len(text) + 1)]
        spans = [(i, j) for i, j in spans if " ".join(text[i:j]) in labels]
        spans = [(i, j) for i, j in spans if sum(k <= i and j <= m for k, m in spans) == 1]
        names = [name for i, j in spans if (name := " ".join(text[i:j])) != labels[row]]
        for verb, some in (("mentions", names), ("first mentions", names[:1]), ("next mentions", names[1:2])):
            expected[verb] |= {(str(row), str(other)) for other, x in enumerate(labels) if x in some}
    links = named_links(graph_of(label=labels, description=texts))
    for verb, pairs in expected.items():
        assert shared(links, f"description {verb}", "is named") == pairs


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Straße", "in der STRASSE."),
        ("Москва", "город (москва)"),
        ("東京", "彼は東京の大学にいる"),
        ("서울", "서울에서 태어났다"),
        ("กรุงเทพ", "เกิดที่กรุงเทพมหานคร"),
        ("दिल्ली", "वह दिल्ली में है"),
        ("القاهرة", "ولد في القاهرة"),
    ],
)
def test_any_script(name, text):
    links = named_links(graph_of(label=[name, "x", "y"], description=["", text, name[:-1]]))
    assert links["description mentions"] == {("1", f'"{name}"')}
    assert links["is named"] == {("0", f'"{name}"')}


def test_words_are_shared_without_spaces():
    links = named_links(graph_of(description=["心臓の薬", "心臓病", "肝炎"]))
    assert ("0", '"心臓"') in links["description has the word"]
    assert links["description shares rare words with"] == {("0", "1"), ("1", "0")}


def test_endings_are_learned_from_the_table():
    stems = ["hund", "tisch", "berg", "brief", "schuh"]
    links = named_links(
        graph_of(label=[*stems, "x"], description=[""] * 5 + ["hunde tische berge briefe schuhe"])
    )
    assert links["description mentions"] == {("5", f'"{stem}"') for stem in stems}
    assert not named_links(graph_of(label=["hund", "x"], description=["", "hunde"]))["description mentions"]


def test_names_within_names():
    links = named_links(graph_of(label=["dog", "hot dog", "dog days", "C++", "C#"]))
    assert links["label contains"] == {("1", '"dog"'), ("2", '"dog"')}
    assert links["label ends with"] == {("1", '"dog"')}
    assert links["is named"] == {("0", '"dog"'), ("3", '"c"'), ("4", '"c"')}


def test_categories_join_each_other_and_the_entities_that_they_name():
    graph = graph_of(ids=["a", "b", "c", "Rome"], city=pd.Categorical(["rome", "Oslo", "Oslo", "Lima"]))
    links = named_links(graph)
    assert links["city is"] == {("a", '"Rome"'), ("b", '"Oslo"'), ("c", '"Oslo"')}
    assert links["is named"] == {("Rome", '"Rome"')}


@given(st.lists(st.integers(-20, 20), min_size=4, max_size=40))
def test_a_range_holds_exactly_the_numbers_within_it(numbers):
    links = named_links(graph_of(size=numbers))["size is in"]
    for text in {text for _, text in links}:
        ends = list(map(int, text.split(" to ")))
        inside = {str(row) for row, number in enumerate(numbers) if ends[0] <= number <= ends[-1]}
        assert {row for row, other in links if other == text} == inside


def test_the_next_number_always_shares_a_range():
    links = named_links(graph_of(size=np.arange(100) ** 2))
    pairs = {(int(a), int(b)) for a, b in shared(links, "size is in", "size is in")}
    assert {(row, row + 1) for row in range(99)} <= pairs
    assert max(abs(a - b) for a, b in pairs) == 10


def test_dates_share_a_scale():
    years = [f"{year}-01-01" for year in range(1900, 2000)]
    links = named_links(graph_of(born=years + [""] * 100, founded=[""] * 100 + years))
    assert ("7", "107") in shared(links, "born is in", "founded is in")
    assert ("0", "1900-01-01 to 1907-01-01") in links["born is in"]


def test_a_wide_table_has_few_types():
    columns = {f"n{number}": [1, 1, None] for number in range(MAX_COLUMNS + 1)}
    links = derive_links(graph_of(**columns))
    assert dict(zip(links.types, links.columns, strict=True))["a number is in"] == tuple(sorted(columns))
    assert len(links.types) == 2 and sorted(links.values) == sorted(f"{name}: 1" for name in columns)


@given(st.permutations(range(30)))
def test_row_order_changes_nothing(order):
    rng = np.random.default_rng(0)
    words = rng.choice(["red", "reds", "Fox", "fox", "vixen", "den", "dens", "oak"], (30, 6))
    columns = {
        "ids": np.arange(30).astype(str),
        "label": [" ".join(row[:2]) for row in words],
        "description": [" ".join(row[2:]) for row in words],
        "colour": words[:, 0],
        "size": rng.integers(9, size=30),
        "x": list(rng.normal(size=(30, 4))),
    }
    shuffled = graph_of(**{name: [cells[row] for row in order] for name, cells in columns.items()})
    assert named_links(shuffled) == named_links(graph_of(**columns))
    links = derive_links(shuffled)
    assert links.edges.dtype == np.int32 and len(np.unique(links.edges, axis=0)) == len(links.edges)
    assert pd.Series(links.edges[:, 2] < 30).groupby(links.edges[:, 1]).nunique().eq(1).all()


@pytest.mark.parametrize(
    "columns",
    [{"label": ["?"]}, {"label": ["a"], "description": ["..."]}, {"x": [[0.0, 0.0]]}, {"label": ["", ""]}],
)
def test_a_table_may_give_no_link(columns):
    links = derive_links(graph_of(**columns))
    assert links.edges.shape == (0, 3) and not links.values


def test_a_graph_with_no_table_has_no_type():
    assert not derive_links(KnowledgeGraph.from_triples([("a", "r", "b")])).types
