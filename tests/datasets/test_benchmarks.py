import numpy as np
import pytest
from torch_geometric.data import InMemoryDataset

from pyg_dapath.datasets import NELL995, UMLS, WN18RR, FB15k237, Inductive, Kinship
from pyg_dapath.graph import as_graph
from pyg_dapath.graph.task import positives


@pytest.mark.parametrize(
    ("dataset", "sizes"),
    [
        (NELL995, (75_492, 200, 149_678, 543, 3_992)),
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
