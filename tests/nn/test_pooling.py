import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pyg_dapath.nn.pooling import WIDTH, Runs, channels, pool, pool_with_tensors


def plain_pool(runs, weight):
    rows = [torch.zeros(WIDTH) for _ in range(runs.rows)]
    for run, feature in enumerate(runs.feature):
        for entry in range(runs.ptr[run], runs.ptr[run + 1]):
            (forth, back), (forth_peak, back_peak) = runs.strength[entry], runs.peak[run]
            added = (
                torch.tensor([1, forth, forth / forth_peak, back, back / back_peak]).float() @ weight[feature]
            )
            rows[runs.row[entry]] = rows[runs.row[entry]] + float(runs.gate[run]) * added
    return torch.stack(rows)


@pytest.mark.parametrize("fast_pool", [pool, pool_with_tensors])
@given(seed=st.integers(0, 1000))
def test_values_and_gradients_equal_a_plain_loop(fast_pool, seed):
    rng = np.random.default_rng(seed)
    ptr = np.r_[0, np.cumsum(rng.integers(0, 4, 7)) + 1].astype(np.int32)
    gate, peak = rng.random(7, np.float32), 0.2 + rng.random((7, 2), np.float32)
    row, strength = rng.integers(0, 6, ptr[-1], np.int32), rng.random((ptr[-1], 2), np.float32)
    runs = Runs(6, rng.integers(0, 5, 7, np.int32), gate, peak, ptr, row, strength)
    weight = torch.from_numpy(rng.standard_normal((5, channels(2), WIDTH), np.float32)).requires_grad_()
    upstream = torch.from_numpy(rng.standard_normal((6, WIDTH), np.float32))
    found, expected = fast_pool(runs, weight), plain_pool(runs, weight)
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(x, weight, upstream) for x in (found, expected)))
