import numpy as np
import pytest

from pyg_dapath import KnowledgeGraph
from pyg_dapath.inference.missingness import MissingnessPrior, bucket_of
from pyg_dapath.inference.shortlist import Summary
from pyg_dapath.kernels.missingness import log_rates
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.calibration import choose_scales, scale_likelihood


@pytest.mark.parametrize("scale", [0.5, 1.0, 1.5])
def test_the_scale_behind_the_answers_is_found(scale):
    rng = np.random.default_rng(0)
    score = -np.sort(-2 * rng.standard_normal((3000, 20)))
    answer = np.argmax(scale * score + rng.gumbel(size=score.shape), axis=1)
    top = Summary(
        np.tile(np.arange(20), (len(score), 1)), score, np.logaddexp.reduce(score, axis=1), None, None, None
    )
    likelihood = scale_likelihood(top, answer)
    own, unchecked = choose_scales(np.stack([likelihood, np.zeros_like(likelihood)]))
    assert own == pytest.approx(scale, rel=0.08)
    assert unchecked == pytest.approx(scale, rel=0.2)


def test_the_missingness_prior_is_high_only_for_those_like_the_answered():
    facts = [(f"p{i}", "knows", "x") for i in range(100)] + [(f"d{i}", "barks_at", "x") for i in range(100)]
    graph = KnowledgeGraph.from_triples(facts + [(f"p{i}", "born_in", "y") for i in range(90)])
    paths = PathGraph.of(graph)
    table = MissingnessPrior.counted(paths, 4, graph.facts[graph.facts[:, 1] == 2, 0]).log_table(paths, 4)
    heads, known = graph.entities.ids(["p99", "p0", "d0"]), np.array([0, 1, 0])
    lacking, answered, dog = np.exp(
        log_rates(graph.index, table, 6, heads, np.empty((3, 0), np.int64), bucket_of(known))[:, 0]
    )
    assert lacking == pytest.approx(90 / 10, rel=0.1)
    assert max(answered, dog) < 0.01
