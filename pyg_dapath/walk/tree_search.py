"""M-Walk's network with the settings of its search."""

from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor

from pyg_dapath.kernels.queries import Queries
from pyg_dapath.nn.search_network import SearchNetwork
from pyg_dapath.nn.seeding import seeded
from pyg_dapath.walk.node_evaluator import NodeEvaluator
from pyg_dapath.walk.search import PUCT, beam_search, search_leaves, simulate
from pyg_dapath.walk.tree import Leaves, Tree
from pyg_dapath.walk.walker import Walker


@dataclass(frozen=True)
class SearchSettings:
    """How M-Walk's network is built and how it searches."""

    #: ``"m-walk"`` learns Q from the search's walks, ``"q-walk"`` from walks drawn from the policy, and
    #: ``"pg-walk"`` learns the policy from those by REINFORCE.
    method: str = "m-walk"
    #: The most hops of a walk.
    horizon: int = 5
    #: Advanced. The most moves weighed at one node. A hub's are sampled, then pruned by their logits.
    branching: int = 31
    #: How answers are found: ``"search"`` for Monte Carlo tree search, or ``"beam"``. ``"auto"`` is a
    #: search, unless ``method`` is ``"pg-walk"``, which learns no Q for a search to back up.
    decoding: str = "auto"
    #: Simulations for each question when answering.
    simulations: int = 128
    #: Advanced. Walks kept at each hop of a beam search.
    beam_width: int = 32
    #: Advanced. The constants of the PUCT rule.
    puct_c: float = 0.8
    puct_beta: float = 0.5
    #: Advanced. The discount of both the search's backup and Q-learning.
    discount: float = 0.9
    #: Advanced. The policy is the softmax of the logits over this.
    temperature: float = 1.0
    #: Advanced. The width of an entity's and a move's vector, and that of the GRU.
    node_width: int = 48
    gru_width: int = 64

    @property
    def _uses_beam(self) -> bool:
        return self.decoding == "beam" or (self.decoding == "auto" and self.method == "pg-walk")


@dataclass
class TreeSearch:
    network: SearchNetwork
    settings: SearchSettings

    @classmethod
    def untrained(cls, num_edge_types: int, settings: SearchSettings, seed: int) -> "TreeSearch":
        """With a new network, on the CPU."""
        with seeded(seed, torch.device("cpu")):
            return cls(
                SearchNetwork(num_edge_types, settings.node_width, settings.gru_width).float(), settings
            )

    def __getstate__(self) -> dict[str, object]:
        """A cluster's workers get a copy on the CPU."""
        return vars(self) | {"network": deepcopy(self.network).cpu()}

    @property
    def device(self) -> torch.device:
        return self.network.move_weight.device

    @property
    def bytes_a_question(self) -> int:
        """The most that one question's tree can take."""
        settings = self.settings
        walks = settings.beam_width if settings._uses_beam else settings.simulations
        numbers = (
            8 * settings.branching + settings.node_width + settings.gru_width + 2 * settings.horizon + 18
        )
        return 4 * numbers * (1 + walks * settings.horizon)

    def evaluator(self, walker: Walker, known: Walker, queries: Queries) -> NodeEvaluator:
        return NodeEvaluator(self.network, walker, known, queries, self.settings.branching)

    def roots(self, evaluator: NodeEvaluator, walks: int) -> Tree:
        """Roots, with room for that many walks each."""
        horizon = self.settings.horizon
        return Tree(
            evaluator, evaluator.queries.head, horizon, 1 + walks * horizon, self.settings.temperature
        )

    @torch.no_grad()
    def search(self, evaluator: NodeEvaluator, simulations: int) -> tuple[Tree, Tensor]:
        """The trees, and the last node of each simulation."""
        tree, select = self.roots(evaluator, simulations), PUCT(self.settings.puct_c, self.settings.puct_beta)
        return tree, simulate(tree, select, simulations, self.settings.discount)

    @torch.no_grad()
    def answer(self, evaluator: NodeEvaluator) -> tuple[Tree, Leaves]:
        if self.settings._uses_beam:
            tree = self.roots(evaluator, self.settings.beam_width)
            return tree, beam_search(tree, self.settings.beam_width)
        tree, _ = self.search(evaluator, self.settings.simulations)
        return tree, search_leaves(tree, self.settings.simulations)
