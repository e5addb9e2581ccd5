import torch
from hypothesis import given
from hypothesis import strategies as st

from pyg_dapath.walk import cut_loops

DEPTH = 8


def plain_cut(entities):
    """The hops that are left when each loop is erased as it closes."""
    visited, hops = entities[:1], []
    for hop, entity in enumerate(entities[1:]):
        if entity in visited:
            keep = visited.index(entity)
            visited, hops = visited[: keep + 1], hops[:keep]
        else:
            visited, hops = [*visited, entity], [*hops, hop]
    return hops


def padded(rows, width):
    return torch.tensor([[*row, *[-1] * (width - len(row))] for row in rows])


@given(st.lists(st.lists(st.integers(0, 5), min_size=1, max_size=DEPTH + 1), min_size=1, max_size=20))
def test_matches_erasing_loops_one_by_one(walks):
    steps = padded([range(len(walk) - 1) for walk in walks], DEPTH)
    assert torch.equal(cut_loops(padded(walks, DEPTH + 1), steps), padded(map(plain_cut, walks), DEPTH))
