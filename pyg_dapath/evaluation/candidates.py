"""The task protocol: rank short lists of labelled candidates."""

from dataclasses import dataclass

import numpy as np

from pyg_dapath.evaluation.metrics import Metrics, average_precision, stand


@dataclass(frozen=True)
class CandidateEvaluation(Metrics):
    """``map`` is link MAP, over each head's list. ``fact_map`` ranks a relation's pairs in one list."""

    fact_map: float

    @property
    def link_map(self) -> float:
        return self.map


def evaluate_candidates(facts: np.ndarray, labels: np.ndarray, scores: np.ndarray) -> CandidateEvaluation:
    """Evaluate the scores of ``[n, 3]`` ids. A head with no true candidate has no average precision."""
    if not labels.any():
        raise ValueError("The test pairs have no true fact.")
    question = np.unique(facts[:, :2], axis=0, return_inverse=True)[1].ravel()
    fact_map = float(average_precision(stand(facts[:, 1], scores, labels)).mean())
    return CandidateEvaluation(**vars(Metrics.of(stand(question, scores, labels))), fact_map=fact_map)
