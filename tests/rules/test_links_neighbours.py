import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from pyg_dapath.graph.nodes import NodeTable
from pyg_dapath.rules.links import neighbours, spelling
from pyg_dapath.rules.links.neighbours import dense_neighbours, sparse_neighbours

ROUNDING = 1e-3


def cosines(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
    return (unit @ unit.T) * (1 - np.eye(len(unit)))


def assert_nearest(found, cosine, k):
    is_found = np.zeros(cosine.shape, bool)
    is_found[found] = True
    runner_up = np.sort(cosine, axis=1)[:, [-k - 1]].clip(0)
    assert is_found[cosine > runner_up + ROUNDING].all()
    assert not is_found[cosine <= runner_up].any()


@given(st.integers(0, 1000), st.integers(1, 4))
def test_sparse_neighbours_match_all_pairs(seed, k):
    has = np.random.default_rng(seed).random((20, 12)) < 0.2
    vectors = has * np.log1p(20 / has.sum(axis=0).clip(1))
    assert_nearest(sparse_neighbours(*np.nonzero(has), 20, k), cosines(vectors), k)


def test_batches_change_nothing_and_common_features_are_skipped(monkeypatch):
    pairs = np.nonzero(np.c_[np.ones(40), np.eye(10).repeat(2, axis=0).tolist() + [[0] * 10] * 20])
    monkeypatch.setattr(neighbours, "_PAIRS", 100)
    monkeypatch.setattr(neighbours, "_PAIRS_PER_ROW", 1)
    monkeypatch.setattr(neighbours, "_PAIRS_PER_BATCH", 7)
    source, target = sparse_neighbours(*pairs, 40, 40)
    assert (source.tolist(), target.tolist()) == (list(range(20)), [row ^ 1 for row in range(20)])


@given(st.integers(0, 1000), st.integers(1, 4))
def test_dense_neighbours_match_all_pairs(seed, k):
    vectors = np.random.default_rng(seed).normal(size=(20, 5))
    assert_nearest(dense_neighbours(vectors, k), cosines(vectors), k)


def test_trees_find_most_neighbours_in_any_order(monkeypatch):
    monkeypatch.setattr(neighbours, "_LEAF_SIZE", 300)
    vectors = np.random.default_rng(0).normal(size=(2000, 8))
    source, target = dense_neighbours(vectors, 4)
    cosine = cosines(vectors)
    assert np.sum(cosine[source, target] >= np.sort(cosine)[source, -4]) > 0.9 * 4 * len(vectors)
    backwards = 1999 - np.array(dense_neighbours(vectors[::-1], 4))
    assert set(zip(*backwards, strict=True)) == set(zip(source, target, strict=True))


def spelt_alike(labels):
    *_, link_type = spelling.spelling_links(NodeTable.from_frame(pd.DataFrame({"label": labels})))
    return set(zip(link_type.source.tolist(), link_type.target.tolist(), strict=True))


@given(st.lists(st.text("abя", min_size=1, max_size=4), min_size=1, max_size=5))
def test_labels_one_slip_apart_are_spelt_alike(labels):
    variants = [{text[:i] + text[i + 1 :] for i in range(len(text) + 1)} for text in labels]
    pairs = {(i, j) for i, a in enumerate(variants) for j, b in enumerate(variants) if i != j and a & b}
    assert pairs <= spelt_alike(labels)


def test_long_labels_may_have_several_slips():
    labels = ["Alexandra Konstantinova", "Aleksandra Konstantinowa", "Bruno Weber", "Bruno Ito", "Oslo"]
    assert spelt_alike(labels) == {(0, 1), (1, 0)}
