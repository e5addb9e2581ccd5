"""How well a model did on held-out facts, in a table and in words."""

import math

import pandas as pd

from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import Format
from pyg_dapath.cli.output import print_table

# The columns that fit a terminal: each one's heading, and what it means.
_SHOWN = {
    "mrr": ("mrr", "the model"),
    "rule_mrr": ("rule", "its best single rule"),
    "baseline_mrr": ("baseline", "the most frequent answers"),
    "new_head_mrr": ("new_head", "the model, for a head with no other fact of the relation"),
    "new_tail_mrr": ("new_tail", "the model, for such a tail"),
}


def print_quality(quality: pd.DataFrame, format: Format) -> None:
    if not quality["held_out"].any():
        say("No fact was held out, so quality is unmeasured. Give --valid, or use dapath evaluate.")
    if mirrored := int(quality["mirrored"].sum()):
        others = quality["checks"] * (1 - quality["mirrored"] / quality["held_out"])
        without = _mean(quality["unmirrored_mrr"], others)
        mrr = _mean(quality["mrr"], quality["checks"])
        say_mirrored(mirrored, int(quality["held_out"].sum()), "validation", mrr, without)
    if format.json or format.csv:
        print_table(quality.reset_index(), format)
        return
    shown = {name: words for name, words in _SHOWN.items() if quality[name].notna().any()}
    if shown:
        say("Mean reciprocal rank on held-out facts, where 1 is perfect:")
    for heading, meaning in shown.values():
        say(f"  {heading:<10}{meaning}")
    table = quality[["held_out", *shown]].rename(columns={name: words[0] for name, words in shown.items()})
    print_table(table.reset_index(), format)


def say_mirrored(mirrored: int, total: int, kind: str, mrr: float, without: float) -> None:
    rest = (
        "There are no others."
        if math.isnan(without)
        else f"MRR is {mrr:.3f} with them, and {without:.3f} without."
    )
    say(f"{mirrored:,} of {total:,} {kind} facts are in the graph in mirrored form, so they are easy. {rest}")


def _mean(values: pd.Series, weights: pd.Series) -> float:
    total = weights[values.notna()].sum()
    return (values * weights).sum() / total if total else math.nan
