"""Questions put to the graph, and the edges that each may not see."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.graph import Index, KnowledgeGraph, build_index
from pyg_dapath.parallel import kernel, subroutine
from pyg_dapath.paths.lookup import edge_range, links


class Terrain(NamedTuple):
    """A graph as the path engine sees it."""

    stored: Index  # the facts as the user gave them
    walked: Index  # the same, with twin steps merged, so that no path is found once per spelling
    merged: np.ndarray  # [steps] the walked step of each stored step
    back_chance: np.ndarray  # [walked edges] the chance that a walk from the edge's target goes back along it

    @classmethod
    def of(cls, graph: KnowledgeGraph, merged: np.ndarray | None = None) -> "Terrain":
        steps = np.arange(2 * graph.num_relations, dtype=np.int32)
        if merged is None or np.array_equal(merged, steps):
            return cls(graph.index, graph.index, steps, _back_chance(graph.index))
        walked = build_index(graph.facts, graph.num_entities, graph.num_relations, merged)
        return cls(graph.index, walked, merged.astype(np.int32), _back_chance(walked))


@kernel
def _back_chance(index: Index) -> np.ndarray:
    chance = np.empty(len(index.target), np.float32)
    for group in range(len(index.group_step)):
        for edge in range(index.edge_ptr[group], index.edge_ptr[group + 1]):
            start, stop = edge_range(index, index.target[edge], index.inverse[index.group_step[group]])
            chance[edge] = 1 / (stop - start)
    return chance


class Queries(NamedTuple):
    """Questions (head, step, ?), each of which may hide edges between its head and one answer."""

    step: int
    head: np.ndarray  # [n]
    answer: np.ndarray  # [n] or -1
    hidden_stored: np.ndarray  # [n, width] steps from head to answer, padded with -1
    hidden_walked: np.ndarray  # [n, width] the walked steps that no visible fact backs

    def take(self, rows: slice | np.ndarray) -> "Queries":
        return Queries(
            self.step, self.head[rows], self.answer[rows], self.hidden_stored[rows], self.hidden_walked[rows]
        )

    def extended(self, heads: np.ndarray) -> "Queries":
        """These questions, then ones from ``heads`` that hide nothing."""
        more = ((0, len(heads)), (0, 0))
        stored, walked = (np.pad(steps, more, constant_values=-1) for steps in self[3:])
        return Queries(
            self.step, np.r_[self.head, heads], np.r_[self.answer, np.full(len(heads), -1)], stored, walked
        )


def open_queries(step: int, heads: np.ndarray) -> Queries:
    """Questions that see the whole graph."""
    nothing = np.empty((len(heads), 0), np.int32)
    return Queries(int(step), heads.astype(np.int64), np.full(len(heads), -1), nothing, nothing)


def hiding_queries(
    terrain: Terrain,
    step: int,
    heads: np.ndarray,
    answers: np.ndarray,
    keep: np.ndarray | None = None,
    draw: np.ndarray | None = None,
) -> Queries:
    """Questions that hide the fact (head, step, answer).

    Given ``keep`` ``[steps]`` and ``draw`` ``[n]``, any other step between the pair is hidden too, unless
    the question's draw is below that step's ``keep``.
    """
    linked = links(terrain.stored, heads, answers)
    hide = linked == step
    if keep is not None and draw is not None:
        hide |= (draw[:, None] >= keep[linked]) & (linked >= 0)
    stored, walked = _hidden_steps(linked, hide, heads == answers, terrain.merged)
    return Queries(int(step), heads.astype(np.int64), answers.astype(np.int64), stored, walked)


@kernel
def _hidden_steps(
    linked: np.ndarray, hide: np.ndarray, is_loop: np.ndarray, merged: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    stored, walked = np.empty_like(linked), np.empty_like(linked)
    count, width = linked.shape
    for query in range(count):
        for i in range(width):
            hidden = hide[query, i]
            for j in range(width):
                # A self-loop links the pair by both of its steps.
                hidden |= is_loop[query] and hide[query, j] and linked[query, j] == linked[query, i] ^ 1
            stored[query, i] = linked[query, i] if hidden else -1
        for i in range(width):
            step = merged[stored[query, i]] if stored[query, i] >= 0 else -1
            for j in range(width):
                if linked[query, j] >= 0 and stored[query, j] < 0 and merged[linked[query, j]] == step:
                    step = -1
            walked[query, i] = step
    return stored, walked


@subroutine
def hidden_end(
    inverse: np.ndarray, hidden: np.ndarray, head: int, answer: int, entity: int, step: int
) -> int:
    """The entity that a question may not reach from ``entity`` by ``step``, or -1."""
    for other in hidden:
        if other >= 0:
            if entity == head and other == step:
                return answer
            if entity == answer and inverse[other] == step:
                return head
    return -1
