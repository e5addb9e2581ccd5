import torch

from pyg_dapath.nn import GraphSelfAttention
from pyg_dapath.walk import Walker
from pyg_dapath.walk.neighbourhoods import Neighbourhoods


def test_each_distinct_neighbourhood_is_computed_once():
    walker = Walker.from_edges(torch.tensor([[0, 0, 1], [1, 2, 2]]), torch.tensor([0, 0, 0]), 3, 1)
    attention, x, centres = GraphSelfAttention(2, 2, 3), torch.randn(3, 2), []
    attention.register_forward_hook(lambda module, inputs, out: centres.append(len(out)))
    around = Neighbourhoods(walker, attention, lambda entity: x[entity], torch.randn(2, 2))
    # The first two walks hide a fact of entity 0, and the others do not.
    hidden = walker.hide(torch.tensor([[0, 0, 1], [0, 0, 1], [1, 0, 2], [1, 0, 1]]))

    first = around(torch.tensor([0, 0, 0, 0]), hidden)
    assert torch.equal(first[0], first[1]) and torch.equal(first[2], first[3])
    assert not torch.allclose(first[0], first[2])
    second = around(torch.tensor([2, 0, 0, 2]), hidden)
    assert torch.equal(second[1:3], first[1:3]) and torch.equal(second[0], second[3])
    around(torch.tensor([0, 2, 0, 0]), hidden)
    assert centres == [2, 1]
