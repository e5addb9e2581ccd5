from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from strategies import graphs

from pyg_dapath.graph import build_index
from pyg_dapath.walk import Position, Walker
from pyg_dapath.walk.hints import PROBES, step_hints


@st.composite
def hidden_facts(draw):
    """A walker, a (head, step, tail) that it may or may not hold, and the edges that should stay visible."""
    graph = draw(graphs())
    merged = np.arange(2 * graph.num_relations)
    merge = draw(st.sampled_from(["nothing", "symmetric", "mirror"]))
    if merge == "symmetric":
        merged[1] = 0
    elif merge == "mirror" and graph.num_relations > 1:
        merged[2:4] = 1, 0
    entity = st.integers(0, graph.num_entities - 1)
    any_fact = st.tuples(entity, st.integers(0, graph.num_relations - 1), entity)
    head, relation, tail = draw(st.sampled_from(graph.facts.tolist()) | any_fact)

    def edges(facts):
        return {e for h, r, t in facts for e in [(h, merged[2 * r], t), (t, merged[2 * r + 1], h)]}

    visible = sorted(edges(graph.facts.tolist()) - edges([(head, relation, tail)]))
    pair = draw(st.sampled_from([(head, 2 * relation, tail), (tail, 2 * relation + 1, head)]))
    return Walker(build_index(graph.facts, graph.num_entities, graph.num_relations, merged)), pair, visible


def everywhere(walker, pair):
    return torch.arange(walker.num_entities), walker.hide(torch.tensor([pair] * walker.num_entities))


def rows(*columns):
    return list(zip(*(column.tolist() for column in columns), strict=True))


@given(hidden_facts())
def test_options_and_moves_use_the_visible_edges_and_no_others(case):
    walker, pair, visible = case
    entity, hidden = everywhere(walker, pair)
    options = walker.options(entity, hidden)
    sizes = Counter((source, step) for source, step, _ in visible)
    assert rows(options.walk, options.step, options.size) == [(*group, n) for group, n in sizes.items()]

    walk, step, group, _ = (column.repeat(200) for column in options)
    moved = walker.move(group, hidden[walk], torch.Generator().manual_seed(0))
    assert sorted(set(rows(walk, step, moved))) == visible


@given(hidden_facts(), st.integers(1, 4))
def test_neighbours_are_the_visible_edges(case, limit):
    walker, pair, visible = case
    entity, hidden = everywhere(walker, pair)
    assert rows(*walker.neighbours(entity, hidden)) == visible
    degrees = [sum(edge[0] == source for edge in visible) for source in entity.tolist()]
    assert walker.degree(entity, hidden).tolist() == degrees

    some = set(rows(*walker.neighbours(entity, hidden, limit)))
    assert some <= set(visible)
    assert len(some) == sum(min(degree, limit) for degree in degrees)


@given(hidden_facts())
def test_hints_match_plain_loops(case):
    walker, pair, visible = case
    entity, hidden = everywhere(walker, pair)
    _, query, target = (torch.full_like(entity, value) for value in pair)
    previous, goal = entity % walker.num_steps, pair[2]
    options = walker.options(entity, hidden)
    hints = step_hints(walker, Position(entity, entity, previous, query, target, hidden), options)

    def ends(source, step):
        return [t for h, s, t in visible if (h, s) == (source, step)]

    def chance(source):
        return max((1 / len(ends(h, s)) for h, s, t in visible if (h, t) == (source, goal)), default=0)

    for (source, step), actual in zip(rows(options.walk, options.step), hints.tolist(), strict=True):
        led_to, back = ends(source, step), int(walker.inverse[step])
        probes = min(len(led_to), PROBES)
        ahead = np.array([chance(led_to[int((k + 0.5) * len(led_to) / probes)]) for k in range(probes)])
        expected = [back == previous[source], np.log(len(led_to)), bool(ends(goal, back)), goal in led_to]
        expected += [(goal in led_to) / len(led_to), (ahead > 0).mean(), ahead.mean()]
        assert actual == pytest.approx([float(value) for value in expected], abs=1e-6)


def star(leaves):
    edge_index = torch.stack([torch.zeros(leaves, dtype=torch.long), torch.arange(1, leaves + 1)])
    return Walker.from_edges(edge_index, (torch.arange(leaves) >= leaves // 2).long(), leaves + 1, 2)


def test_a_move_is_uniform_over_the_visible_edges():
    walker = star(8)
    hidden = walker.hide(torch.tensor([[0, 0, 2]] * 9000))
    moved = walker.move(torch.zeros(9000, dtype=torch.long), hidden, torch.Generator().manual_seed(0))
    assert (moved.bincount() / 9000).tolist() == pytest.approx([0, 1 / 3, 0, 1 / 3, 1 / 3], abs=0.02)


def test_a_hub_is_sampled_across_its_steps():
    _, step, _ = star(1000).neighbours(torch.tensor([0]), torch.tensor([[-1, -1]]), limit=4)
    assert step.tolist() == [0, 0, 2, 2]
