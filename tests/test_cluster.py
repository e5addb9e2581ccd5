"""Ray, on a real cluster of this machine: a head with no CPU, and two worker nodes."""

import numpy as np
import pandas as pd
import pytest
import torch

from pyg_dapath import DAPathAgent, evaluate
from pyg_dapath.cluster import spread_over
from pyg_dapath.datasets import demo_graph

ray = pytest.importorskip("ray")
NODE = {"num_cpus": 1, "object_store_memory": 2**27}


@pytest.fixture(scope="module")
def cluster():
    from ray.cluster_utils import Cluster

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        head = NODE | {"num_cpus": 0, "include_dashboard": False, "node_ip_address": "127.0.0.1"}
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            for _ in range(2):
                cluster.add_node(**NODE, node_ip_address="127.0.0.1")
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture(scope="module")
def demo():
    return demo_graph(150)


@pytest.fixture(scope="module")
def local(demo):
    return DAPathAgent("fast").fit(demo.graph)


def assert_same(agent, local, demo):
    assert torch.equal(agent.score(demo.hidden), local.score(demo.hidden))
    assert agent.history == local.history
    pd.testing.assert_frame_equal(agent.quality, local.quality)


def test_a_cluster_gives_what_one_process_gives(cluster, demo, local):
    def where(index, _):
        return ray.get_runtime_context().get_node_id(), index.target.flags.owndata, int(index.target.sum())

    with spread_over(cluster.address) as spread:
        nodes, is_copy, sums = zip(*spread(where, demo.graph.index, range(8)), strict=True)
        assert (len(set(nodes)), any(is_copy), set(sums)) == (2, False, {np.sum(demo.graph.index.target)})
        assert_same(DAPathAgent("fast").fit(demo.graph, cluster=cluster.address), local, demo)
        assert evaluate(local, demo.hidden, cluster=cluster.address) == evaluate(local, demo.hidden)
        pd.testing.assert_frame_equal(local.suggest(cluster=cluster.address), local.suggest())
        assert ray.is_initialized()
    assert not ray.is_initialized()


def test_a_fit_survives_the_death_of_a_node(cluster, demo, local):
    events = []

    def kill_a_node(event):
        events.append(event)
        if len(events) == 4:
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)

    agent = DAPathAgent("fast").fit(demo.graph, cluster=cluster.address, callback=kill_a_node)
    assert len(cluster.worker_nodes) == 1
    assert len(events) > 12
    assert_same(agent, local, demo)
