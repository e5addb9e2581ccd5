"""Ray, on a real cluster of this machine: a head with no CPU, and two worker nodes."""

import socket
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from pyg_dapath import DAPathAgent, evaluate
from pyg_dapath.cluster import spread_over
from pyg_dapath.datasets import demo_graph

# Both are read as Ray is imported. The first keeps the cluster on the loopback address.
ENVIRONMENT = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
RELATIONS = ["official_language", "born_in", "speaks"]
NODE = {"num_cpus": 1, "object_store_memory": 2**27}


@pytest.fixture(scope="module")
def cluster():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ENVIRONMENT.items():
            patch.setenv(name, value)
        Cluster = pytest.importorskip("ray.cluster_utils").Cluster
        head = NODE | {"num_cpus": 0, "include_dashboard": False, "node_ip_address": "127.0.0.1"}
        # By default Ray takes half a minute to notice a dead node.
        head["_system_config"] = {
            "health_check_initial_delay_ms": 0,
            "health_check_period_ms": 1000,
            "health_check_failure_threshold": 5,
        }
        cluster = Cluster(initialize_head=True, head_node_args=head)
        try:
            for _ in range(2):
                cluster.add_node(**NODE, node_ip_address="127.0.0.1")
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture(scope="module")
def demo():
    world = demo_graph(80)
    return replace(world, hidden=[fact for fact in world.hidden if fact[1] in RELATIONS])


@pytest.fixture(scope="module")
def local(demo):
    return DAPathAgent("fast").fit(demo.graph, RELATIONS)


def assert_same(agent, local, demo):
    assert torch.equal(agent.score(demo.hidden), local.score(demo.hidden))
    assert agent.history == local.history
    pd.testing.assert_frame_equal(agent.quality, local.quality)


def test_a_cluster_gives_what_one_process_gives(cluster, demo, local):
    import ray

    def where(index, _):
        return ray.get_runtime_context().get_node_id(), index.target.flags.owndata, int(index.target.sum())

    with spread_over(cluster.address) as spread:
        nodes, is_copy, sums = zip(*spread(where, demo.graph.index, range(8)), strict=True)
        assert (len(set(nodes)), any(is_copy), set(sums)) == (2, False, {np.sum(demo.graph.index.target)})
        assert_same(DAPathAgent("fast").fit(demo.graph, RELATIONS, cluster=cluster.address), local, demo)
        assert evaluate(local, demo.hidden, cluster=cluster.address) == evaluate(local, demo.hidden)
        pd.testing.assert_frame_equal(local.suggest(cluster=cluster.address), local.suggest())
        pd.testing.assert_frame_equal(
            local.check(demo.hidden, cluster=cluster.address), local.check(demo.hidden)
        )
        assert local.with_graph(demo.graph).audit(k=5, cluster=cluster.address).equals(local.audit(k=5))
        assert ray.is_initialized()
    assert not ray.is_initialized()


def test_a_fit_survives_the_death_of_a_node(cluster, demo, local):
    events = []

    def kill_a_node(event):
        events.append(event)
        if len(events) == 4:
            cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)

    agent = DAPathAgent("fast").fit(demo.graph, RELATIONS, cluster=cluster.address, callback=kill_a_node)
    assert len(cluster.worker_nodes) == 1
    assert len(events) > 12
    assert_same(agent, local, demo)


def test_an_address_with_no_cluster_is_refused_at_once(cluster, local):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ConnectionError, match="No Ray cluster answers"):
            local.suggest(cluster=f"127.0.0.1:{closed.getsockname()[1]}")
