from math import nan

import pytest

from pyg_dapath.report.text import likelihood
from pyg_dapath.report.trust import trust_in
from pyg_dapath.report.wording import percent

ROW = {"held_out": 20, "checks": 40, "mrr": 0.9, "baseline_mrr": 0.2, "mirrored": 0, "unmirrored_mrr": 0.9}
ROW |= {"hits_at_1": 0.85, "baseline_hits_at_1": 0.1}


@pytest.mark.parametrize(
    ("change", "verdict", "is_proven"),
    [
        ({}, "Usually right", True),
        ({"hits_at_1": 0.4}, "Often right", True),
        ({"hits_at_1": nan, "baseline_hits_at_1": nan}, "Better than guessing", True),
        ({"held_out": 0, "mrr": nan}, "Not checked", False),
        ({"held_out": 9}, "Too few checks to judge", False),
        ({"mrr": 0.21}, "Hardly better than guessing", False),
        ({"mirrored": 18, "unmirrored_mrr": 0.1}, "Only shown to repeat mirrored facts", False),
        ({"mirrored": 20, "unmirrored_mrr": nan}, "Only shown to repeat mirrored facts", False),
    ],
)
def test_verdicts(change, verdict, is_proven):
    assert trust_in(ROW | change)[::2] == (verdict, is_proven)


def test_a_chance_is_never_overstated():
    assert [(percent(x), likelihood(x)) for x in (0.999, 0.52, 0.03, 0.001)] == [
        (">99%", "likely"),
        ("52%", "possible"),
        ("3%", "unlikely"),
        ("<1%", "unlikely"),
    ]
