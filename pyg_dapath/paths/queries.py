"""Questions put to the graph, and the edges that each may not see."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.parallel import kernel, subroutine
from pyg_dapath.paths.lookup import links
from pyg_dapath.paths.terrain import Terrain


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


class Listed(NamedTuple):
    """Candidates that get a row whether or not a path reaches them."""

    ptr: np.ndarray  # [questions + 1]
    entity: np.ndarray  # [listed]

    @classmethod
    def table(cls, entities: np.ndarray) -> "Listed":
        """From ``[questions, k]`` ids."""
        return cls(np.arange(len(entities) + 1) * entities.shape[1], entities.astype(np.int64).ravel())

    def take(self, rows: slice) -> "Listed":
        ptr = self.ptr[rows.start : rows.stop + 1]
        return Listed(ptr - ptr[0], self.entity[ptr[0] : ptr[-1]])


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
