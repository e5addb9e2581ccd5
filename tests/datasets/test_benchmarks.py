import numpy as np
import pytest
from torch_geometric.data import InMemoryDataset

from pyg_dapath.datasets import NELL995, UMLS, WN18RR, CoDEx, FB15k237, Inductive, Kinship, NELL995Ranking
from pyg_dapath.graph import as_graph
from pyg_dapath.graph.nodes import NodeTable
from pyg_dapath.graph.task import positives


@pytest.mark.parametrize(
    ("dataset", "sizes"),
    [
        (NELL995, (75_492, 200, 149_678, 543, 3_992)),
        (NELL995Ranking, (74_536, 200, 149_678, 543, 2_818)),
        (FB15k237, (14_541, 237, 272_115, 17_535, 20_466)),
        (WN18RR, (40_943, 11, 86_835, 3_034, 3_134)),
        (UMLS, (135, 46, 5_216, 652, 661)),
        (Kinship, (104, 25, 8_544, 1_068, 1_074)),
    ],
)
def test_published_sizes(benchmark, dataset, sizes):
    data = benchmark(dataset)
    graph = data.graph
    assert (graph.num_entities, graph.num_relations, len(graph), len(data.valid), len(data.test)) == sizes
    assert not graph.contains(graph.ids(data.valid + data.test)).any()


def test_the_pyg_view_keeps_names_and_holds_test_edges_apart(benchmark):
    dataset = benchmark(UMLS)
    assert isinstance(dataset, InMemoryDataset) and len(dataset) == 1
    assert as_graph(dataset[0]).triples() == dataset.graph.triples()
    assert dataset[0].test_edge_index.shape == (2, len(dataset.test))


def test_names_stay_text(benchmark):
    assert "00260881" in benchmark(WN18RR).graph.entities


@pytest.mark.parametrize(("name", "size"), [("wn18rr", 373), ("fb15k-237", 411), ("nell-995", 201)])
def test_inductive_entities_are_all_new(benchmark, name, size):
    dataset = benchmark(Inductive, name)
    other = dataset.inference_graph
    assert not set(other.entities) & set(dataset.graph.entities)
    assert set(other.relations) <= set(dataset.graph.relations)
    assert len(dataset.inference_test) == size
    assert not other.contains(other.ids(dataset.inference_test)).any()


@pytest.mark.parametrize(
    ("dataset", "tasks", "training_positives", "test_pairs"),
    [(NELL995, 12, 9_290, 23_923), (FB15k237, 20, 16_172 - 142, 61_347)],
)
def test_task_protocol(benchmark, dataset, tasks, training_positives, test_pairs):
    data = benchmark(dataset)
    everything = np.concatenate([data.graph.facts, data.graph.ids(data.valid + data.test)])
    counts = np.zeros(3, dtype=int)
    for task in map(data.task, data.tasks):
        graph, relation = task.graph, data.graph.relations.id(task.relation)
        assert graph.entities is data.shared_graph.entities
        for view in (graph, data.shared_graph):
            assert set(view.names(view.facts[view.facts[:, 1] == relation])) == set(positives(task.train))
        assert np.sum(graph.facts[:, 1] != relation) == np.sum(everything[:, 1] != relation)
        assert not set(positives(task.test)) & set(positives(task.train))
        assert len({example[:3] for example in task.train}) == len(task.train)
        counts += [1, len(positives(task.train)), len(task.test)]
    assert counts.tolist() == [tasks, training_positives, test_pairs]


def test_nell_test_positives_are_its_test_facts(benchmark):
    nell = benchmark(NELL995)
    assert {fact for name in nell.tasks for fact in positives(nell.task(name).test)} == set(nell.test)
    with pytest.raises(ValueError, match="Nearest names: 'worksFor'"):
        nell.task("worksfor")


def test_labels_never_belong_to_another_entity(benchmark):
    dataset = benchmark(FB15k237)
    assert set(dataset.labels) == set(dataset.graph.entities)
    assert dataset.labels["/m/011ywj"] == "Gosford Park"
    assert dataset.labels["/m/011yxg"] == "/m/011yxg"


def test_transforms_run_once_and_on_every_access(benchmark):
    def count(data):
        return data.update({"calls": data.get("calls", 0) + 1})

    dataset = UMLS(transform=count, pre_transform=count, force_reload=True)
    assert [dataset[0].calls, dataset[0].calls] == [2, 2]


@pytest.mark.parametrize(
    ("arguments", "entity", "label", "description"),
    [
        ([WN18RR], "00590383", "chieftainship", "the position of chieftain"),
        ([FB15k237], "/m/016ywr", "Jeremy Irons", "Jeremy John Irons is an English actor."),
        ([CoDEx, "s"], "Q7604", "Leonhard Euler", "Swiss mathematician"),
    ],
)
def test_node_tables(benchmark, arguments, entity, label, description):
    data = benchmark(*arguments)
    assert data.nodes["id"].tolist() == data.graph.entities
    assert data.nodes.set_index("id").loc[entity, ["label", "description"]].tolist() == [label, description]


def test_freebase_s_numbers_stay_small_and_its_years_are_dates(benchmark):
    nodes = benchmark(FB15k237).nodes.set_index("id").drop(columns=["label", "description"])
    columns = NodeTable.from_frame(nodes).columns
    assert (len(columns), sum(len(column.values) for column in columns.values())) == (115, 29_247)
    assert nodes.at["/m/016ywr", "people.person.date_of_birth"].strftime("%Y-%m") == "1948-09"
    assert columns["people.person.height_meters"].kind == "number"


def test_a_missing_node_table_is_named(benchmark):
    with pytest.raises(ValueError, match="UMLS has no node table"):
        _ = benchmark(UMLS).nodes
