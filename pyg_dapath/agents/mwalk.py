"""The M-Walk agent."""

from functools import partial

from pyg_dapath.agents.base import Agent
from pyg_dapath.training.embeddings import Embeddings
from pyg_dapath.training.walks import PathFinder, walk_by_search


class MWalkAgent(Agent):
    """Learns to walk from a question's head to its answer, by tree search and Q-learning.

    By default the relation paths that the search finds go to the same path scorer as
    :class:`DAPathAgent`'s, which then answers. The pure method answers each question by a search.

    Args:
        preset: ``"fast"``, ``"default"``, ``"thorough"``, or ``"paper"`` for the pure method.
        seed: The same seed, graph and settings give the same model.
        device: Where the networks and the search run; the CPU by default. Paths are scored on the CPU.
        **settings: Any field of :class:`MWalkSettings`, to override the preset.
    """

    kind = "mwalk"

    def _path_finder(self, embeddings: Embeddings | None) -> PathFinder:
        if embeddings is not None:
            raise ValueError(
                "MWalkAgent takes no embeddings: it reads an entity by the relations that it has."
            )
        return partial(walk_by_search, self.settings)
