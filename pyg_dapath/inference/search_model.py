"""Rank answers as the M-Walk poster does: by the leaves of a search from the head."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from pyg_dapath.arrays import take
from pyg_dapath.inference.rule_model import RuleModel, Scored, Support, weightiest
from pyg_dapath.kernels.queries import Candidates, Queries
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.walk.tree import Leaves, Tree
from pyg_dapath.walk.tree_search import TreeSearch

_MOST_QUERIES_AT_ONCE = 512


class Ways(NamedTuple):
    """A search's leaves, merged where they share a question, a last entity and a relation path."""

    question: np.ndarray  # [ways]
    entity: np.ndarray  # [ways]
    edge_types: np.ndarray  # [ways, horizon] padded with -1
    chain: np.ndarray  # [ways, horizon + 1] the entities of the worthiest leaf, padded with -1
    leaves: np.ndarray  # [ways] how many were merged
    worth: np.ndarray  # [ways]
    entity_worth: np.ndarray  # [ways] that of all the question's ways to the entity


def _search(search: TreeSearch, graph: PathGraph, queries: Queries) -> tuple[Tree, Leaves]:
    return search.answer(search.evaluator(*graph.walkers(search.device), queries))


def find_ways(search: TreeSearch, graph: PathGraph, queries: Queries) -> Ways:
    tree, leaves = _search(search, graph, queries)
    node, worth = (column[leaves.worth.argsort(descending=True, stable=True)] for column in leaves)
    edge_types = tree.edge_types_to(node, graph.walkers(search.device)[0].group_type)
    keys = torch.column_stack([tree.question[node], tree.entity(node), edge_types]).cpu().numpy()
    keys, best, way, count = np.unique(keys, True, True, True, axis=0)
    total = np.bincount(way.ravel(), worth.cpu().numpy())
    candidate = np.unique(keys[:, 0] * graph.original.num_entities + keys[:, 1], return_inverse=True)[1]
    chain = tree.entities[node].cpu().numpy()[best]
    return Ways(
        keys[:, 0], keys[:, 1], keys[:, 2:], chain, count, total, np.bincount(candidate, total)[candidate]
    )


@dataclass
class SearchModel(RuleModel):
    """A candidate's logit is ``log(worth ** power + floor)``, where ``worth`` is the poster's score.

    That keeps the poster's order, and leaves a share for the answers that the search does not reach.
    """

    search: TreeSearch
    power: float
    floor: float

    def logit(self, worth: np.ndarray, growth: float = 1.0) -> np.ndarray:
        return (
            self.scale * np.log(worth.clip(0) ** self.power + self.floor / growth ** (1 / self.scale))
        ).astype(np.float32)

    def lost_without(self, ways: Ways) -> np.ndarray:
        """The score that each way's entity loses without it."""
        return self.logit(ways.entity_worth) - self.logit(ways.entity_worth - ways.worth)

    def candidates(
        self, graph: PathGraph, queries: Queries, listed: Candidates, growth: float = 1.0
    ) -> Scored:
        tree, (node, worth) = _search(self.search, graph, queries)
        size, each = graph.original.num_entities, np.arange(len(queries.head), dtype=np.int64)
        reached = (tree.question[node] * size + tree.entity(node)).cpu().numpy()
        asked = np.repeat(each, np.diff(listed.ptr)) * size + listed.entity
        keys, row = np.unique(np.r_[reached, each * size + queries.head, asked], return_inverse=True)
        total = np.bincount(row[: len(reached)], worth.cpu().numpy(), len(keys))
        row_ptr = np.searchsorted(keys, np.arange(len(each) + 1, dtype=np.int64) * size)
        entity = (keys % size).astype(np.int32)
        return Scored(row_ptr, entity, self.logit(total, growth), row[len(reached) + len(each) :])

    def prior(self, graph: PathGraph, count: int) -> np.ndarray:
        return self.logit(np.zeros(1)).repeat(count)

    def support(
        self, graph: PathGraph, query: Queries, listed: Candidates, paths: int, chains: int
    ) -> Support:
        ways = find_ways(self.search, graph, query)
        weight = self.lost_without(ways) * np.isin(ways.entity, listed.entity) * (ways.edge_types[:, 0] >= 0)
        return take(
            Support(ways.chain, ways.edge_types, ways.worth, ways.leaves, weight),
            weightiest(ways.entity, weight, paths),
        )

    def batch_size(self, memory: int) -> int:
        return int(np.clip(memory // self.search.bytes_a_question, 1, _MOST_QUERIES_AT_ONCE))
