"""Lists of different lengths, stored end to end."""

import torch
from torch import Tensor

# Scores beyond this all count as the same.
_LARGEST_SCORE = 500.0


def enumerate_rows(counts: Tensor) -> tuple[Tensor, Tensor]:
    """Every (row, rank) with ``rank < counts[row]``."""
    row = torch.repeat_interleave(counts)
    return row, torch.arange(len(row), device=row.device) - (counts.cumsum(0) - counts)[row]


def best_first(row: Tensor, score: Tensor) -> tuple[Tensor, Tensor]:
    """The order that sorts entries by row and then by falling score, and each one's place in its row."""
    key = row.double() * (4 * _LARGEST_SCORE) - score.double().clamp(-_LARGEST_SCORE, _LARGEST_SCORE)
    return key.argsort(stable=True), enumerate_rows(torch.bincount(row))[1]
