"""The DAPath agent."""

from functools import partial

from pyg_dapath.agents.base import Agent
from pyg_dapath.training.embeddings import Embeddings
from pyg_dapath.training.walks import PathFinder, walk_by_policy


class DAPathAgent(Agent):
    """Finds the relation paths that predict each relation, and weighs them to rank and explain answers.

    Args:
        preset: ``"fast"``, ``"default"``, ``"thorough"``, or ``"paper"`` for the method as printed.
        seed: The same seed, graph and settings give the same model.
        device: Where the policy and its walker run; the CPU by default. Paths are scored on the CPU.
        **settings: Any field of :class:`Settings`, to override the preset.
    """

    kind = "dapath"

    def _path_finder(self, embeddings: Embeddings | None) -> PathFinder:
        return partial(walk_by_policy, self.settings, embeddings)
