"""Agents on a graph with a node table."""

import json
import random

import pandas as pd
import pytest

from pyg_dapath import DAPathAgent, KnowledgeGraph, MWalkAgent, evaluate, load

RNG = random.Random(0)
JOBS = [(f"p{i}", "works_for", f"c{RNG.randrange(30)}") for i in range(320)]
FIRMS = [{"id": f"c{i}", "label": f"Firm{chr(97 + i % 26) * (2 + i // 26)}"} for i in range(30)]
PEOPLE = [{"id": p, "description": f"an engineer at {FIRMS[int(c[1:])]['label']}"} for p, _, c in JOBS]
KNOWN, MISSING, NEW = JOBS[:270], JOBS[270:300], JOBS[300:]
FACTS = KnowledgeGraph.from_triples(
    KNOWN + [(p, "lives_in", f"t{RNG.randrange(5)}") for p, _, _ in JOBS[:300]]
)
GRAPH = FACTS.with_nodes(pd.DataFrame(FIRMS + PEOPLE[:300]))
AGENTS = {
    "dapath": lambda: DAPathAgent("fast", walks=256, embedding_epochs=1),
    "mwalk": lambda: MWalkAgent("fast", max_hops=0, horizon=3),
}


@pytest.fixture(scope="module", params=AGENTS)
def reader(request):
    return AGENTS[request.param]().fit(GRAPH, ["works_for"])


def test_text_decides_and_is_shown_as_what_it_is(reader):
    assert evaluate(reader, MISSING, side="tail").mrr > 0.95
    person, relation, firm = MISSING[0]
    answers = reader.predict(person, relation, k=10**6)
    assert {answer.entity for answer in answers} <= set(GRAPH.entities)
    assert reader.score_all(relation, heads=[person]).shape == (1, GRAPH.num_entities)
    assert GRAPH.labels[firm].casefold() in " ".join(map(str, answers[0].paths)).casefold()
    for path in answers[0].paths:
        assert set(path.triples) <= set(GRAPH.triples())
        assert len(path.triples) + len(path.links) == len(path.steps)
    assert json.loads(json.dumps(answers[0].to_dict()))["paths"][0]["links"]


def test_new_entities_are_answered_from_their_text_by_a_saved_model(reader, tmp_path):
    reader.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert loaded.graph.labels == GRAPH.labels
    assert loaded.predict(*MISSING[0][:2]) == reader.predict(*MISSING[0][:2])
    wider = loaded.with_graph(loaded.graph.with_nodes(pd.DataFrame(PEOPLE[300:])))
    assert evaluate(wider, NEW, side="tail").mrr > 0.95
    assert wider.check(NEW)["probability"].mean() > 0.3
    with pytest.warns(UserWarning, match="node table does not give"):
        loaded.with_graph(FACTS)


def test_useless_columns_do_not_make_a_sure_fact_improbable():
    facts = [(f"p{i}", "lives_in", f"c{i % 6}") for i in range(60)] + [
        (f"c{i}", "language", f"l{i % 3}") for i in range(6)
    ]
    graph = KnowledgeGraph.from_triples(facts + [(f"p{i}", "speaks", f"l{i % 3}") for i in range(2, 60)])
    nodes = pd.DataFrame({"id": [*graph.entities, *map(str, range(500))]}).assign(
        colour=lambda x: "tint " + (x.index % 7).astype(str)
    )
    plain, noisy = (
        DAPathAgent("fast").fit(each, ["speaks"]).explain("p0", "speaks", "l0")
        for each in (graph, graph.with_nodes(nodes))
    )
    assert noisy.probability == pytest.approx(plain.probability, abs=0.2)


def test_a_column_that_restates_a_relation_does_not_flatter_quality():
    column = pd.DataFrame([(person, f"code {firm}") for person, _, firm in KNOWN], columns=["id", "employer"])
    assert DAPathAgent("fast").fit(FACTS.with_nodes(column), ["works_for"]).quality["mrr"].iloc[0] < 0.25
