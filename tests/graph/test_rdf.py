import gzip

import pandas as pd
import pytest

from pyg_dapath.graph import FormatError, KnowledgeGraph

TURTLE = """@prefix : <http://example.org/> .
:ada :says "chat"@en, "chat"@fr ; :knows _:someone .
_:someone :knows :ada .
"""
N_TRIPLES = """# A comment
<http://example.org/ada> <http://example.org/says> "chat"@en .
<http://example.org/ada> <http://example.org/says> "chat"@fr .

<http://example.org/ada> <http://example.org/knows> _:x .
_:x <http://example.org/knows> <http://example.org/ada> .
"""


@pytest.mark.parametrize(("name", "text"), [("facts.ttl.gz", TURTLE), ("facts.nt.gz", N_TRIPLES)])
def test_both_syntaxes_give_the_same_facts_in_order(tmp_path, name, text):
    (tmp_path / name).write_bytes(gzip.compress(text.encode("utf-8-sig")))
    ada, says, knows = (f"http://example.org/{word}" for word in ("ada", "says", "knows"))
    graph = KnowledgeGraph.from_file(tmp_path / name)
    assert (blank := graph.entities[-1]).startswith("_:")
    assert graph.triples() == [
        (ada, says, '"chat"@en'),
        (ada, says, '"chat"@fr'),
        (ada, knows, blank),
        (blank, knows, ada),
    ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("facts.nt", N_TRIPLES.replace("_:x .", "x ."), "line 5"),
        ("facts.nt", N_TRIPLES[:-9], "line 6"),
        ("facts.ttl", TURTLE.replace(":says", "other:says"), "line 2"),
        ("facts.ttl", TURTLE[:-3], "line 3"),
        ("facts.ttl", "", "no statements"),
    ],
)
def test_broken_files(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(FormatError, match=message):
        KnowledgeGraph.from_file(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.nq", "<e:a> <e:p> <e:b> <e:graph> ."),
        ("a.trig", "<e:graph> { <e:a> <e:p> <e:b> }"),
        ("a.n3", "<e:a> <e:p> <e:b>."),
        ("a.nt", "<e:a><e:p><e:b>."),
        ("a.owl", "<e:a> <e:p> <e:b> ."),
        ("a.jsonld", '{"@id": "e:a", "e:p": {"@id": "e:b"}}'),
        (
            "a.owl",
            '<r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="e:">'
            '<r:Description r:about="e:a"><e:p r:resource="e:b"/></r:Description></r:RDF>',
        ),
    ],
)
def test_other_syntaxes(save, name, text):
    assert KnowledgeGraph.from_file(save(text, name)).triples() == [("e:a", "e:p", "e:b")]


def test_a_context_is_never_fetched(save):
    context = save('{"@context": {"p": "e:p"}}', "context.jsonld").as_uri()
    with pytest.raises(FormatError, match="Put the context in the file"):
        KnowledgeGraph.from_file(save(f'{{"@context": "{context}", "@id": "e:a", "p": "b"}}', "a.jsonld"))


def test_blank_nodes_belong_to_their_file(save):
    files = [save("_:x <e:in> <e:Paris> .", "kg.a.nt"), save("_:x <e:in> <e:Rome> .", "kg.b.nt")]
    assert KnowledgeGraph.from_file(files).num_entities == 4


def test_labels_comments_numbers_and_dates_describe_entities(save):
    text = """@prefix s: <http://www.w3.org/2000/01/rdf-schema#> .
    @prefix x: <http://www.w3.org/2001/XMLSchema#> .
    <e:a> s:label "Chat"@fr, "Cat"@en ; s:comment "Purrs" ; <e:legs> 4 ; <e:born> "2020-02-01"^^x:date ;
        <e:code> 007, 7 ; <e:says> "mew", "mew"^^x:string .
    <e:says> s:label "says" ."""
    graph = KnowledgeGraph.from_file(save(text, "a.ttl"))
    assert [name.split("^")[0] for name in graph.entities] == ["e:a", '"007"', '"7"', '"mew"']
    row = graph.nodes.to_pandas().iloc[0].to_dict()
    assert row == {"label": "Cat", "description": "Purrs", "legs": 4, "born": pd.Timestamp("2020-02-01")}
