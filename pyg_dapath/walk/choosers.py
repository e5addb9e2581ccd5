"""Two ways to choose each walk's next step: uniformly, and by DAPath's policy."""

import torch
from torch import Tensor
from torch_geometric.utils import scatter

from pyg_dapath.nn import Policy
from pyg_dapath.walk.hints import step_hints
from pyg_dapath.walk.neighbourhoods import Neighbourhoods
from pyg_dapath.walk.rollout import Choice, Position
from pyg_dapath.walk.walker import Options, Walker


def choose_uniformly(at: Position, options: Options, generator: torch.Generator | None = None) -> Choice:
    """Every valid step is as likely as any other."""
    return draw_valid(torch.zeros_like(options.walk, dtype=torch.float32), options, len(at.walk), generator)


class PolicyChooser:
    """Chooses by a policy, and holds its memory. Make one for each batch of walks.

    Args:
        policy: The network. If it weighs hints, it must take ``NUM_HINTS`` of them.
        walker: The graph.
        mask_invalid: Draw among the valid steps only. Otherwise draw among all, as the paper does, and draw
            again after an invalid one.
        neighbour_limit: The most neighbours that the attention reads of one entity, or ``None`` for all.
    """

    def __init__(
        self, policy: Policy, walker: Walker, mask_invalid: bool = True, neighbour_limit: int | None = None
    ) -> None:
        self.policy = policy
        self.walker = walker
        self.draw = draw_masked if mask_invalid else draw_then_redraw
        self.neighbourhoods = None
        if policy.attention is not None:
            self.neighbourhoods = Neighbourhoods(
                walker, policy.attention, policy.embed, policy.edge_type_emb, neighbour_limit
            )
        self.last_hop: tuple[Tensor, Tensor] | None = None  # its walks and their hidden states

    def __call__(self, at: Position, options: Options, generator: torch.Generator | None = None) -> Choice:
        around = None if self.neighbourhoods is None else self.neighbourhoods(at.entity, at.hidden)
        state = self.policy.state(at.entity, at.target, around, at.query, at.previous)
        logits, memory = self.policy(state, self._recall(at.walk))
        self.last_hop = at.walk, memory
        if self.policy.lin_hint is not None:
            hinted = self.policy.hint_logits(memory, options.walk, step_hints(self.walker, at, options))
            logits = logits.index_put((options.walk, options.step), hinted, accumulate=True)
        return self.draw(logits, options, generator)

    def _recall(self, walk: Tensor) -> Tensor | None:
        if self.last_hop is None:
            return None
        earlier, memory = self.last_hop
        return memory.index_select(0, torch.searchsorted(earlier, walk))


def draw_valid(logits: Tensor, options: Options, walks: int, generator: torch.Generator | None) -> Choice:
    """Draw one option for each walk by the softmax of its options' ``[options]`` logits."""
    walk = options.walk
    shifted = logits - scatter(logits.detach(), walk, dim_size=walks, reduce="max")[walk]
    log_prob = shifted - scatter(shifted.exp(), walk, dim_size=walks).log().index_select(0, walk)
    prob = log_prob.exp()
    count = torch.bincount(walk, minlength=walks)
    last = count.cumsum(0) - 1
    # One running total serves all the walks; in single precision it would lose the unlikely steps.
    total = prob.detach().double().cumsum(0)
    chance = torch.rand(walks, dtype=total.dtype, device=total.device, generator=generator)
    option = torch.searchsorted(total, total[last] - chance).clamp(last - count + 1, last)
    entropy = -scatter(prob * log_prob, walk, dim_size=walks)
    return Choice(option, log_prob.index_select(0, option), torch.zeros_like(entropy), entropy)


def draw_masked(logits: Tensor, options: Options, generator: torch.Generator | None) -> Choice:
    """Draw by the softmax of ``[walks, steps]`` logits over the valid steps alone."""
    return draw_valid(logits[options.walk, options.step], options, len(logits), generator)


def draw_then_redraw(logits: Tensor, options: Options, generator: torch.Generator | None) -> Choice:
    """Draw by eq. 16's softmax over all steps, and after an invalid one by the valid ones' share of it.

    Each draw gets the probability that it was made with. Crediting a redraw with its share of the whole
    softmax would bias eq. 10: failed walks would push every valid logit down to where tanh is flat.
    """
    log_prob = logits.log_softmax(dim=1)
    first = torch.multinomial(log_prob.detach().exp(), 1, generator=generator)
    first_log_prob = log_prob.gather(1, first).squeeze(1)
    option_of = torch.full_like(logits, -1, dtype=torch.long)
    option_of[options.walk, options.step] = torch.arange(len(options.walk), device=logits.device)
    first_option = option_of.gather(1, first).squeeze(1)
    invalid = first_option < 0
    second = draw_masked(logits, options, generator)
    return Choice(
        option=torch.where(invalid, second.option, first_option),
        log_prob=torch.where(invalid, second.log_prob, first_log_prob),
        invalid_log_prob=first_log_prob * invalid,
        entropy=second.entropy,
    )
