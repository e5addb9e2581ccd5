import json
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_dapath.graph.nodes import ENCODED, NodeTable

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DAY = 86_400

# Each column's cells, then its kind, rows and values.
COLUMNS = {
    "label": ([7.0, None, " Ada ", ""], "text", [0, 2], ["7", "Ada"]),
    "description": (["a", "a", "a", ["b", "c"]], "text", [0, 1, 2, 3], ["a", "a", "a", "b; c"]),
    "note": (["Tall, and old", None, "東京の大学", " "], "text", [0, 2], ["Tall, and old", "東京の大学"]),
    "height": (["1.5", "", "-2e3", None], "number", [0, 2], [1.5, -2000]),
    "age": ([1, np.inf, np.nan, 4], "number", [0, 3], [1, 4]),
    "born": (["1970-01-02", "", "1970-01-01T01:00:00+01:00", None], "date", [0, 2], [DAY, 0]),
    "hired": (["01/13/1970", "01/02/1970", "", ""], "date", [0, 1], [12 * DAY, DAY]),
    "seen": (pd.to_datetime([None, "1970-01-03", None, None]), "date", [1], [2 * DAY]),
    "staff": (["1,998", "950", "-1,234,567.5", ""], "number", [0, 1, 2], [1998, 950, -1234567.5]),
    "price": (["1.998,5", "0,125", "", "7"], "number", [0, 1, 3], [1998.5, 0.125, 7]),
    "ratio": (["1.998", "2.500", "", ""], "number", [0, 1], [1.998, 2.5]),
    "postcode": (["02134", "10001", "02134", "10001"], "category", [0, 1, 2, 3], ["02134", "10001"] * 2),
    "alive": ([True, None, True, False], "category", [0, 2, 3], ["True", "True", "False"]),
    "grade": (pd.Categorical([1, 2, None, None]), "category", [0, 1], ["1", "2"]),
    "tags": (["a|b", "b", "", "a | b|a"], "categories", [0, 0, 1, 3, 3], list("abbab")),
    "sets": ([{"b", "a"}, [], "c", None], "categories", [0, 0, 2], list("abc")),
    "quoted": (["['a b', 'c']", '["c"]', "[]", ""], "categories", [0, 0, 1], ["a b", "c", "c"]),
    "x": ([np.ones(2), None, [0, 2], [np.nan, 1]], "vector", [0, 2], [[1, 1], [0, 2]]),
    "y": (["[0.5, 1]", "", "[2, 3]", ""], "vector", [0, 2], [[0.5, 1], [2, 3]]),
    "z": (["0.5;1", "", "2;3", ""], "vector", [0, 2], [[0.5, 1], [2, 3]]),
}


def table_of(**columns):
    return NodeTable.from_frame(pd.DataFrame(columns))


def contents(table):
    return {name: (kind, list(rows), values.tolist()) for name, (kind, rows, values) in table.columns.items()}


@pytest.fixture
def table():
    return table_of(empty=[None, "", " ", None], **{name: case[0] for name, case in COLUMNS.items()})


def test_kinds_come_from_the_cells(table):
    assert contents(table) == {name: case[1:] for name, case in COLUMNS.items()}
    assert table.labels.tolist() == ["7", "", "Ada", ""]


def test_a_record_holds_only_numbers_and_json(table):
    def numeric(array):
        assert array.dtype.kind in "iuf"
        return array.tolist()

    record = table.to_record()
    json.dumps(record, default=numeric)
    assert set(record["columns"]["0"]) == {"name", "kind", "rows", "values", "strings"}
    assert contents(NodeTable.from_record(record)) == contents(table)


def test_a_frame_keeps_the_cells(table):
    again = NodeTable.from_frame(table.to_pandas().drop(columns="grade"))
    assert contents(again) == {name: case[1:] for name, case in COLUMNS.items() if name != "grade"}


def test_resizing(table):
    assert table.resized(5).labels.tolist() == ["7", "", "Ada", "", ""]
    assert contents(table.resized(1))["tags"] == ("categories", [0, 0], ["a", "b"])
    assert "seen" not in table.resized(1).columns


@given(st.lists(st.tuples(*[st.sampled_from(["", "a", "b"])] * 2), min_size=1))
def test_merging_overlays_cells_that_are_not_blank(pairs):
    old, new = (table_of(label=cells) for cells in zip(*pairs, strict=True))
    assert old.merged(new).labels.tolist() == [second or first for first, second in pairs]


def test_one_new_row_takes_its_column_s_kind():
    old, new = table_of(size=["7", "L", "L", "L", None]), table_of(size=[None] * 4 + ["7"])
    assert contents(old.merged(new)) == {"size": ("category", list(range(5)), list("7LLL7"))}


def test_bad_tables_are_refused(table):
    with pytest.raises(ValueError, match="two columns named 'a'"):
        NodeTable.from_frame(pd.DataFrame([[1, 2]], columns=["a", "a"]))
    with pytest.raises(ValueError, match="'x' have from 2 to 3 numbers"):
        table_of(x=[[0.5, 1], [0.5, 1, 2]])
    with pytest.raises(ValueError, match="4 and 5 rows"):
        table.merged(table.resized(5))
    with pytest.raises(ValueError, match="needs text"):
        table_of(age=[1]).encoded(MODEL)


def test_the_real_encoder_and_its_cache(monkeypatch, tmp_path):
    library = pytest.importorskip("sentence_transformers")
    try:
        model = library.SentenceTransformer(MODEL)
    except OSError:
        pytest.skip(f"{MODEL} cannot be downloaded")
    monkeypatch.setenv("PYG_DAPATH_CACHE", str(tmp_path))
    table = table_of(description=["a curly dog", "", "", "a tax"], label=["poodle", "", "puppy", "tariff"])
    _, rows, vectors = table.encoded(MODEL).columns[ENCODED]
    expected = model.encode(["poodle: a curly dog", "puppy", "tariff: a tax"], normalize_embeddings=True)
    assert rows.tolist() == [0, 2, 3]
    np.testing.assert_allclose(vectors, expected, atol=1e-3)

    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    np.testing.assert_array_equal(table.encoded(MODEL).columns[ENCODED].values, vectors)
    with pytest.raises(ImportError, match=r"pyg-dapath\[text\]"):
        table_of(label=["not yet seen"]).encoded(MODEL)
