import pytest

from pyg_dapath import DAPathAgent
from pyg_dapath.datasets import demo_graph


@pytest.fixture(scope="session")
def demo():
    return demo_graph(num_people=400)


@pytest.fixture(scope="session")
def agent(demo):
    return DAPathAgent("fast").fit(demo.graph)
