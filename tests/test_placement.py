"""Without a GPU: a tensor made with no device lands on "meta" here, and fails as it would beside CUDA's."""

import pytest
import torch

from pyg_dapath.datasets import demo_graph
from pyg_dapath.kernels.queries import hiding_queries
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.embeddings import Embeddings
from pyg_dapath.training.explore import PAPER_WALKS, WalkSettings, build_policy
from pyg_dapath.training.mwalk import METHODS, SearchTrainingSettings, train_searcher
from pyg_dapath.training.reinforce import reinforce
from pyg_dapath.walk import Walker, cut_loops
from pyg_dapath.walk.tree_search import TreeSearch

GRAPH = demo_graph(50).graph
PAIRS = torch.from_numpy(GRAPH.facts[:16] * [1, 2, 1]).repeat_interleave(8, dim=0)


@pytest.mark.parametrize(
    "overrides", [{}, PAPER_WALKS | {"policy_width": 8, "depth": 3}], ids=["default", "paper"]
)
def test_the_policy_and_the_walker_stay_on_their_device(overrides):
    settings, generator = WalkSettings(**overrides), torch.Generator().manual_seed(0)
    vectors = torch.rand(GRAPH.num_entities, 8, generator=generator)
    policy = build_policy(Embeddings.from_entities(vectors, GRAPH), settings, seed=0)
    with torch.device("meta"):
        ((walks, _),) = reinforce(policy, Walker(GRAPH.index), [PAIRS], settings, generator)
        assert cut_loops(walks.entities, walks.steps).is_cpu
    assert all(weight.grad.is_cpu for weight in policy.parameters())


@pytest.mark.parametrize(("method", "decoding"), [*zip(METHODS, ["search", "search", "beam"], strict=True)])
def test_the_tree_search_stays_on_its_device(method, decoding):
    settings = SearchTrainingSettings(method=method, decoding=decoding, training_simulations=4, simulations=4)
    search, generator = (
        TreeSearch.untrained(GRAPH.index.num_edge_types, settings, 0),
        torch.Generator().manual_seed(0),
    )
    with torch.device("meta"):
        walker = Walker(GRAPH.index)
        questions = hiding_queries(PathGraph.of(GRAPH), *PAIRS.numpy().T[[1, 0, 2]])
        list(train_searcher(search, walker, walker, questions, settings, generator))
        tree, leaves = search.answer(search.evaluator(walker, walker, questions))
        assert tree.edge_types_to(leaves.node, walker.group_type).is_cpu
    assert all(weight.grad.is_cpu for weight in search.network.parameters())
