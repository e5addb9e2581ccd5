"""Rank answers as the M-Walk poster does: by the leaves of a search from the head."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from pyg_dapath.paths.grounding import stored_steps
from pyg_dapath.paths.queries import Listed, Queries
from pyg_dapath.paths.ranker import Ranker, Reason, Scored, weightiest
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.walk.scout import Questions
from pyg_dapath.walk.searcher import Searcher
from pyg_dapath.walk.tree import Leaves, Tree
from pyg_dapath.walk.walker import Walker

_MOST_QUERIES_AT_ONCE = 512


class Ways(NamedTuple):
    """A search's leaves, merged where they share a question, a last entity and a relation path."""

    question: np.ndarray  # [ways]
    entity: np.ndarray  # [ways]
    steps: np.ndarray  # [ways, horizon] padded with -1
    chain: np.ndarray  # [ways, horizon + 1] the entities of the worthiest leaf, padded with -1
    leaves: np.ndarray  # [ways] how many were merged
    worth: np.ndarray  # [ways]
    entity_worth: np.ndarray  # [ways] that of all the question's ways to the entity


def questions_of(batches: list[Queries], walker: Walker) -> Questions:
    """The path engine's questions as the walker's."""
    width = max((queries.hidden_walked >= 0).sum(axis=1).max(initial=0) for queries in batches)
    parts = []
    for step, head, answer, _, hidden in batches:
        hidden = -np.sort(-np.pad(hidden, ((0, 0), (0, width)), constant_values=-1))[:, :width]
        parts.append(np.column_stack([head, np.full(len(head), step), answer, hidden]))
    table = torch.from_numpy(np.concatenate(parts)).to(walker.device)
    head, step, answer = table[:, :3].T.contiguous()
    return Questions(head, step, answer, walker.hide_links(head, table[:, 3:], answer))


def search(searcher: Searcher, terrain: Terrain, queries: Queries) -> tuple[Tree, Leaves]:
    walked, stored = terrain.walkers(searcher.device)
    return searcher.answer(searcher.scout(walked, stored, questions_of([queries], walked)))


def find_ways(searcher: Searcher, terrain: Terrain, queries: Queries) -> Ways:
    tree, leaves = search(searcher, terrain, queries)
    node, worth = (column[leaves.worth.argsort(descending=True, stable=True)] for column in leaves)
    steps = tree.steps_to(node, terrain.walkers(searcher.device)[0].group_step)
    keys = torch.column_stack([tree.question[node], tree.entity(node), steps]).cpu().numpy()
    keys, best, way, count = np.unique(keys, True, True, True, axis=0)
    total = np.bincount(way.ravel(), worth.cpu().numpy())
    candidate = np.unique(keys[:, 0] * terrain.stored.num_entities + keys[:, 1], return_inverse=True)[1]
    chain = tree.entities[node].cpu().numpy()[best]
    return Ways(
        keys[:, 0], keys[:, 1], keys[:, 2:], chain, count, total, np.bincount(candidate, total)[candidate]
    )


@dataclass
class SearchRanker(Ranker):
    """A candidate's logit is ``log(worth ** power + floor)``, where ``worth`` is the poster's score.

    That keeps the poster's order, and leaves a share for the answers that the search does not reach.
    """

    searcher: Searcher
    power: float
    floor: float

    def logit(self, worth: np.ndarray) -> np.ndarray:
        return (self.scale * np.log(worth.clip(0) ** self.power + self.floor)).astype(np.float32)

    def lost_without(self, ways: Ways) -> np.ndarray:
        """The score that each way's entity loses without it."""
        return self.logit(ways.entity_worth) - self.logit(ways.entity_worth - ways.worth)

    def candidates(self, terrain: Terrain, queries: Queries, listed: Listed) -> Scored:
        tree, (node, worth) = search(self.searcher, terrain, queries)
        size, each = terrain.stored.num_entities, np.arange(len(queries.head))
        reached = (tree.question[node] * size + tree.entity(node)).cpu().numpy()
        asked = np.repeat(each, np.diff(listed.ptr)) * size + listed.entity
        keys, row = np.unique(np.r_[reached, each * size + queries.head, asked], return_inverse=True)
        total = np.bincount(row[: len(reached)], worth.cpu().numpy(), len(keys))
        row_ptr = np.searchsorted(keys, np.arange(len(each) + 1) * size)
        entity = (keys % size).astype(np.int32)
        return Scored(queries, row_ptr, entity, self.logit(total), row[len(reached) + len(each) :])

    def prior(self, terrain: Terrain) -> np.ndarray:
        return self.logit(np.zeros(1)).repeat(terrain.stored.num_entities)

    def reasons(self, terrain: Terrain, query: Queries, listed: Listed, most: int) -> Iterator[Reason]:
        ways = find_ways(self.searcher, terrain, query)
        hops, weight = (ways.steps >= 0).sum(axis=1), self.lost_without(ways)
        for way in weightiest(ways.entity, weight * np.isin(ways.entity, listed.entity) * (hops > 0), most):
            chain = ways.chain[way, : hops[way] + 1]
            steps = stored_steps(terrain, query, chain, ways.steps[way, : hops[way]].astype(np.int32))
            yield Reason(chain.tolist(), steps.tolist(), float(weight[way]), int(ways.leaves[way]))

    def batch_size(self, memory: int) -> int:
        return int(np.clip(memory // self.searcher.bytes_a_question, 1, _MOST_QUERIES_AT_ONCE))
