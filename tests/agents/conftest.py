from functools import cache

import pytest

from pyg_dapath import DAPathAgent, MWalkAgent
from pyg_dapath.datasets import demo_graph

KINDS = {
    "dapath": lambda: DAPathAgent("fast"),
    "policy": lambda: DAPathAgent(max_paths=150, training_facts=600, walks=4096),
    "committee": lambda: DAPathAgent("fast", committee=2),
    "mwalk": lambda: MWalkAgent("fast"),
    "pure mwalk": lambda: MWalkAgent(
        "paper", episodes=4096, horizon=3, training_simulations=16, simulations=16, validation_questions=400
    ),
}


@pytest.fixture(scope="session")
def demo():
    return demo_graph(num_people=400)


@pytest.fixture(scope="session")
def fitted(demo):
    return cache(lambda kind: KINDS[kind]().fit(demo.graph))


@pytest.fixture(scope="session", params=KINDS)
def agent(request, fitted):
    """Every kind of agent in turn."""
    return fitted(request.param)


@pytest.fixture(scope="session")
def dapath(fitted):
    return fitted("dapath")
