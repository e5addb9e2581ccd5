from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_dapath.datasets import CoDEx, classification_accuracy

# A fact's head is its score.
FACTS = st.lists(st.tuples(st.integers(0, 4), st.sampled_from("pqr"), st.just("x")), min_size=1, max_size=8)


def heads(facts):
    return [head for head, _, _ in facts]


@pytest.mark.parametrize(
    ("size", "sizes"),
    [("s", (2_034, 42, 32_888, 1_827, 1_828)), ("m", (17_050, 51, 185_584, 10_310, 10_311))],
)
def test_published_sizes(benchmark, size, sizes):
    data = benchmark(CoDEx, size)
    graph = data.graph
    assert (graph.num_entities, graph.num_relations, len(graph), len(data.valid), len(data.test)) == sizes
    assert (len(data.valid_negatives), len(data.test_negatives)) == sizes[3:]
    assert not graph.contains(graph.ids(data.valid_negatives + data.test_negatives)).any()
    assert data.nodes.set_index("id").at["Q7604", "classes"] == ["human"]


@given(FACTS, FACTS, FACTS, FACTS)
def test_accuracy_matches_trying_every_threshold(valid, valid_negatives, test, test_negatives):
    def labelled(true, false):
        return [(*fact[:2], label) for facts, label in ((true, True), (false, False)) for fact in facts]

    def threshold(relation):
        everything = labelled(valid, valid_negatives)
        rows = [row for row in everything if row[1] == relation] or everything
        cuts = [*sorted(heads(rows)), np.inf]
        return max(cuts, key=lambda cut: sum((score >= cut) == label for score, _, label in rows))

    rows = labelled(test, test_negatives)
    expected = np.mean([(score >= threshold(relation)) == label for score, relation, label in rows])
    data = SimpleNamespace(
        valid=valid, valid_negatives=valid_negatives, test=test, test_negatives=test_negatives
    )
    assert classification_accuracy(heads, data) == pytest.approx(expected)


def test_bad_input_is_refused(benchmark):
    with pytest.raises(ValueError, match="Choose from s, m"):
        CoDEx("l")
    with pytest.raises(ValueError, match="not NaN"):
        classification_accuracy(lambda facts: [np.nan] * len(facts), benchmark(CoDEx, "s"))
