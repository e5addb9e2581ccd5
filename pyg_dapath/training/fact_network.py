"""Train the fact model's network. Each set of its weights leaves one fold of the pairs out."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from pyg_dapath.arrays import join, runs_of, take
from pyg_dapath.inference.evidence import Evidence
from pyg_dapath.inference.fact_model import FOLDS, MISSING, WRONG, Inputs, log_ratios, new_network
from pyg_dapath.nn.fact_network import FactNetwork
from pyg_dapath.training.contrast import Contrast
from pyg_dapath.training.ranking import fold_of

# The least and the most updates. Between them, they make four passes over the rows.
_UPDATES = 150, 300
# A batch has this many contrasted rows, and a third as many shortlists.
_BATCH = 256
_LEARNING_RATE = 0.01
# The precision of the Gaussian prior on the weights.
_L2 = 4.0
# What a contrasted row counts for, beside a shortlist.
_RATIO_WEIGHT = 0.25
# This share of the rows for missing facts have their other end masked, so that one end alone can judge too.
_MASKED_SHARE = 0.15


class Lists(NamedTuple):
    """Shortlists, each with its answer first."""

    evidence: Evidence
    ptr: np.ndarray
    offset: np.ndarray  # see Labels


@torch.inference_mode(False)
@torch.enable_grad()
def train_network(
    missing: Contrast, wrong: Contrast, lists: Lists, relations: np.ndarray, seed: int
) -> FactNetwork:
    """Find the most probable weights. The head for missing facts also learns to order the shortlists."""
    rng = np.random.default_rng(seed)
    network = new_network(relations)
    network.reset_parameters(torch.Generator().manual_seed(seed))
    if not len(missing.labels.offset) + len(wrong.labels.offset):
        return network
    masked = missing.evidence.masked(rng.random(len(missing.labels.offset)) < _MASKED_SHARE)
    evidence = join([masked, wrong.evidence, lists.evidence])
    inputs = Inputs.of(evidence, relations)
    is_learned = torch.from_numpy(fold_of(evidence.edges) != np.arange(FOLDS)[:, None])
    is_sought, offset = (torch.from_numpy(column).float() for column in join([missing.labels, wrong.labels]))
    offset = torch.cat([offset, torch.from_numpy(lists.offset).float()])
    contrasted = len(is_sought)
    head = torch.full((len(offset),), MISSING)
    head[len(masked.edges) : contrasted] = WRONG

    def draw(count: int, size: int) -> tuple[np.ndarray, float]:
        """A batch, and how many rows each of it stands for."""
        return rng.choice(count, min(count, size), replace=False), max(count / size, 1)

    def loss() -> Tensor:
        single, single_weight = draw(contrasted, _BATCH)
        chosen, list_weight = draw(len(lists.ptr) - 1, _BATCH // 3)
        listed, owner = runs_of(lists.ptr, chosen)
        rows = torch.from_numpy(np.r_[single, contrasted + listed])
        logit = log_ratios(network, take(inputs, rows))[:, torch.arange(len(rows)), head[rows]] + offset[rows]
        single_logit, list_logit = logit.split([len(single), len(listed)], dim=1)
        labels = is_sought[single].expand_as(single_logit)
        by_row = binary_cross_entropy_with_logits(single_logit, labels, reduction="none")
        by_list = _list_loss(list_logit, owner, listed - lists.ptr[chosen][owner])
        answers = contrasted + lists.ptr[chosen]
        of_rows = _RATIO_WEIGHT * single_weight * (by_row * is_learned[:, single]).sum()
        return of_rows + list_weight * (by_list * is_learned[:, answers]).sum()

    optimizer = torch.optim.Adam(network.parameters(), weight_decay=_L2 / contrasted, fused=True)
    updates = int(np.clip(4 * contrasted // _BATCH, *_UPDATES))
    for done in range(updates):
        optimizer.param_groups[0]["lr"] = _LEARNING_RATE * (1 - done / updates)
        optimizer.zero_grad()
        (loss() / contrasted).backward()
        optimizer.step()
    return network


def _list_loss(logit: Tensor, owner: np.ndarray, place: np.ndarray) -> Tensor:
    """``[folds, lists]`` softmax losses of the first place."""
    table = logit.new_full((len(logit), owner.max(initial=-1) + 1, place.max(initial=0) + 1), -torch.inf)
    table[:, torch.from_numpy(owner), torch.from_numpy(place)] = logit
    return -table.log_softmax(dim=2)[:, :, 0]
