"""Metrics and the two protocols. A model is seen only as a scoring function."""

from pyg_dapath.evaluation.candidates import CandidateEvaluation, evaluate_candidates
from pyg_dapath.evaluation.metrics import Metrics
from pyg_dapath.evaluation.ranking import Evaluation, Sides, evaluate_ranking

__all__ = ["CandidateEvaluation", "Evaluation", "Metrics", "Sides", "evaluate_candidates", "evaluate_ranking"]
