"""Files in the shapes that other tools write."""

import csv
import io
import uuid

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from pyg_dapath.graph import FormatError, KnowledgeGraph, read_splits, read_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FACTS = [("a", "r", "b"), ("b", "s", "c")]
EDGES = [("a", "knows", "b"), ("b", "knows", "c")]
GRAPHML = """<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="n" for="node" attr.name="name" attr.type="string"/>
<key id="l" for="edge" attr.name="label" attr.type="string"/>
<graph edgedefault="directed"><node id="a"><data key="n">Ada</data></node><node id="b"/><node id="c"/>
<edge id="e0" source="a" target="b"><data key="l">r</data></edge>
<edge id="e1" source="b" target="c"><data key="l">s</data></edge></graph></graphml>"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "a\tr\tb .\nb\ts\tc .\n"),
        ("a.tsv", "a\tr\tb\t.\nb\ts\tc\t.\n"),
        ("a.txt", "a r b .\nb s c .\n"),
        ("a.txt", "a r b.\nb s c.\n"),
        ("a.csv", ",0,1,2\n0,a,r,b\n1,b,s,c\n"),
        ("a.csv", "0,1,2\na,r,b\nb,s,c\n"),
        ("a.csv", "_c0,_c1,_c2\na,r,b\nb,s,c\n"),
        ("a.csv", "source,how,target\na,r,b\nb,s,c\n"),
        ("a.csv", "source,target,relation,label\na,b,r,one\nb,c,s,two\n"),
        ("a.csv", ":START_ID,source,:END_ID,:TYPE,type\na,x,b,r,y\nb,x,c,s,y\n"),
        ("a.tsv", "subject\tpredicate\tobject\trelation\na\tr\tb\tRO:1\nb\ts\tc\tRO:2\n"),
        ("a.sif", "a r b\nb s c\n"),
        ("a.sif", "source\tmetaedge\ttarget\na\tr\tb\nb\ts\tc\n"),
        ("a.jsonl", '{"h": "a", "r": "r", "t": "b", "more": [1]}\n\n{"t": "c", "r": "s", "h": "b"}\n'),
        ("a.jsonl", '["a", "r", "b"]\n["b", "s", "c"]\n'),
        ("a.jsonl", '["a ", "r", "b"]\n["\\u00a0b", "s", "c"]\n'),
        ("a.graphml", GRAPHML),
    ],
)
def test_exports_give_the_same_facts(save, name, content):
    assert KnowledgeGraph.from_file(save(content, name)).triples() == FACTS


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("a,b\nb,c\n", {}),
        ("a b\nb c\n", {}),
        ("# A graph\n# FromNodeId\tToNodeId\na\tb\nb\tc\n", {}),
        ("who,whom\na,b\nb,c\n", {"header": True}),
        (":START_ID,role,:END_ID\na,x,b\nb,y,c\n", {}),
        ("source,target,weight\na,b,1\nb,c,2\n", {"relation_name": "knows"}),
        ("a b 0.5\nb c 1.5\n", {"relation_name": "knows"}),
    ],
)
def test_an_edge_list_has_one_relation(save, content, options):
    assert KnowledgeGraph.from_file(save(content, "knows.txt"), **options).triples() == EDGES


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Acme,bought,Bolt Inc.\nAcme,bought,Cog Ltd.\n", ["Acme", "Bolt Inc.", "Cog Ltd."]),
        ("1,r,2.0\n2,r,3.0\n", ["1", "2", "3"]),
        ("app,version,2.0\n", ["app", "2.0"]),
        ("start,before,end\nend,before,x\n", ["start", "end", "x"]),
        ('node1\tlabel\tnode2\nQ5\tcode\t"Q5"\nQ5\tsize\t"15\\" wheel"\n', ["Q5", '"Q5"', '"15\\" wheel"']),
        ('node1,label,node2\nP,label,"Pump, north"@en\n', ["P", '"Pump, north"@en']),
    ],
)
def test_names_keep_what_is_theirs(save, content, expected):
    assert KnowledgeGraph.from_file(save(content)).entities == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("source,target,weight\na,b,1\n", "relation_name option"),
        ("source,target,since\na,b,2020-01-01\n", "holds numbers"),
        ("source,target,label\na,b,1\na,c,0\n", "whether facts are true"),
        ("Source,Target,Type\na,b,Directed\n", "whether edges are directed"),
        ("head,relation,tail,label\na,r,b,0\na,r,c,2\n", "line 3: the label '2'"),
        ("a,r,b,1\na,r,c,0\n", "label option"),
        ("person,company\nAda,Acme\nBob,Acme\n", "line 1: this may be a header"),
        ("person,employer,town\nQ1,Q2,Q3\nQ4,Q5,Q3\n", "wide option"),
        ("person,employer,town\nAda,Acme,Lyon\nBob,Bolt,Rome\n", "wide option"),
        ("@prefix : <e:> .\n:a :p :b .\n", "extension"),
        ("gene1,gene2\nTP53,MDM2\nTP53,EP300\n", "may be a header"),
        ("id,name\nQ1,Ada\n", "nodes option"),
        ("0,1,2\n1,1,3\n", "header that pandas writes"),
        ("".join(f"{i} {(i + 1) % 20} {i % 3}\n" for i in range(20)), "order head, tail, relation"),
    ],
)
def test_doubtful_files_are_refused(save, content, message):
    with pytest.raises(FormatError, match=message):
        KnowledgeGraph.from_file(save(content))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("subject,predicate,object,negated\na,r,b,\na,r,c,True\n", {}),
        ("head,relation,tail,label\na,r,b,1\na,r,c,0\n", {}),
        ("0,1,2,3\na,r,b,1\na,r,c,-1\n", {}),
        ("a,r,b,yes\na,r,c,no\n", {"label": 4}),
        ("source,target,label\na,b,1\na,c,0\n", {"relation_name": "r"}),
        ("#v: 1\nd,qualifier,p\na,,b\na,NOT,c\n", {"head": "d", "tail": "p", "relation_name": "r"}),
    ],
)
def test_false_rows_are_rejected_facts(save, content, options):
    graph = KnowledgeGraph.from_file(save(content), **options)
    assert (graph.triples(), graph.rejected) == ([("a", "r", "b")], [("a", "r", "c")])
    assert "1 are marked as false" in read_table(save(content), **options).describe()


def test_an_ignored_column_of_labels_is_reported(save):
    with pytest.warns(UserWarning, match="column 4 is ignored"):
        KnowledgeGraph.from_file(save("a,r,b,1\na,r,c,0\n"), head=1, relation=2, tail=3)


def test_a_fact_that_is_both_true_and_false_is_reported(save):
    with pytest.warns(UserWarning, match="taken as true"):
        graph = KnowledgeGraph.from_file(save("h,r,t,label\na,r,b,1\na,r,b,0\n"))
    assert (len(graph), graph.rejected) == (1, [])


def test_several_files_with_and_without_types(save):
    typed = save(":START_ID(Author),:END_ID(Book),:TYPE\n1,1,wrote\n2,1,wrote\n", "wrote.csv")
    graph = KnowledgeGraph.from_file([typed, save("source,target\n2,Lyon\n", "born_in.csv")])
    assert graph.triples() == [
        ("Author:1", "wrote", "Book:1"),
        ("2", "wrote", "Book:1"),
        ("2", "born_in", "Lyon"),
    ]
    assert graph.entity_types == ["Author", "Book", "Author", ""]
    with pytest.raises(FormatError, match="'1' has several types"):
        KnowledgeGraph.from_file([typed, save("source,target\n1,Lyon\n", "born_in.csv")])


def test_apoc_lists_nodes_above_edges(save):
    rows = "_id,_labels,name,label,_start,_end,_type\n0,:Person:Chef,Ada,,,,\n1,:Firm,,Acme,,,\n,,,,0,1,AT\n"
    graph = KnowledgeGraph.from_file(save(rows))
    assert (graph.triples(), graph.entity_types) == ([("0", "AT", "1")], ["Person", "Firm"])
    assert graph.labels == {"1": "Acme"} and graph.nodes.to_pandas()["name"][0] == "Ada"


def test_sif_has_several_tails_and_lone_nodes(save):
    graph = KnowledgeGraph.from_file(save("a 1\tr\tb\tc\nalone\n", "a.sif"))
    assert (graph.triples(), graph.entities[-1]) == ([("a 1", "r", "b"), ("a 1", "r", "c")], "alone")


def test_a_column_for_each_relation(save):
    path = save("who,whoLabel,firm,firmLabel,town\nQ1,Ada,Q2,Acme,\nQ3,Bob,Q2,Acme,Q4\n")
    graph = KnowledgeGraph.from_file(path, wide=True)
    assert graph.triples() == [("Q1", "firm", "Q2"), ("Q3", "firm", "Q2"), ("Q3", "town", "Q4")]
    assert graph.labels == {"Q1": "Ada", "Q2": "Acme", "Q3": "Bob"}
    staff = KnowledgeGraph.from_file(save("id,boss\nx,\ny,1.0\nz,2.0\n"), wide=True)
    assert staff.triples() == [("y", "boss", "1"), ("z", "boss", "2")]
    lists = pd.DataFrame({"package": ["a", "b"], "needs": [["b", "c"], []]})
    assert KnowledgeGraph.from_pandas(lists, wide=True).triples() == [
        ("a", "needs", "b"),
        ("a", "needs", "c"),
    ]


def test_a_databases_keys_are_kept_apart_by_type(save):
    path = save("OrderID,ProductID,Quantity,Country\n1,1,5,FR\n1,2,6,FR\n")
    with pytest.warns(UserWarning, match="column_types option"):
        KnowledgeGraph.from_file(path, wide=["ProductID"])
    types = {"OrderID": "order", "ProductID": "product"}
    nodes = save("ProductID,ProductName\n1,Tea\n", "products.csv")
    graph = KnowledgeGraph.from_file(path, nodes, wide=["ProductID"], column_types=types)
    assert graph.triples() == [("order:1", "ProductID", "product:1"), ("order:1", "ProductID", "2")]
    assert (graph.labels, set(graph.nodes.columns)) == ({"product:1": "Tea"}, {"label", "Country"})
    with pytest.warns(UserWarning, match="'Typo'"):
        KnowledgeGraph.from_file(path, wide=["ProductID", "Typo"], column_types=types)


def test_openke(save):
    save("4\nalone\t0\nc\t3\na\t1\nb\t2\n", "entity2id.txt")
    save("2\nr\t0\ns\t1\n", "relation2id.txt")
    save("1\n1 3 0\n", "test2id.txt")
    graph, _, test = read_splits(save("2\n1 2 0\n2 3 1\n", "train2id.txt").parent)
    assert (graph.triples(), graph.entities, test) == (FACTS, ["alone", "a", "b", "c"], [("a", "r", "c")])
    with pytest.raises(FormatError, match="count is 3"):
        KnowledgeGraph.from_file(save("3\n1 2 0\n", "train2id.txt"))


def test_splits_of_an_edge_list_share_their_relation(save, tmp_path):
    save("a,b\nb,c\n", "train.csv")
    graph, _, test = read_splits(save("a,c\n", "test.csv").parent)
    assert graph.relations == [tmp_path.name] == [test[0][1]]


def test_xlsx(tmp_path):
    rows = [
        ["Staff", "", ""],
        ["", "", ""],
        ["head", "relation", "tail"],
        [7, "r", "NA"],
        ["007", "r", pd.Timestamp("2020-02-01")],
    ]
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        for sheet in ("facts", "copy"):
            pd.DataFrame(rows).to_excel(book, sheet_name=sheet, header=False, index=False)
        pd.DataFrame([["a", "r", "#N/A"], *FACTS]).to_excel(book, sheet_name="error", index=False)
    with pytest.raises(FormatError, match="line 2: no tail"):
        KnowledgeGraph.from_file(path, sheet="error")
    assert KnowledgeGraph.from_file(path, sheet="facts").entities == ["7", "NA", "007", "2020-02-01"]
    with pytest.raises(FormatError, match=r"'facts', 'copy'.* sheet option"):
        KnowledgeGraph.from_file(path)


@pytest.mark.parametrize("kind", [pa.uuid(), pa.binary(16)])
def test_parquet_parts_with_uuids(tmp_path, kind):
    ids = [uuid.uuid5(uuid.NAMESPACE_OID, name) for name in "ab"]
    table = pa.table(
        {"head": pa.array([each.bytes for each in ids], kind), "relation": ["r", "s"], "tail": [1, 2]}
    )
    parquet.write_to_dataset(table, tmp_path / "parts", partition_cols=["relation"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    graph = KnowledgeGraph.from_file(tmp_path / "parts")
    assert graph.triples() == [(str(ids[0]), "r", "1"), (str(ids[1]), "s", "2")]


def test_notes_of_several_lines(save):
    def written(note):
        csv.writer(text := io.StringIO()).writerows(
            [("h", "r", "t", "note"), (*FACTS[0], note), (*FACTS[1], "")]
        )
        return save(text.getvalue())

    assert KnowledgeGraph.from_file(written("x\n" + "y" * 140_000)).triples() == FACTS
    with pytest.warns(UserWarning, match="line 2: a quote"):
        assert KnowledgeGraph.from_file(written("See:\nA, B, C, 2020")).triples() == FACTS
    assert KnowledgeGraph.from_file(written("See:\nA, B, C, 2020"), delimiter=",").triples() == FACTS
