import networkx as nx
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.transforms import RandomLinkSplit, ToUndirected

from pyg_dapath.graph import KnowledgeGraph, as_graph

FACTS = [("Ada", "works_for", "007"), ("Ada", "owns", "007"), ("NA", "knows", "NA"), ("NA", "owns", "Ada")]
ROUND_TRIPS = {
    "pandas": lambda graph: KnowledgeGraph.from_pandas(graph.to_pandas()),
    "networkx": lambda graph: KnowledgeGraph.from_networkx(graph.to_networkx()),
    "data": lambda graph: as_graph(graph.to_pyg()),
    "hetero data": lambda graph: as_graph(graph.to_hetero_data()),
}


@pytest.mark.parametrize("through", ROUND_TRIPS)
def test_round_trip_keeps_ids_parallel_edges_and_isolated_entities(through):
    graph = KnowledgeGraph.from_triples(FACTS, entities=["alone", "NA"])
    back = ROUND_TRIPS[through](graph)
    assert back.entities == graph.entities
    assert sorted(back.triples()) == sorted(FACTS)


@pytest.mark.parametrize("through", ROUND_TRIPS)
def test_round_trip_keeps_types(through):
    plain = KnowledgeGraph.from_triples(FACTS)
    types = {"Ada": "person", "007": "company", "NA": "person"}
    graph = KnowledgeGraph(plain.edge_index, plain.edge_type, types, plain.relations, types.values())
    if through == "pandas":
        back = KnowledgeGraph.from_pandas(graph.to_pandas(), head_type="head_type", tail_type="tail_type")
    else:
        back = ROUND_TRIPS[through](graph)
    assert dict(zip(back.entities, back.entity_types, strict=True)) == types
    assert sorted(back.triples()) == sorted(FACTS)


def test_pandas_columns_and_values():
    assert KnowledgeGraph.from_pandas(pd.DataFrame(FACTS)).triples() == FACTS
    frame = pd.DataFrame({"to": [2.0, 1.0], "from": [1, 2], "how": [1, True]})
    assert KnowledgeGraph.from_pandas(frame, relation="how").triples() == [
        ("1", "1", "2"),
        ("2", "True", "1"),
    ]
    with pytest.raises(ValueError, match="relation option"):
        KnowledgeGraph.from_pandas(frame)
    with pytest.raises(ValueError, match="row 2: no tail"):
        KnowledgeGraph.from_pandas(frame.assign(to=[2, None]), relation="how")
    with pytest.raises(TypeError, match="'haed'"):
        KnowledgeGraph.from_pandas(frame, haed="from")


def test_networkx_attributes():
    network = nx.Graph([(1, 2, {"kind": "near"})])
    assert KnowledgeGraph.from_networkx(network, "kind").triples() == [("1", "near", "2"), ("2", "near", "1")]
    with pytest.raises(ValueError, match="They have 'kind'"):
        KnowledgeGraph.from_networkx(network)
    network.nodes[1]["entity_type"] = "city"
    assert KnowledgeGraph.from_networkx(network, relation_name="near").entity_types == ["city", ""]


def test_networkx_keys_are_relations_unless_they_are_ids():
    assert KnowledgeGraph.from_networkx(nx.MultiDiGraph([("a", "b", "knows", {})])).relations == ["knows"]
    network = nx.MultiDiGraph([("a", "b", "e0", {"label": "knows"}), ("a", "b", "e1", {"label": "likes"})])
    assert KnowledgeGraph.from_networkx(network).relations == ["knows", "likes"]
    with pytest.raises(ValueError, match=r"no 'type' attribute\. They have 'label'"):
        KnowledgeGraph.from_networkx(network, "type")


def data_of(facts, **attributes):
    facts = torch.tensor(facts)
    tensors = {key: torch.tensor(value) for key, value in attributes.items()}
    return Data(edge_index=facts[:, [0, 2]].T, edge_type=facts[:, 1], num_nodes=9, **tensors)


@pytest.mark.parametrize(
    "masks", [{"train_mask": [True, False, False]}, {"val_mask": [0, 1, 0], "test_mask": [0, 0, 1]}]
)
def test_masked_edges_stay_out(masks):
    graph = as_graph(data_of([[0, 0, 1], [1, 1, 2], [2, 0, 3]], **masks))
    assert (graph.facts.tolist(), graph.num_entities, graph.num_relations) == ([[0, 0, 1]], 9, 2)


def test_node_masks_hide_no_edge():
    assert len(as_graph(data_of([[0, 0, 1], [1, 1, 2]], train_mask=[False] * 9))) == 2


@pytest.mark.parametrize(("relations", "copies"), [((0, 1), (0, 1)), ((0, 2), (1, 3)), ((0, 1), (2, 3))])
def test_reversed_copies_of_masked_edges_stay_out(relations, copies):
    facts = [[0, relations[0], 1], [2, relations[1], 3], [1, copies[0], 0], [3, copies[1], 2]]
    graph = as_graph(data_of(facts, test_mask=[False, True, False, False]))
    assert graph.facts.tolist() == [facts[0], facts[2]]


def test_rel_link_pred_layout_gives_the_training_edges_once():
    data = data_of([[0, 0, 1], [1, 1, 0]], train_edge_index=[[0], [1]], train_edge_type=[0])
    assert as_graph(data).triples() == [("0", "0", "1")]


def test_random_link_split_keeps_held_out_and_negative_edges_out():
    data = data_of([[h, h % 2, t] for h in range(9) for t in range(h) if (h + t) % 2])
    train, valid, test = RandomLinkSplit(num_val=3, num_test=3)(data)
    pairs = set(map(tuple, as_graph(train).edge_index.T.tolist()))
    assert len(pairs) == data.num_edges - 6
    for split in (valid, test):
        assert not pairs & set(map(tuple, split.edge_label_index.T.tolist()))


@pytest.fixture
def staff():
    data = HeteroData()
    data["person"].num_nodes, data["company"].x = 12, torch.zeros(3, 1)
    data["person", "works_for", "company"].edge_index = torch.stack([torch.arange(10), torch.arange(10) % 3])
    data["person", "owns", "company"].edge_index = torch.tensor([[0], [2]])
    data["company", "owns", "company"].edge_index = torch.tensor([[1], [1]])
    return data


def test_hetero_data_is_numbered_as_to_homogeneous_numbers_it(staff):
    graph, flat = as_graph(staff), staff.to_homogeneous()
    assert graph.edge_index.equal(flat.edge_index)
    assert graph.entity_types == ["person"] * 12 + ["company"] * 3
    assert graph.triples()[-2:] == [("person:0", "owns", "company:2"), ("company:1", "owns", "company:1")]
    for other in (graph, as_graph(ToUndirected()(staff).to_homogeneous())):
        assert (other.relations, other.entity_types) == (["works_for", "owns"], graph.entity_types)
        assert other.facts.tolist() == graph.facts.tolist()


@pytest.mark.parametrize(
    "split", [("person", "works_for", "company"), ("company", "rev_works_for", "person")]
)
def test_held_out_edges_do_not_return_through_rev_types(staff, split):
    train, _, _ = RandomLinkSplit(num_val=2, num_test=2, edge_types=split)(ToUndirected()(staff))
    graph = as_graph(train)
    assert graph.relations == ["works_for", "owns"]
    assert graph.edge_type.tolist().count(0) == 6


def test_ids_out_of_range_are_refused(staff):
    for facts in ([[0, 0, 9]], [[-1, 0, 1]], [[0, -1, 1]]):
        with pytest.raises(ValueError, match="out of range"):
            as_graph(data_of(facts))
    # With offsets added, this id would be a valid company.
    staff["person", "owns", "company"].edge_index = torch.tensor([[12], [0]])
    with pytest.raises(ValueError, match="person id 12"):
        as_graph(staff)


def test_names_can_be_given():
    data = data_of([[0, 0, 8]])
    assert KnowledgeGraph.from_pyg(data, "abcdefghi", ["r"]).triples() == [("a", "r", "i")]
    with pytest.raises(ValueError, match="2 entity names for 9 nodes"):
        KnowledgeGraph.from_pyg(data, ["a", "b"])


def test_other_things_are_refused():
    with pytest.raises(TypeError, match="not a list"):
        as_graph(FACTS)
