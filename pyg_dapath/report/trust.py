"""A relation's row of ``quality`` in words."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

# With fewer held-out facts than this, a relation's score is mostly luck.
_FEW_HELD_OUT = 10
# An MRR must be this far above the baseline's to count as better.
_MARGIN = 0.05
_USUALLY, _OFTEN = 0.7, 0.3


class Trust(NamedTuple):
    verdict: str
    evidence: str
    is_proven: bool


def trust_in(row: Mapping[Any, Any]) -> Trust:
    if not row["held_out"]:
        return Trust("Not checked", "No fact could be set aside to check it on.", False)
    evidence, bar = _evidence(row), row["baseline_mrr"] + _MARGIN
    if row["held_out"] < _FEW_HELD_OUT:
        return Trust("Too few checks to judge", evidence, False)
    if row["mrr"] <= bar:
        return Trust("Hardly better than guessing", evidence, False)
    if row["mirrored"] and not row["unmirrored_mrr"] > bar:
        return Trust("Only shown to repeat mirrored facts", evidence, False)
    first = row["hits_at_1"]
    if math.isnan(first) or first < _OFTEN:
        return Trust("Better than guessing", evidence, True)
    return Trust("Usually right" if first >= _USUALLY else "Often right", evidence, True)


def _evidence(row: Mapping[Any, Any]) -> str:
    checks = row["checks"]
    if math.isnan(row["hits_at_1"]):  # an older model file
        return f"Checks made: {checks:,}. Fit the model again to see how often it was right."
    right, guessed = (round(row[name] * checks) for name in ("hits_at_1", "baseline_hits_at_1"))
    evidence = (
        f"The right answer came first in {right:,} of {checks:,} checks. "
        f"Guessing the commonest answer got {guessed:,}."
    )
    if row["mirrored"]:
        evidence += (
            f" {row['mirrored']:,} of the {row['held_out']:,} hidden facts were easy, "
            "as the graph also has them the other way round or under another relation."
        )
    return evidence
