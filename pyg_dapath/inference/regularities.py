"""What each relation's facts do, by plain counts: close cycles, and come with copies."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import split_by
from pyg_dapath.graph import Index, KnowledgeGraph
from pyg_dapath.graph.directions import as_edges, as_facts, edge_type_of, is_inverse, opposite, relation_of
from pyg_dapath.inference.evidence import PairFeatures
from pyg_dapath.kernels.cycles import OPEN, closed_cycles
from pyg_dapath.kernels.lookup import GraphArrays, types_between
from pyg_dapath.kernels.statistics import smoothed_precision
from pyg_dapath.rules.equivalence import Overlaps, PairTable


class Regularities(NamedTuple):
    copy: PairTable  # these four are tables of the pair features with the same names
    copy_likeness: PairTable
    cycle: np.ndarray  # [relations, 3] by the kinds of closed_cycles
    experience: np.ndarray  # [relations]
    unmirrored: np.ndarray  # [relations] the share of the facts that are stored only once

    @classmethod
    def counted(
        cls,
        graph: KnowledgeGraph,
        overlaps: Overlaps,
        merged_type: np.ndarray,
        learned_from: np.ndarray,
        most: int,
    ) -> "Regularities":
        """``learned_from`` has the number of each relation's true facts, or 0 if it is not learned.

        At ``most`` so many of them are tried for cycles.
        """
        types = overlaps.edge_type, overlaps.other
        likeness = overlaps.missing_together
        copy = likeness * np.log1p(overlaps.shared / (overlaps.other_size - overlaps.shared + 1))

        cycle = np.zeros((graph.num_relations, 3))
        for relation, facts in split_by(graph.facts[:, 1], graph.facts).items():
            forward = edge_type_of(relation)
            if learned_from[relation] and merged_type[forward] != merged_type[opposite(forward)]:
                cycle[relation] = _log_rarity_of_cycles(
                    graph.index, np.random.default_rng(0).permutation(facts)[:most]
                )

        is_mirror = ~is_inverse(overlaps.edge_type) & np.equal(*merged_type[np.array(types)])
        alone = (overlaps.size - overlaps.shared + 1) / (overlaps.size + 2)
        unmirrored = np.ones(graph.num_relations)
        np.minimum.at(unmirrored, relation_of(overlaps.edge_type[is_mirror]), alone[is_mirror])

        experience = np.log(smoothed_precision(learned_from.clip(1), learned_from))
        return cls(PairTable.of(*types, copy), PairTable.of(*types, likeness), cycle, experience, unmirrored)

    def features(self, index: Index, edges: np.ndarray, hidden: np.ndarray, growth: float) -> PairFeatures:
        """Of some edges of one type. ``hidden`` has the edges that each may not see."""
        relation = relation_of(edges[:, 1])
        head, forward, tail = as_edges(as_facts(*edges.T)).T.copy()
        closed = closed_cycles(index, int(forward[0]), head, tail)
        return PairFeatures(
            copy=self.copy.largest(index, edges, hidden),
            copy_likeness=self.copy_likeness.largest(index, edges, hidden),
            cycle=self.cycle[relation, closed],
            experience=self.experience[relation],
            growth=np.full(len(edges), np.log(growth)),
        )

    def log_error_lift(self, graph: GraphArrays, edges: np.ndarray) -> np.ndarray:
        """How much likelier an error is than any fact to have a mirror, or to lack one, as each edge does.

        Errors may be mirrored as often as the facts, or never. A share between the two is taken.
        """
        row, other = types_between(graph.original, edges[:, 0], edges[:, 2])
        own = edges[row, 1]
        is_mirror = (other != own) & (graph.merged_type[other] == graph.merged_type[own])
        is_mirrored = np.bincount(row, is_mirror, len(edges)) > 0
        of_facts = self.unmirrored[relation_of(edges[:, 1])]
        of_errors = np.cbrt(of_facts)
        lift = of_errors / of_facts
        np.divide(1 - of_errors, 1 - of_facts, out=lift, where=is_mirrored & (of_facts < 1))
        return np.log(lift)


def _log_rarity_of_cycles(index: Index, facts: np.ndarray) -> np.ndarray:
    """By Laplace's rule, and 0 for a kind that half of the facts close."""
    head, relation, tail = facts.T.copy()
    counts = np.bincount(closed_cycles(index, edge_type_of(int(relation[0])), head, tail), minlength=3)
    rarity = np.log(np.minimum(2 * (counts + 1) / (len(head) + 2), 1))
    rarity[OPEN] = 0
    return rarity
