import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pyg_dapath.inference.shortlist import Summary, reordered, shortlist_of


@given(st.lists(st.integers(-8, 8), min_size=2, max_size=8), st.integers(0, 1000))
def test_a_shortlist_is_reordered_above_the_rest_and_keeps_its_share(logits, seed):
    score = -np.sort(-np.float32([logits]) / 2)
    summary = Summary(None, score, np.logaddexp.reduce(score.astype(float), axis=1), None, None, None)
    (listed,) = shortlist_of(summary)
    ratio = np.where(listed, 5 * np.random.default_rng(seed).standard_normal(len(listed)), -np.inf)
    (new,), size = reordered(summary, ratio[None]), listed.sum()
    assert np.argsort(-new[listed]).tolist() == np.argsort(-ratio[listed]).tolist()
    assert (new[listed] > score[0, size]).all()
    assert new[size:].tolist() == score[0, size:-1].tolist()
    assert np.exp(new).sum() == pytest.approx(np.exp(score[0, :-1]).sum(), rel=1e-3)
