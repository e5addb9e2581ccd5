import numpy as np
import pytest
import torch

from pyg_dapath.graph import KnowledgeGraph, UnknownNameError


def test_names_are_text_and_repeats_are_kept_once():
    graph = KnowledgeGraph.from_triples([(1042, "r", "b"), ("1042", "r", "b")], entities=["alone", "b"])
    assert graph.entities == ["alone", "b", "1042"]
    assert graph.triples() == [("1042", "r", "b")]
    assert graph.edge_index.tolist() == [[2], [1]]


def test_with_facts_leaves_the_original_alone():
    graph = KnowledgeGraph.from_triples([("a", "r", "b"), ("b", "r", "c")])
    assert graph.contains(graph.facts).all() and len(graph.index.target) == 4
    fewer = graph.with_facts(graph.facts[:1])
    assert fewer.contains(graph.facts).tolist() == [True, False]
    assert (len(fewer.index.target), len(graph)) == (2, 2)


def test_unknown_names():
    graph = KnowledgeGraph.from_triples([("Ada", "works_for", "Acme")])
    with pytest.raises(UnknownNameError, match="Nearest names: 'works_for'"):
        graph.ids([("Ada", "work_for", "Acme")])
    assert np.array_equal(graph.ids([("Bob", "works_for", "Acme")], strict=False), [[-1, 0, 1]])


@pytest.mark.parametrize("row", [("a", "r"), "arb", ("a", None, "b")])
def test_broken_rows(row):
    with pytest.raises(ValueError, match="Row 1"):
        KnowledgeGraph.from_triples([("a", "r", "b"), row])


@pytest.mark.parametrize(
    ("entities", "relations", "message"), [(2**30 + 1, 1, "entities"), (2, 2**20 + 1, "relations")]
)
def test_too_many_names_are_refused_before_they_are_read(entities, relations, message):
    with pytest.raises(ValueError, match=f"at most .* {message}"):
        KnowledgeGraph(torch.tensor([[0], [1]]), torch.tensor([0]), range(entities), range(relations))
