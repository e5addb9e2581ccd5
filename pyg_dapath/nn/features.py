"""The path scorer's input."""

from pyg_dapath.kernels.features import DegreeFeatures, Features, Runs

__all__ = ["DegreeFeatures", "Features", "Runs"]
