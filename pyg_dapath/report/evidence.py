"""An answer's paths as a picture: one lane each, from the question's entity to the answer."""

from __future__ import annotations

import textwrap
from dataclasses import replace
from typing import TYPE_CHECKING

from pyg_dapath.agents.answers import Answer, Path, Value
from pyg_dapath.report.figures import PLAIN, Picture
from pyg_dapath.report.text import chains_note, chance_text, printable, short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_INK, _ACCENT, _PALE, _MUTED = "#1c2430", "#2458c5", "#edf1f7", "#5b6676"
# All lengths are in inches, which are also the axes' units.
_NODE, _ARROW, _LINE, _MARGIN, _NOTE = 1.4, 1.5, 0.16, 0.2, 1.6
_TIP = 0.2
_CHARACTERS_A_LINE = 18


def plot_answer(answer: Answer) -> Picture:
    names = [*answer.triple, *(step.relation for path in answer.paths for step in path.steps)]
    names += [entity for path in answer.paths for entity in path.entities if not isinstance(entity, Value)]
    short = {name: printable(ending) for name, ending in short_names(names).items()}
    wrapped = {name: textwrap.fill(ending, _CHARACTERS_A_LINE) for name, ending in short.items()}
    drawn = answer.with_labels(wrapped)
    hops = max([2, *(len(path.steps) for path in answer.paths)])
    span = hops * (_NODE + _ARROW) + _NODE
    lanes = list(map(_with_wrapped_values, drawn.paths))
    heights = list(map(_lane_height, lanes))
    ends = (drawn.tail, drawn.head) if answer.side == "head" else (drawn.head, drawn.tail)
    body = max(sum(heights), *(_height(end) + 3 * _MARGIN for end in ends))

    title = textwrap.fill(
        "{} \N{RIGHTWARDS ARROW} {} \N{RIGHTWARDS ARROW} {}".format(*map(short.get, answer.triple)),
        int(9 * span),
    )
    top = 1.3 * _height(title) + 0.35
    width, height = span + _NOTE + 2 * _MARGIN, top + body + 2 * _MARGIN
    picture = Picture(figsize=(width, height))
    axes = picture.add_axes(
        (0, 0, 1, 1), xlim=(-_MARGIN, width - _MARGIN), ylim=(body + _MARGIN, -top - _MARGIN)
    )
    axes.set_axis_off()
    axes.text(0, -top, title, size=12, weight="bold", va="top", color=_INK, **PLAIN)
    known = ", already known" * answer.known
    key = ". Dashed arrows come from the node table, and are not facts." * any(path.links for path in lanes)
    chance = chance_text(answer.probability, answer.low, answer.high)
    axes.text(0, -0.18, f"probability {chance}{known}{key}", size=9, color=_MUTED)

    _draw_node(axes, ends[0], 0, body / 2, body, _INK, "white")
    _draw_node(axes, ends[1], span - _NODE, body / 2, body, _ACCENT, "white")
    bottom = (body - sum(heights)) / 2
    for path, lane in zip(lanes, heights, strict=True):
        bottom += lane
        strength = path.weight / max(other.weight for other in answer.paths)
        _draw_lane(axes, path, span, bottom - lane / 2, strength)
    if not answer.paths:
        reason = textwrap.fill(answer.with_labels(short).reason, 55)
        axes.text(span / 2, body / 2, reason, size=9, ha="center", va="center", color=_MUTED, **PLAIN)
    return picture


def _with_wrapped_values(path: Path) -> Path:
    stops = (
        Value(textwrap.fill(printable(stop), _CHARACTERS_A_LINE)) if isinstance(stop, Value) else stop
        for stop in path.entities
    )
    return replace(path, entities=tuple(stops))


def _height(text: str) -> float:
    return _LINE * (text.count("\n") + 1)


def _lane_height(path: Path) -> float:
    """A relation is written above its arrow, which runs through the middle of the lane."""
    relations = (2 * _height(step.relation) for step in path.steps)
    return max([*relations, *map(_height, path.entities[1:-1])]) + 0.3


def _draw_lane(axes: Axes, path: Path, span: float, y: float, strength: float) -> None:
    stride = (span - _NODE) / len(path.steps)
    for hop, step in enumerate(path.steps):
        left, right = hop * stride + _NODE, (hop + 1) * stride
        arrow = {
            "arrowstyle": "<|-" if step.inverse else "-|>",
            "linewidth": 0.8 + 4.2 * strength,
            "color": _MUTED if step.is_link else _ACCENT,
            "joinstyle": "miter",
            "capstyle": "butt",
        }
        if step.is_link:
            # Dashes would break up the arrow's head, so they are drawn apart from it.
            tip, behind = (left, left + _TIP) if step.inverse else (right, right - _TIP)
            shaft = (behind, right if step.inverse else left)
            axes.plot(shaft, (y, y), linestyle=(0, (2, 1.2)), linewidth=arrow["linewidth"], color=_MUTED)
            ends = sorted((tip, behind))
        else:
            ends = [left, right]
        axes.annotate("", (ends[1], y), (ends[0], y), arrowprops=arrow)
        axes.text(
            (left + right) / 2,
            y - 0.07,
            step.relation,
            size=8.5,
            ha="center",
            va="bottom",
            color=_INK,
            **PLAIN,
        )
        if hop:
            entity = path.entities[hop]
            fill = "none" if isinstance(entity, Value) else _PALE
            _draw_node(axes, entity, hop * stride, y, _height(entity) + 0.16, fill, _INK)
    note = f"weight {path.weight:+.2f}" + (f"\n{chains_note(path.chains - 1)}" if path.chains > 1 else "")
    axes.text(span + 0.12, y, note, size=8.5, va="center", color=_MUTED)


def _draw_node(axes: Axes, name: str, left: float, y: float, height: float, fill: str, ink: str) -> None:
    axes.barh(y, _NODE, height, left, color=fill)
    axes.text(left + _NODE / 2, y, name, size=9, ha="center", va="center", color=ink, **PLAIN)
