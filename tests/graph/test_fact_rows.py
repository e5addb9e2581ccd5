"""Every call that takes facts reads them in one way."""

import pandas as pd
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import RandomLinkSplit, ToUndirected

from pyg_dapath.agents.inputs import fact_sets, parse_queries, split_labels, split_test, true_facts
from pyg_dapath.graph import KnowledgeGraph, as_graph
from pyg_dapath.graph.knowledge_graph import name_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FRAME = pd.DataFrame({"target": [7.0, 8.0], "relation": "r", "source": [1, 2]})
FACTS = [["1", "r", "7"], ["2", "r", "8"]]


@pytest.mark.parametrize(
    "facts", [FRAME, FRAME.to_dict("records"), [(1, "r", 7.0), (torch.tensor(2), "r", 8)]]
)
def test_columns_are_found_by_name_and_whole_floats_are_ids(facts):
    assert name_table(facts).tolist() == name_table(split_test(facts)[0]).tolist() == FACTS
    assert KnowledgeGraph.from_triples(facts).entities.id(7.0) == 1


def test_unknown_headers_and_rounded_ids_are_refused():
    with pytest.raises(ValueError, match=r"is the head\. Name the columns head, relation, tail\.$"):
        name_table(FRAME.set_axis(["whom", "does", "who"], axis=1))
    with pytest.raises(ValueError, match="lost its last digits"):
        name_table(FRAME.assign(target=2.0**60))


def test_false_rows_are_never_taken_as_true():
    labelled, negated = FRAME.assign(label=[1, 0]), FRAME.assign(negated=[None, True])
    assert split_test(labelled)[1].tolist() == split_labels(labelled)[1].tolist() == [True, False]
    for facts in (split_test(negated)[0], true_facts(labelled), *fact_sets([labelled, negated])):
        assert name_table(facts).tolist() == FACTS[:1]
    assert KnowledgeGraph.from_triples(FACTS).updated(add=labelled).rejected == [("2", "r", "8")]


def test_queries():
    both = pd.DataFrame({"target": [None, 7], "relation": "r", "source": [1, None]})
    assert parse_queries(both) == [("1", "r", "tail"), ("7", "r", "head")]
    assert parse_queries(both[:1][["source", "relation"]]) == parse_queries(pd.DataFrame([(1, "r")]))


def test_types_pick_the_entity():
    typed = pd.DataFrame({"head": [1], "relation": "r", "tail": [1], "head_type": "a", "tail_type": "b"})
    graph = KnowledgeGraph.from_pandas(typed)
    assert graph.ids(typed).tolist() == [[0, 0, 1]]
    more = graph.updated(add=typed.assign(head=2, tail=2))
    assert (more.entities, more.entity_types) == (["a:1", "b:1", "a:2", "b:2"], list("abab"))


def hetero(*kinds):
    data = HeteroData()
    for kind in kinds:
        data[kind[0]].num_nodes = data[kind[2]].num_nodes = 12
        data[kind].edge_index = torch.stack([torch.arange(10), torch.arange(10) + 1])
    return data


@pytest.mark.parametrize("split_labels", [False, True])
@pytest.mark.parametrize(
    "kinds", [(("a", "r", "b"), ("b", "rev_r", "a")), (("b", "rev_r", "a"), ("a", "r", "b"))]
)
def test_the_three_objects_of_a_split_hold_each_fact_once(kinds, split_labels):
    data = hetero(("a", "r", "b"), ("a", "s", "b"))
    split = RandomLinkSplit(2, 3, split_labels=split_labels, edge_types=kinds[0], rev_edge_types=kinds[1])
    train, valid, test = split(ToUndirected()(data))
    graph = as_graph(train)
    held_out = [graph.names(graph.ids(facts)) for facts in (valid, split_test(test)[0])]
    assert list(map(len, held_out)) == [2, 3]
    assert sorted(graph.triples() + held_out[0] + held_out[1]) == sorted(as_graph(data).triples())


def test_a_plain_data_has_one_relation_and_its_split_keeps_it():
    data = Data(edge_index=hetero(("a", "r", "a")).edge_stores[0].edge_index, num_nodes=12)
    train, valid, _ = RandomLinkSplit(2, 0, is_undirected=True)(ToUndirected()(data))
    assert as_graph(train).relations == ["to"] and as_graph(data).contains(as_graph(train).ids(valid)).all()
    data.edge_type = torch.arange(10) % 2
    with pytest.raises(TypeError, match="to_hetero_data"):
        name_table(RandomLinkSplit()(data)[1])
    with pytest.raises(ValueError, match="split without is_undirected"):
        as_graph(RandomLinkSplit(is_undirected=True)(data)[0])
    whole = as_graph(data).to_hetero_data()
    assert len(name_table(RandomLinkSplit(1, 1, edge_types=whole.edge_types)(whole)[1])) == 2


def test_merged_reverse_edges_are_reported():
    data = hetero(("a", "manages", "a"))
    for merged in (ToUndirected()(data), ToUndirected()(data).to_homogeneous()):
        with pytest.warns(UserWarning, match="manages.*ToUndirected"):
            as_graph(merged)
    assert as_graph(ToUndirected(merge=False)(data)).triples() == as_graph(data).triples()


def test_placeholder_names_stay_apart_and_unmasked_types_stay_in():
    data = hetero(("a", "to", "b"), ("b", "to", "c"))
    data["a", "to", "b"].train_mask = torch.arange(10) < 4
    for graph in (as_graph(data), as_graph(data.to_homogeneous())):
        assert (graph.relations, graph.edge_type.bincount().tolist()) == (["a_to_b", "b_to_c"], [4, 10])
