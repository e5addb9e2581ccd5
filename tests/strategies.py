"""Hypothesis strategies shared by the tests."""

from hypothesis import strategies as st

from pyg_dapath import KnowledgeGraph


@st.composite
def graphs(draw, max_entities=8, max_relations=3, max_facts=24):
    """Small graphs with self-loops, parallel edges and isolated entities."""
    entities = [f"e{i}" for i in range(draw(st.integers(2, max_entities)))]
    relations = [f"r{i}" for i in range(draw(st.integers(1, max_relations)))]
    fact = st.tuples(st.sampled_from(entities), st.sampled_from(relations), st.sampled_from(entities))
    return KnowledgeGraph.from_triples(draw(st.lists(fact, min_size=3, max_size=max_facts)), entities)
