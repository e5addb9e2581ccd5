"""The settings of the policy, its walks and its training."""

from dataclasses import dataclass
from typing import Any

from pyg_dapath.checks import require, require_at_least


@dataclass(frozen=True)
class WalkSettings:
    """The defaults are the ``"default"`` preset; ``PAPER_WALKS`` holds the overrides that give the paper."""

    #: Training walks in all, rounded up to a multiple of ``rollouts``.
    walks: int = 50_000
    #: The most hops of a walk.
    depth: int = 5
    #: Advanced. Caps ``walks`` on a small graph, where a policy soon finds what there is to find.
    walks_per_fact: int = 16
    #: Advanced. Whether walks may use a relation's other facts. The paper's do not.
    keep_relation: bool = True
    #: Advanced. Walks for each update of the policy, rounded down to a multiple of ``rollouts``.
    batch_walks: int = 512
    #: Advanced. Walks from each pair drawn. With more than one, their mean reward is the baseline.
    rollouts: int = 8
    #: Advanced. ``False`` chooses uniformly among the valid steps, with no network.
    learn_policy: bool = True

    #: Advanced. The switches of the paper's Table 7.
    gru: bool = True
    attention: bool = True
    distance_reward: bool = True

    #: Advanced. The width of the hidden state.
    policy_width: int = 128
    #: Advanced. Bound the logits, as eq. 16 does.
    tanh_logits: bool = False
    #: Advanced. Draw among the valid steps only. ``False`` punishes an invalid draw and forces another.
    mask_invalid: bool = True
    #: Advanced. The policy reads the query step and the step just taken.
    query_conditioning: bool = True
    #: Advanced. The policy weighs features of each valid step, such as whether it leads next to the target.
    step_hints: bool = True

    #: Advanced. The heads share the embeddings' width between them.
    attention_heads: int = 4
    #: Advanced. Average the attention's query and scale its logits. ``False`` is eqs. 19 and 20 as printed.
    scaled_attention: bool = True
    #: Advanced. The most neighbours that the attention reads of one entity, or ``None`` for all.
    attention_neighbours: int | None = 8

    #: Advanced. Adam's learning rate and L2 weight.
    policy_learning_rate: float = 0.005
    policy_l2: float = 0.0
    #: Advanced. The reward at each hop for each nat of entropy, which keeps the paths varied.
    entropy_bonus: float = 0.1

    #: Advanced. The constants of eqs. 5 and 6.
    reward_k1: float = 1.0
    reward_b: float = 1.0
    reward_k2: float = 5.0
    reward_tau: float = -0.6

    #: Advanced. TransE's width and its passes over the graph.
    embedding_width: int = 32
    embedding_epochs: int = 5

    def __post_init__(self) -> None:
        for least, names in _AT_LEAST.items():
            require_at_least(self, names, least)
        # Otherwise eq. 6 may raise zero or a negative number to a fractional power.
        require(self, ["reward_b"], lambda value: value > 0, "positive")


_AT_LEAST = {
    0: ["walks", "embedding_epochs", "policy_learning_rate", "policy_l2", "entropy_bonus", "reward_k1"],
    1: [
        "depth",
        "batch_walks",
        "rollouts",
        "policy_width",
        "attention_heads",
        "attention_neighbours",
        "embedding_width",
    ],
}

PAPER_WALKS: dict[str, Any] = {
    "walks": 1536,
    "keep_relation": False,
    "depth": 50,
    "batch_walks": 256,
    "rollouts": 1,
    "policy_width": 1024,
    "tanh_logits": True,
    "mask_invalid": False,
    "query_conditioning": False,
    "step_hints": False,
    "attention_heads": 4,
    "scaled_attention": False,
    "attention_neighbours": None,
    "policy_learning_rate": 0.001,
    "policy_l2": 0.01,
    "entropy_bonus": 0.0,
    "embedding_width": 100,
    "embedding_epochs": 20,
}
