"""Train M-Walk's network: walk from a batch of heads, then learn from the walks."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from pyg_dapath.arrays import slices, take
from pyg_dapath.checks import MOST_HOPS, require, require_at_least
from pyg_dapath.kernels.queries import Queries
from pyg_dapath.nn.search_network import action_value, log_policy
from pyg_dapath.walk import DistanceAwareReward, Walker, global_reward
from pyg_dapath.walk.rewards import surrogate
from pyg_dapath.walk.search import Sampler, simulate
from pyg_dapath.walk.tree import STOP, Tree
from pyg_dapath.walk.tree_search import SearchSettings, TreeSearch

METHODS = ("m-walk", "q-walk", "pg-walk")
DECODINGS = ("auto", "search", "beam")
# Adam's first learning rate in Q-learning. It falls to zero.
_LEARNING_RATE = 0.02
_EPISODES_AN_UPDATE = 32


@dataclass(frozen=True)
class SearchTrainingSettings(SearchSettings):
    """How M-Walk's network is trained."""

    #: Offer the relation paths that the search finds to the path scorer, which then answers. ``False`` is
    #: the pure method: every question is answered by a search.
    path_scorer: bool = True
    #: Training questions in all.
    episodes: int = 6000
    #: Advanced. Simulations, or drawn walks, for each training question.
    training_simulations: int = 32
    #: Advanced. Questions searched together.
    batch_episodes: int = 256
    #: Advanced. Adam's first learning rate for ``"pg-walk"``, whose policy collapses at that of Q-learning.
    policy_learning_rate: float = 0.003
    #: Advanced. Q-learning's lambda. With 0, every update looks one step ahead, as on the poster.
    trace_decay: float = 0.8
    #: For ``"pg-walk"``: weigh a success by DAPath's distance-aware factor.
    distance_reward: bool = False
    #: Advanced. For ``"pg-walk"``: the reward at each hop for each nat of entropy.
    entropy_bonus: float = 0.1

    def __post_init__(self) -> None:
        for name, choices in (("method", METHODS), ("decoding", DECODINGS)):
            require(self, [name], choices.__contains__, " or ".join(map(repr, choices)))
        sizes = [field.name for field in fields(SearchTrainingSettings) if field.type is int]
        require_at_least(self, sizes, 1)
        require_at_least(self, ["puct_c", "puct_beta", "policy_learning_rate", "entropy_bonus"], 0)
        require(self, ["horizon"], lambda hops: hops <= MOST_HOPS, f"at most {MOST_HOPS}")
        require(self, ["discount"], lambda value: 0 < value <= 1, "above 0 and at most 1")
        require(self, ["trace_decay"], lambda value: 0 <= value <= 1, "from 0 to 1")
        require(self, ["temperature"], lambda value: value > 0, "positive")


class Episodes(NamedTuple):
    """One batch of training questions, after their walks."""

    rows: slice
    tree: Tree
    last: Tensor  # [questions, walks] the node where each walk stopped
    rewarded: Tensor  # [questions, walks] whether that is the answer
    loss: float


def draw_episodes(edge_type: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Shuffled rows of facts, each about as often as the others of its edge type.

    A type's share is the root of its size, so a rare one is learned too.
    """
    order = rng.permutation(len(edge_type))
    order = order[np.argsort(edge_type[order], kind="stable")]
    reach = np.cumsum(np.bincount(edge_type)[edge_type[order]] ** -0.5)
    return rng.permutation(order[np.searchsorted(reach, (np.arange(count) + 0.5) * reach[-1] / count)])


def train_searcher(
    search: TreeSearch,
    walker: Walker,
    known: Walker,
    queries: Queries,
    settings: SearchTrainingSettings,
    generator: torch.Generator,
) -> Iterator[Episodes]:
    """Learn from each question in turn. ``known`` holds the true facts, whose tails are not punished."""
    optimizer = torch.optim.Adam(search.network.parameters(), betas=(0.9, 0.99), fused=True)
    count, walks = len(queries.head), settings.training_simulations
    rate = settings.policy_learning_rate if settings.method == "pg-walk" else _LEARNING_RATE
    for rows in slices(count, settings.batch_episodes):
        evaluator = search.evaluator(walker, known, take(queries, rows))
        if settings.method == "m-walk":
            tree, last = search.search(evaluator, walks)
        else:
            with torch.no_grad():
                tree = search.roots(evaluator, walks)
                last = simulate(tree, Sampler(generator), walks, settings.discount)
        rewarded = tree.entity(last) == evaluator.queries.answer.unsqueeze(1)
        optimizer.param_groups[0]["lr"] = rate * (1 - rows.start / count)
        losses = []
        for first, node in _updates(tree, _EPISODES_AN_UPDATE):
            own = slice(first, first + _EPISODES_AN_UPDATE)
            with torch.enable_grad():
                logit = evaluator.replay(tree, node)
                if settings.method == "pg-walk":
                    loss = policy_gradient_loss(tree, node, logit, last[own], rewarded[own], settings)
                else:
                    loss = q_loss(
                        tree, node, logit, evaluator.queries.answer, settings.discount, settings.trace_decay
                    )
                loss = loss / len(last[own])
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(search.network.parameters(), 1.0, foreach=True)
            optimizer.step()
            losses.append(loss.detach())
        yield Episodes(rows, tree, last, rewarded, float(torch.stack(losses).mean()))


def _updates(tree: Tree, size: int) -> Iterator[tuple[int, Tensor]]:
    """The first question of each run of ``size``, and the run's nodes in order of depth."""
    run = tree.question[: tree.size] // size
    order = (run * (tree.horizon + 1) + tree.depth[: tree.size]).argsort(stable=True)
    return zip(range(0, tree.questions, size), order.split(torch.bincount(run).tolist()), strict=True)


def q_loss(
    tree: Tree, node: Tensor, logit: Tensor, answer: Tensor, discount: float, trace_decay: float
) -> Tensor:
    r"""Move each tried action's :math:`Q` towards :math:`r + \gamma \max_{a'} Q(s', a')`.

    Where the best next action was tried too, its own target stands in for a share ``trace_decay`` of its
    :math:`Q` (Watkins's :math:`Q(\lambda)`), so a reward reaches the root in one update. The loss is the
    cross-entropy, whose gradient in the logit is the temporal difference itself.
    """
    child, reward = tree.child[node], (tree.entity(node) == answer[tree.question[node]]).to(logit.dtype)
    best, greedy = action_value(logit.detach()).max(dim=1)
    onward = child.gather(1, greedy.unsqueeze(1)).squeeze(1)
    value = logit.new_zeros(tree.size).index_put_((node,), best)
    for _ in range(tree.horizon):
        seen = torch.where(greedy == STOP, reward, torch.where(onward >= 0, discount * value[onward], best))
        value[node] = torch.lerp(best, seen, trace_decay)
    target, tried = discount * value[child], child >= 0
    # STOP's reward is known wherever a walk has been.
    target[:, STOP], tried[:, STOP] = reward, True
    return binary_cross_entropy_with_logits(logit[tried], target[tried], reduction="sum")


def policy_gradient_loss(
    tree: Tree, node: Tensor, logit: Tensor, last: Tensor, rewarded: Tensor, settings: SearchTrainingSettings
) -> Tensor:
    """REINFORCE, with the mean reward of a question's walks as the baseline."""
    walks, last = last.size(1), last.flatten()
    edges = pad(tree.edges_to(last), (0, 1), value=-1)
    edges.scatter_(1, tree.depth[last].unsqueeze(1), (last * tree.actions + STOP).unsqueeze(1))
    taken = edges >= 0
    reward = global_reward(rewarded.flatten(), taken)
    if settings.distance_reward:
        # This walker chooses when to stop. If short failures cost more, it would learn to wander.
        reward = torch.where(reward > 0, DistanceAwareReward().factor(taken), reward)

    log_chance = log_policy(logit, settings.temperature)
    entropy = -(log_chance.exp() * log_chance.nan_to_num(neginf=0.0)).sum(dim=1)
    row_of = node.new_empty(tree.size).index_put_((node,), torch.arange(len(node), device=node.device))
    edges = torch.where(taken, edges, edges[:, :1])
    row, action = row_of[edges // tree.actions], edges % tree.actions
    bonus = settings.entropy_bonus * entropy[row]
    return -len(rewarded) * surrogate(reward, log_chance[row, action], bonus, taken, walks)
