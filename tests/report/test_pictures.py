import math
from collections import Counter
from dataclasses import replace

import pytest
from awkward_world import LONG, MATH, employee_of, fitted
from matplotlib.text import Annotation

from pyg_dapath import Answer, Path
from pyg_dapath.agents.answers import LinkStep, Step, Value
from pyg_dapath.report import plot_path_lengths, plot_reward, plot_training
from pyg_dapath.report.text import short_names

PATHS = [
    Path(("Acme", "Bo", MATH), (Step("works_for", True), Step("manages", False)), 2.0, 1),
    Path(("Acme", MATH), (Step("pays", False),), 0.5, 3),
]
ANSWER = Answer(MATH, "works_for", "Acme", "head", 1.0, 0.5, 0.5, False, PATHS)


def test_arrows_point_as_facts_do_and_thicken_with_weight():
    picture = ANSWER.plot()
    texts = picture.axes[0].texts
    arrows = [text.arrowprops for text in texts if isinstance(text, Annotation)]
    assert [arrow["arrowstyle"] for arrow in arrows] == ["<|-", "-|>", "-|>"]
    assert arrows[0]["linewidth"] == arrows[1]["linewidth"] > 2 * arrows[2]["linewidth"]
    place = {text.get_text(): text.get_position()[0] for text in texts}
    assert place["Acme"] < place["Bo"] < place[MATH]
    assert picture._repr_png_().startswith(b"\x89PNG")


def test_a_link_is_dashed_and_its_value_wrapped():
    steps = LinkStep("description mentions", False), LinkStep("is named", True)
    path = Path(("Acme", Value('"a name that is far too long"'), MATH), steps, 1.0, 10)
    axes = replace(ANSWER, paths=[path, *PATHS]).plot().axes[0]
    assert [line.is_dashed() for line in axes.lines] == [True, True]
    texts = {text.get_text() for text in axes.texts}
    assert {'"a name that is\nfar too long"', "weight +1.00\nand 9 more like it"} <= texts


def test_an_answer_without_paths_says_so():
    assert any("No path" in text.get_text() for text in replace(ANSWER, paths=[]).plot().axes[0].texts)


def test_long_names_stay_inside_the_picture():
    picture = fitted().explain(employee_of(LONG), "works_for", LONG).plot()
    picture.draw_without_rendering()
    for text in picture.axes[0].texts:
        assert all(picture.bbox.contains(*corner) for corner in text.get_window_extent().corners())


def test_training_curves_start_again_with_each_run():
    runs = [(10, 0.1), (20, 0.3), (10, 0.2)]
    history = [{"stage": "policy", "done": done, "total": 20, "success_rate": rate} for done, rate in runs]
    history += [
        {"stage": "scorers", "done": 1, "total": 2, "loss": loss, "relation": MATH} for loss in (1, 2)
    ]
    picture = plot_training(history)
    picture.draw_without_rendering()
    curves, scorers = picture.axes
    assert [list(line.get_ydata()) for line in curves.lines] == [[0.1, 0.3], [0.2]]
    assert [bar.get_width() for bar in scorers.patches] == [1.5]
    with pytest.raises(ValueError, match="no figures"):
        plot_training([])


def test_path_lengths_count_the_rules():
    picture = plot_path_lengths({MATH: fitted()}, "works_for")
    picture.draw_without_rendering()
    bars = {round(bar.get_center()[0]): bar.get_height() for bar in picture.axes[0].patches}
    assert bars == Counter(map(len, fitted().rules("works_for")["steps"]))


def test_the_rewards_bars_are_equation_4():
    second = 1 + math.log(2)
    length = 5 * (1 + second) ** -0.6
    heights = [bar.get_height() for bar in plot_reward(longest=2).axes[0].patches]
    assert heights == pytest.approx([5, length, second * length])


def test_addresses_are_cut_no_further_than_tells_them_apart():
    expected = {
        "http://a.org/terms#knows": "knows",
        "/film/film/genre": "film/genre",
        "/tv/program/genre": "program/genre",
        "http://a.org/Ada": "a.org/Ada",
        "Ada": "Ada",
        "AC/DC": "AC/DC",
        "/m/027rn": "/m/027rn",
    }
    assert short_names(expected) == expected
