import gzip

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
    assert KnowledgeGraph.from_file(tmp_path / name).triples() == [
        (ada, says, '"chat"@en'),
        (ada, says, '"chat"@fr'),
        (ada, knows, "_:facts.0"),
        ("_:facts.0", knows, ada),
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


def test_a_literal_that_does_not_fit_its_type_is_only_a_name(tmp_path, caplog):
    literal = '"soon"^^<http://www.w3.org/2001/XMLSchema#date>'
    (tmp_path / "facts.nt").write_text(f"<a:a> <a:due> {literal} .")
    assert KnowledgeGraph.from_file(tmp_path / "facts.nt").triples() == [("a:a", "a:due", literal)]
    assert not caplog.records
