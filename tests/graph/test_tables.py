import csv
import gzip
import io

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_dapath.graph import (
    EXAMPLES,
    LABELS,
    QUERIES,
    FormatError,
    KnowledgeGraph,
    examples_of,
    labels_of,
    queries_of,
    read_splits,
    read_table,
)

FACTS = [("Ada Núñez", "works_for", "Acme"), ("007", "knows", "NA"), ("null", "knows", "1e5")]


def text(pattern="{h},{r},{t}\n"):
    return "".join(pattern.format(h=h, r=r, t=t) for h, r, t in FACTS)


AS_PEOPLE_SAVE = {
    "commas": text(),
    "tabs": text("{h}\t{r}\t{t}\n"),
    "semicolons": text("{h};{r};{t}\n"),
    "header": "head,relation,tail\n" + text(),
    "reordered": "OBJECT,Subject,predicate\n" + text("{t},{h},{r}\n"),
    "extra columns": ",source,target,weight,relation\n" + text("0,{h},{t},,{r}\n"),
    "source of a fact": "subject,predicate,object,source,type\n" + text("{h},{r},{t},web,x\n"),
    "suffixes": "Head ID;Relation Type;Tail ID\n" + text("{h};{r};{t}\n"),
    "title": "Our facts, May\n\nhead;relation;tail\n" + text("{h};{r};{t}\n"),
    "excel hint": "sep=;\n" + text("{h};{r};{t}\n"),
    "empty rows": "\n,,\n" + text("{h},{r},{t}\n  \n,,\n"),
    "empty columns": text(",{h},{r},{t},\n"),
    "spaces": text(" {h} ,\xa0{r}, {t} \n"),
    "quotes": text('"{h}","{r}","{t}"\n'),
    "spaces around quotes": text(' "{h}" , "{r}" , "{t}" \n'),
    "note of two lines": "head,relation,tail,note\n" + text('{h},{r},{t},"a, b, c,\nd"\n'),
    "windows": "\ufeffhead,relation,tail\r\n" + text("{h},{r},{t}\r\n"),
    "old mac": text("{h},{r},{t}\r"),
    "no last line end": text().rstrip(),
    "joined files": text("\ufeffhead,relation,tail\n{h},{r},{t}\n"),
    "decomposed accents": text().replace("ú", "u\u0301"),
}


@pytest.mark.parametrize("variant", AS_PEOPLE_SAVE)
def test_variants_give_the_same_facts_and_ids(save, variant):
    graph = KnowledgeGraph.from_file(save(AS_PEOPLE_SAVE[variant]))
    assert graph.triples() == FACTS
    assert graph.entities == KnowledgeGraph.from_triples(FACTS).entities


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a r b\nb  r  1,2 \n", {}, [("a", "r", "b"), ("b", "r", "1,2")]),
        ("a,b,c\tr\td\n", {}, [("a,b,c", "r", "d")]),
        ('"Weird Al" Y\tsings\t12" mix\n', {}, [('"Weird Al" Y', "sings", '12" mix')]),
        ("Ada,type,Person\n", {}, [("Ada", "type", "Person")]),
        ("a|r|b\n", {"delimiter": "|"}, [("a", "r", "b")]),
        ("s,p,o\n", {"header": False}, [("s", "p", "o")]),
        ("who,does,what\na,r,b\n", {"header": True}, [("a", "r", "b")]),
        ("Title\nB,A,How\nb,a,r\n", {"head": "a", "relation": "How", "tail": "B"}, [("a", "r", "b")]),
        ("9,a,b,r\n", {"head": 2, "tail": 3, "relation": 4}, [("a", "r", "b")]),
        ("a,b,r\n", {"relation": 3}, [("a", "r", "b")]),
        ("é,r,b\n".encode("cp1252"), {"encoding": "cp1252"}, [("é", "r", "b")]),
        ("é\tr\tb\r\n".encode("utf-16"), {"encoding": "utf-16"}, [("é", "r", "b")]),
    ],
)
def test_unusual_files(save, content, options, expected):
    assert KnowledgeGraph.from_file(save(content), **options).triples() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,r,b\n\nc,,d\n", "line 3: no relation in column 2"),
        ("a,r,b\nc,r,d\ne,r\n", "line 3: no tail"),
        ("a,r\nc,r,d\ne,r,f\n", "line 1: too few cells .* title"),
        ("".join(f"a{i},b{i},r{i % 2}\n" for i in range(60)), "column 2 has 60 distinct"),
        ('head,relation,tail\n"a\nb",r,c\nd,r,\n', "line 4: no tail"),
        ("a,r,b\nc,r,d\ne,r,Acme, Inc.\n", "line 3: 4 cells where 3"),
        ("head,relation,tail,weight\na,b,0.5\n", "line 2: 3 cells where 4"),
        ("a,r,b,0.5\n", "line 1: 4 columns, and no header"),
        ("Ada Lovelace,Acme Ltd\nBob,r,Acme\nCy,Acme\n", "line 1: no tail"),
        ("a\nb\n", "line 1: one column"),
        ("head,head,relation,tail\na,b,r,c\n", "line 1: column 1 .* and column 2 .* the head"),
        ("head,relation,weight\na,r,1\n", "line 1: cannot tell which .* is the tail"),
        ("person,relation,company\na,r,b\n", "line 1: cannot tell which .* is the head"),
        ("wer,was,wen\n" + "".join(f"a{i},r,b\n" for i in range(6)), "line 1: this may be a header"),
        ("a,r,b\nhead,relation,tail\nc,r,d\n", "line 1: looks like data"),
        ("a,b;c,d;e\n", "both ',' and ';'"),
        ('a,r,b\n"c,r,d\ne,r,f\n', "line 2: a quote"),
        ('"a,r,b\n', "line 1: a quote"),
        ('a,r,b\nc,r,"d\ne,r,12"\n', "line 2: a quote"),
        ("a,r,b\né,r,b\n".encode("cp1252"), "line 2: not utf-8"),
        ("a,r,b\n".encode("utf-16-le"), "line 1: a NUL"),
        ("", "no rows"),
        ("head,relation,tail", "no rows"),
    ],
)
def test_mistakes_name_the_file_line_and_cause(save, content, message):
    with pytest.raises(FormatError, match=f"facts.csv.* {message}") as error:
        KnowledgeGraph.from_file(save(content))
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"head": "nobody"}, "no column 'nobody'"),
        ({"head": 0}, "no column 0"),
        ({"head": 1, "tail": 1}, "both the head and the tail"),
        ({"head": "head", "header": False}, "by number"),
        ({"head_type": "relation"}, "relation|both head_type"),
        ({"delimiter": "::"}, "one character"),
        ({"encoding": "klingon"}, "unknown encoding"),
    ],
)
def test_wrong_options(save, options, message):
    with pytest.raises(ValueError, match=message):
        KnowledgeGraph.from_file(save(AS_PEOPLE_SAVE["header"]), **options)


names = st.text("ab ,;\t\"'#\\é", min_size=1, max_size=5).filter(lambda name: name == name.strip())


@given(st.lists(st.tuples(names, names, names), min_size=1, max_size=6), st.sampled_from(",;\t"))
def test_reads_whatever_a_csv_writer_writes(tmp_path_factory, rows, delimiter):
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter).writerows([("head", "relation", "tail"), *rows])
    path = tmp_path_factory.mktemp("csv") / "facts.csv"
    path.write_bytes(written.getvalue().encode())
    assert KnowledgeGraph.from_file(path).triples() == list(dict.fromkeys(rows))


def test_gzip(save):
    packed = gzip.compress(text().encode())
    assert KnowledgeGraph.from_file(save(packed, "facts.CSV.GZ")).triples() == FACTS
    with pytest.raises(FormatError, match="not a whole gzip"):
        KnowledgeGraph.from_file(save(packed[:-9], "facts.csv.gz"))


def test_json_is_not_taken_for_csv(save):
    with pytest.raises(FormatError, match=r"cannot read \.json"):
        KnowledgeGraph.from_file(save('{"h": 1, "r": 2, "t": 3}\n', "facts.json"))


def test_parquet(tmp_path, save):
    path = tmp_path / "facts.parquet"
    frame = pd.DataFrame({"Object": [b"007", b"NA"], "Subject": [2**60 + 1, 7], "Predicate": ["r", "r"]})
    frame.set_index("Subject").to_parquet(path)
    assert KnowledgeGraph.from_file(path).triples() == [(str(2**60 + 1), "r", "007"), ("7", "r", "NA")]
    frame.assign(Predicate=["r", None]).to_parquet(path)
    with pytest.raises(FormatError, match="row 2: no relation"):
        KnowledgeGraph.from_file(path)
    with pytest.raises(FormatError, match="not a whole Parquet"):
        KnowledgeGraph.from_file(save(path.read_bytes()[:-20], "cut.parquet"))


def test_says_which_columns_it_took(save):
    described = read_table(save(AS_PEOPLE_SAVE["reordered"])).describe()
    assert "3 rows; head from column 2 ('Subject'); relation from column 3 ('predicate')" in described


def test_types_keep_equal_names_apart_across_splits(save):
    save("head,relation,tail,a,b\n1042,works_for,Acme,person,company\n", "train.csv")
    folder = save("head,relation,tail,a,b\n7,works_for,1042,person,company\n", "test.csv").parent
    graph, valid, test = read_splits(folder, head_type="a", tail_type="b")
    assert graph.entities == ["person:1042", "Acme", "7", "company:1042"]
    assert graph.entity_types == ["person", "company", "person", "company"]
    assert (valid, test) == ([], [("7", "works_for", "company:1042")])


def test_folder_of_splits(save, tmp_path):
    with pytest.raises(FileNotFoundError, match="no training file"):
        read_splits(tmp_path)
    save("a\tr\tb\n", "train.txt")
    save("b,r,c\n", "Dev.csv")
    save(gzip.compress(b"c\tq\td\n"), "test.tsv.gz")
    graph, valid, test = read_splits(tmp_path)
    assert (graph.entities, valid, test) == (list("abcd"), [("b", "r", "c")], [("c", "q", "d")])
    assert KnowledgeGraph.from_file(tmp_path).triples() == [("a", "r", "b")]
    save("a,r,b\n", "train.csv")
    with pytest.raises(FormatError, match=r"both train\.csv and train\.txt"):
        read_splits(tmp_path)


@pytest.mark.parametrize("content", ["a,r,?\n,r,b\n", "a\tr\n?\tr\tb\n", "tail,head,relation\n,a,r\nb,?,r\n"])
def test_queries(save, content):
    assert queries_of(read_table(save(content), QUERIES)) == [("a", "r", None), (None, "r", "b")]


@pytest.mark.parametrize(("row", "query"), [("a,r,\n", ("a", "r", None)), (",r,b\n", (None, "r", "b"))])
def test_queries_with_a_wholly_empty_column(save, row, query):
    assert queries_of(read_table(save(row * 2), QUERIES)) == [query] * 2


@pytest.mark.parametrize(
    "content", ["a,r,b,1\na,r,c,-1\n", "Label,head,relation,tail\nTRUE,a,r,b\n0,a,r,c\n"]
)
def test_examples(save, content):
    assert examples_of(read_table(save(content), EXAMPLES)) == [("a", "r", "b", True), ("a", "r", "c", False)]


@pytest.mark.parametrize("content", ["Q1\tParis, Texas\n", 'name,id\n"Paris, Texas",Q1\n'])
def test_labels(save, content):
    assert labels_of(read_table(save(content), LABELS)) == {"Q1": "Paris, Texas"}


@pytest.mark.parametrize(
    ("rows_of", "schema", "content", "message"),
    [
        (queries_of, QUERIES, "a,r,?\n?,r,\n", "exactly one"),
        (queries_of, QUERIES, "a,r,?\na,r,b\n", "exactly one"),
        (examples_of, EXAMPLES, "a,r,b,1\na,r,c,0.5\n", "the label '0.5'"),
        (labels_of, LABELS, "Q1,Paris\nQ1,Rome\n", "'Q1' already has"),
    ],
)
def test_wrong_rows(save, rows_of, schema, content, message):
    with pytest.raises(FormatError, match=f"line 2: {message}"):
        rows_of(read_table(save(content), schema))


@pytest.mark.parametrize("gap", ["", "\n"])
def test_line_numbers_hold_across_blocks(save, monkeypatch, gap):
    monkeypatch.setattr("pyg_dapath.graph.io.text._BLOCK_BYTES", 32)
    table = read_table(save("Title\nhead,relation,tail\n" + ("a,r,b\n" + gap) * 7 + "\n\n"))
    assert table.lines.tolist() == list(range(3, 99, 1 + len(gap)))[:7]


@pytest.mark.parametrize("size", range(24, 36))
def test_a_block_may_end_inside_a_letter_a_line_end_or_a_quote(save, monkeypatch, size):
    monkeypatch.setattr("pyg_dapath.graph.io.text._BLOCK_BYTES", size)
    content = "head,relation,tail\r\n" + "é,r,é\r\n" * 5 + 'a,r,"b\r\nc"\r\n' * 5
    assert KnowledgeGraph.from_file(save(content)).triples() == [("é", "r", "é"), ("a", "r", "b\nc")]
    with pytest.raises(FormatError, match="line 17: no tail"):
        read_table(save(content + "a,r,\r\n"))
