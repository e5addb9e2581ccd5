from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import graphs

from pyg_dapath.datasets import NELL995, FB15k237
from pyg_dapath.evaluation import evaluate_candidates, evaluate_ranking
from pyg_dapath.kernels.rank import Scores

labelled_lists = st.lists(st.tuples(st.integers(0, 2), st.booleans()), min_size=1, max_size=6).filter(
    lambda rows: any(label for _, label in rows)
)


def expected_average_precision(rows):
    """The mean over every order that breaks the ties."""
    total = []
    for order in permutations(rows):
        labels = [label for _, label in sorted(order, key=lambda row: -row[0])]
        total.append(np.mean([sum(labels[: i + 1]) / (i + 1) for i, label in enumerate(labels) if label]))
    return np.mean(total)


def evaluate_lists(lists):
    facts = np.array([(head, 0, tail) for head, rows in enumerate(lists) for tail in range(len(rows))])
    scores, labels = np.array([row for rows in lists for row in rows]).T
    shuffled = np.random.default_rng(0).permutation(len(facts))
    return evaluate_candidates(facts[shuffled], labels[shuffled] == 1, scores[shuffled].astype(float))


@given(st.lists(labelled_lists, min_size=1, max_size=3))
def test_link_metrics_take_ties_by_expectation(lists):
    ranks = np.array(
        [
            1 + sum((other > score) + (other == score) / 2 for other, is_true in rows if not is_true)
            for rows in lists
            for score, label in rows
            if label
        ]
    )
    found = evaluate_lists(lists)
    assert found.link_map == pytest.approx(np.mean([expected_average_precision(rows) for rows in lists]))
    assert found.mrr == pytest.approx(np.mean(1 / ranks))
    assert (found.hits_at_1, found.hits_at_3) == pytest.approx((np.mean(ranks <= 1), np.mean(ranks <= 3)))


@given(labelled_lists)
def test_fact_map_ranks_all_heads_in_one_list(rows):
    assert evaluate_lists([[row] for row in rows]).fact_map == pytest.approx(expected_average_precision(rows))


def test_nan_is_refused():
    with pytest.raises(ValueError, match="NaN"):
        evaluate_candidates(
            np.array([[0, 0, 1], [0, 0, 2]]), np.array([True, False]), np.array([1.0, np.nan])
        )


class SparseTable:
    """Lists only the scores that differ from the first head's."""

    def __init__(self, table):
        self.table = table

    def batch_size(self, step):
        return 2

    def scores(self, step, heads, *_):
        rest, table = self.table[step, 0], self.table[step, heads]
        question, entity = np.nonzero(table != rest)
        row_ptr = np.searchsorted(question, np.arange(len(heads) + 1))
        return Scores(row_ptr, entity.astype(np.int32), table[question, entity], rest)


@given(graphs(), st.integers(0, 100))
def test_full_ranking_equals_a_plain_loop(whole, seed):
    size, facts = whole.num_entities, whole.facts
    graph, test, valid = whole.with_facts(facts[2::3]), facts[0::3], facts[1::3]
    table = (
        np.random.default_rng(seed).integers(0, 3, (2 * whole.num_relations, size, size)).astype(np.float32)
    )
    true, ranks = set(map(tuple, facts.tolist())), {"tail": [], "head": []}
    for h, r, t in test.tolist():
        tails = [table[2 * r, h, e] - table[2 * r, h, t] for e in range(size) if (h, r, e) not in true]
        heads = [
            table[2 * r + 1, t, e] - table[2 * r + 1, t, h] for e in range(size) if (e, r, t) not in true
        ]
        for side, margins in (("tail", tails), ("head", heads)):
            ranks[side].append(1 + sum((margin > 0) + (margin == 0) / 2 for margin in margins))
    found = evaluate_ranking(SparseTable(table), graph, test, valid)
    assert found.tail.mrr == pytest.approx(np.mean(1 / np.array(ranks["tail"])))
    assert found.head.mrr == pytest.approx(np.mean(1 / np.array(ranks["head"])))
    assert found.mrr == pytest.approx((found.head.mrr + found.tail.mrr) / 2)
    assert np.average(found.per_relation["mrr"], weights=found.per_relation["count"]) == pytest.approx(
        found.mrr
    )


@pytest.mark.parametrize(
    ("kind", "constant", "frequent"), [(NELL995, 0.522, 0.720), (FB15k237, 0.304, 0.495)]
)
def test_floors_of_the_task_benchmarks(benchmark, kind, constant, frequent):
    data, floors = benchmark(kind), []
    for task in map(data.task, data.tasks):
        test, labels = task.graph.ids([row[:3] for row in task.test]), np.array([row[3] for row in task.test])
        answers = task.graph.ids([row[:3] for row in task.train if row[3]])[:, 2]
        frequency = np.bincount(answers, minlength=task.graph.num_entities)[test[:, 2]].astype(float)
        floors.append(
            [evaluate_candidates(test, labels, scores).link_map for scores in (0 * frequency, frequency)]
        )
    assert np.mean(floors, axis=0) == pytest.approx([constant, frequent], abs=5e-4)
