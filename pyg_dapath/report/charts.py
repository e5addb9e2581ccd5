"""Charts of a fit, of the paths that it found, and of the reward."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch

from pyg_dapath.agents import Agent
from pyg_dapath.agents.inputs import listed_names
from pyg_dapath.inference.model import Event
from pyg_dapath.report.figures import PLAIN, Picture
from pyg_dapath.report.text import printable, short_names
from pyg_dapath.walk import DistanceAwareReward

_CURVES = {
    ("embeddings", "loss"): "Embeddings: loss",
    ("policy", "success_rate"): "Policy: walks that reach the target",
    ("policy", "entropy"): "Policy: entropy",
    ("policy", "loss"): "Policy: loss",
    ("search", "success_rate"): "Search: walks with a positive reward",
    ("search", "reach_rate"): "Search: questions with such a walk",
    ("search", "loss"): "Search: loss",
}
_UNITS = {"embeddings": "facts seen", "policy": "walks", "search": "questions"}
_MOST_SCORERS_SHOWN = 12


def plot_training(history: Sequence[Event]) -> Picture:
    """The curves in an agent's ``history``, and the final loss of the relations that were hardest to fit."""
    events = pd.DataFrame(history, columns=["stage", "done", "relation", *{name for _, name in _CURVES}])
    curves = {
        (stage, name): rows
        for stage, name in _CURVES
        if len(rows := events[events["stage"] == stage].dropna(subset=name))
    }
    losses = events["loss"].astype(float).groupby(events["relation"]).mean().nlargest(_MOST_SCORERS_SHOWN)
    if not curves and losses.empty:
        raise ValueError("This history has no figures to draw.")
    picture, panels = _panels(len(curves) + (not losses.empty))
    for axes, ((stage, name), rows) in zip(panels, curves.items(), strict=False):
        # A stage that is run once for each relation starts its count again.
        for _, run in rows.groupby((rows["done"].diff() <= 0).cumsum()):
            axes.plot(run["done"], run[name], marker="." if len(run) < 30 else "")
        axes.set(title=_CURVES[stage, name], xlabel=_UNITS[stage])
        axes.locator_params("x", nbins=4)
    if not losses.empty:
        short = short_names(losses.index)
        panels[-1].barh(range(len(losses)), losses)
        panels[-1].set_yticks(
            range(len(losses)), [printable(short[name]) for name in losses.index], size=8, **PLAIN
        )
        panels[-1].set(title="Scorers: final loss")
        panels[-1].invert_yaxis()
    return picture


def plot_path_lengths(
    agents: Agent | Mapping[str, Agent], relations: Iterable[object] | None = None
) -> Picture:
    """How many learned paths have each length, for each relation (the paper's Figures 5 and 6).

    Args:
        agents: A fitted agent, or several to compare, by name.
        relations: By default, those that every agent has learned.
    """
    named = agents if isinstance(agents, Mapping) else {"": agents}
    if relations is None:
        relations = sorted(set.intersection(*(set(agent.relations) for agent in named.values())))
    short = short_names(map(str, listed_names(relations)))
    if not short:
        raise ValueError("There is no relation to draw.")
    picture, panels = _panels(len(short))
    width = 0.8 / len(named)
    for axes, (relation, title) in zip(panels, short.items(), strict=True):
        for place, agent in enumerate(named.values()):
            counts = Counter(map(len, agent.rules(relation)["steps"]))
            axes.bar(np.array(list(counts)) - 0.4 + (place + 0.5) * width, list(counts.values()), width)
        axes.set_title(textwrap.fill(printable(title), 36), **PLAIN)
        axes.set(xlabel="path length", ylabel="paths")
        axes.locator_params(integer=True, min_n_ticks=1)
    if isinstance(agents, Mapping):
        for text in panels[0].legend(panels[0].containers, map(printable, named), frameon=False).get_texts():
            text.set(**PLAIN)
    return picture


def plot_reward(*rewards: DistanceAwareReward, longest: int = 5) -> Picture:
    """The factor at each hop of walks of each length (the paper's Figure 4), with a panel for each reward.

    Args:
        rewards: By default, one with the paper's constants.
        longest: The number of hops of the longest walk.
    """
    if longest < 1:
        raise ValueError(f"longest must be at least 1, not {longest}.")
    rewards = rewards or (DistanceAwareReward(),)
    picture, panels = _panels(len(rewards), width=5.2)
    hops, width = torch.arange(1, longest + 1), 0.8 / longest
    for axes, reward in zip(panels, rewards, strict=True):
        factors = reward.factor(hops.unsqueeze(1) >= hops)
        for length, row in enumerate(factors, 1):
            places = hops[:length] - 0.4 + (length - 0.5) * width
            shade = str(0.85 - 0.6 * length / longest)
            axes.bar(places.tolist(), row[:length].tolist(), width, color=shade, label=f"f(i, {length})")
        position = reward.position_factor(hops)
        axes.plot(hops, position, "o-", color="tab:red", label="position p(i)")
        axes.plot(hops, reward.length_factor(position.cumsum(0)), "s-", color="tab:blue", label="length g(n)")
        constants = ", ".join(f"{name} = {value:g}" for name, value in vars(reward).items())
        axes.set(title=constants, xlabel="hop i, or length n", ylabel="factor")
        axes.locator_params("x", integer=True)
    picture.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper", frameon=False)
    return picture


def _panels(count: int, width: float = 4.0) -> tuple[Picture, list[Any]]:
    columns = min(count, 3)
    rows = -(-count // columns)
    picture = Picture(figsize=(width * columns + 0.5, 3.1 * rows), layout="constrained")
    panels = [picture.add_subplot(rows, columns, place + 1) for place in range(count)]
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return picture, panels
