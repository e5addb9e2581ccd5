from copy import deepcopy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from pyg_dapath.nn import PathScorer
from pyg_dapath.nn.features import (
    BASE_VOTE,
    BASE_WEIGHT,
    PROFILE_GATE,
    VOTES,
    Features,
    Profiles,
    Runs,
    as_tensors,
)
from pyg_dapath.training.scorer_updates import Batch, CompiledUpdates, Objective, TensorUpdates
from pyg_dapath.training.sharing import Families

PATHS, COLUMNS, QUESTIONS, ROWS = 5, 4, 3, 12
DEVICES = [
    "cpu",
    pytest.param(
        "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
    ),
]


def random_case(seed, spread=0.5):
    rng = np.random.default_rng(seed)

    def numbers(*shape):
        return rng.random(shape, np.float32) + np.float32(0.1)

    def ptr(count):
        return np.r_[0, np.cumsum(rng.integers(0, 4, count))].astype(np.int32)

    def ids(limit, count):
        return rng.integers(limit, size=count, dtype=np.int32)

    scorer, runs, columns = PathScorer(PATHS, COLUMNS), ptr(8), ptr(6)
    for weight in scorer.parameters():
        weight.data = torch.tensor(rng.normal(0, spread, weight.shape), dtype=torch.float32)
    paths = Runs(
        ROWS, ids(PATHS, 8), numbers(8), numbers(8, 2), runs, ids(ROWS, runs[-1]), numbers(runs[-1], 2)
    )
    profiles = Profiles(columns, ids(COLUMNS, columns[-1]), numbers(columns[-1]))
    features = Features(paths, numbers(ROWS, VOTES), profiles, rng.integers(6, size=ROWS))
    is_answer = np.isin(np.arange(ROWS), [1, 4]).astype(np.float32)
    batch = Batch(
        features, np.arange(ROWS) * QUESTIONS // ROWS, numbers(ROWS), is_answer, np.float32([1, 0.3, 0])
    )
    members = ptr(PATHS).astype(np.int64)
    return (
        scorer,
        batch,
        Families(3, numbers(PATHS), members, rng.integers(3, size=members[-1]), numbers(members[-1])),
    )


def plain_logits(scorer, features):
    path_weight, profile_weight, vote_weight, readout, bias = (
        x.detach().double().numpy() for x in scorer.parameters()
    )
    runs, votes, profiles, profile_of = features
    summed = votes @ vote_weight
    for run, w in enumerate(path_weight[runs.path]):
        for entry in range(runs.ptr[run], runs.ptr[run + 1]):
            (forth, back), peak = runs.strength[entry], runs.peak[run]
            vector = w[0] + forth * (w[1] + w[2] / peak[0]) + back * (w[3] + w[4] / peak[1])
            summed[runs.row[entry]] += runs.gate[run] * vector
    for row, profile in enumerate(profile_of):
        for entry in range(profiles.ptr[profile], profiles.ptr[profile + 1]):
            summed[row] += PROFILE_GATE * (
                [1, profiles.strength[entry]] @ profile_weight[profiles.column[entry]]
            )
    return summed[:, 0] + np.tanh(summed) @ readout + BASE_WEIGHT * votes[:, BASE_VOTE] + bias


@pytest.mark.parametrize("device", DEVICES)
@given(st.integers(0, 1000), st.sampled_from([0.1, 3.0]), st.booleans())
def test_the_compiled_and_the_tensor_scorer_equal_a_plain_sum(device, seed, spread, with_gradients):
    scorer, batch, _ = random_case(seed, spread)
    expected = plain_logits(scorer, batch.features)
    with torch.set_grad_enabled(with_gradients):
        assert scorer.to(device)(batch.features).tolist() == pytest.approx(
            expected, abs=3e-5 * (1 + spread**2)
        )


@pytest.mark.parametrize("device", DEVICES)
@given(st.integers(0, 1000), st.sampled_from([0.0, 2.0]))
def test_compiled_updates_equal_pytorchs(device, seed, pointwise):
    scorer, batch, families = random_case(seed)
    twin, objective = deepcopy(scorer).to(device), Objective(1.0, pointwise, 0.05)
    compiled = CompiledUpdates(scorer, families, objective)
    plain = TensorUpdates(twin, as_tensors(families, device), objective)
    for rate in (0.03, 0.02, 0.01):
        assert compiled(batch, rate) == pytest.approx(
            plain(as_tensors(batch, device), rate).item(), rel=1e-3, abs=1e-4
        )
    compiled.finish()
    plain.finish()
    torch.testing.assert_close(scorer.state_dict(), twin.cpu().state_dict(), atol=2e-4, rtol=0)


def test_tensor_updates_stay_on_their_device():
    scorer, batch, families = random_case(0)
    with torch.device("meta"):  # where a tensor made with no device would land
        update = TensorUpdates(scorer, as_tensors(families, "cpu"), Objective(1.0, 1.0, 0.05))
        assert update(as_tensors(batch, "cpu"), 0.01).is_cpu
        assert scorer(batch.features).is_cpu
