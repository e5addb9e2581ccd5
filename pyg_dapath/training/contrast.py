"""What the fact model's heads learn to tell apart. This is noise-contrastive estimation.

Each row has an offset for how it was sampled, so that the logit that is learned is a log density ratio.
"""

from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import join, take
from pyg_dapath.graph.directions import opposite
from pyg_dapath.inference.evidence import Evidence
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.inference.shortlist import Pairs, Summary
from pyg_dapath.kernels.lookup import has_edge, type_degree
from pyg_dapath.kernels.queries import Candidates, judging_queries, open_queries
from pyg_dapath.training.held_out import Asked, HeldOut, Task

# A drawn question gives its best candidates as non-facts, and one more drawn from the relation's answers.
_BEST_NON_FACTS = 2
# This share of the draws is even over the heads, in case the missingness prior is wrong.
_EVEN_SHARE = 0.05
# Where this share of a relation's facts are second answers, half of such simulated errors are kept.
_FEW_SECOND_ANSWERS = 0.01


class Labels(NamedTuple):
    is_sought: (
        np.ndarray
    )  # whether the row is of the kind that the head looks for: a hidden fact, or an error
    offset: np.ndarray  # the log of the chance that such a row is sampled as one, over that as the other kind


class Contrast(NamedTuple):
    evidence: Evidence
    labels: Labels

    @classmethod
    def joined(cls, parts: list["Contrast"]) -> "Contrast":
        return cls(join(part.evidence for part in parts), join(part.labels for part in parts))

    def take(self, rows: np.ndarray) -> "Contrast":
        return Contrast(take(self.evidence, rows), take(self.labels, rows))


def facts_and_non_facts(held: HeldOut, task: Task) -> Contrast:
    """Held-out facts, against the candidates of questions that are drawn by their missingness prior."""
    data = task.data
    count = len(task.pairs)
    whole = held.unseen(data, held.whole)
    own = whole.of(data.edge_type)
    rng = np.random.default_rng([held.seed, data.edge_type, data.fold])
    size = len(whole.types.code)

    promise = own.expected_missing(np.arange(size))
    floor = _EVEN_SHARE * promise.mean()
    budget = whole.settings.validation_questions // (3 * len(held.whole.model.relation_models))
    factor = _factor_for(max(budget, count), promise + floor)
    # Half a count for everyone, so that an answer seen only once could have been drawn too.
    answer_chance = np.bincount(data.true[:, 1], minlength=size) + len(data.true) / (2 * size)
    answer_chance /= answer_chance.sum()

    def labels(summary: Summary, pairs: Pairs, is_fact: bool) -> Labels:
        head_chance = np.minimum(factor * (np.exp(summary.log_rates[pairs.query, 0]) + floor), 1)
        is_best = (summary.entity[pairs.query] == pairs.entity[:, None]).any(axis=1)
        as_non_fact = head_chance * np.where(is_best, 1, answer_chance[pairs.entity])
        as_fact = count / (len(data.true) + len(data.held_out))
        return Labels(np.full(len(pairs.query), is_fact), np.log(as_fact / as_non_fact))

    def facts(asked: Asked) -> Contrast:
        predictor, queries, answers = asked
        listed = Candidates.table(answers[:, None])
        summary, pairs, _ = predictor.of(data.edge_type).look(queries, listed, width=_BEST_NON_FACTS)
        return Contrast(predictor.evidence(queries, summary, pairs), labels(summary, pairs, True))

    parts = [facts(held.in_turn(task))]
    # A held-out fact loses its copies, though a missing one may leave them behind. So it counts both ways.
    if len((copied := held.beside_copies(task)).answers):
        parts = [parts[0].take(parts[0].evidence.pair.copy_likeness == 0), facts(copied)]

    drawn = open_queries(data.edge_type, np.flatnonzero(rng.random(size) < factor * (promise + floor)))
    if len(drawn.head):
        extra = rng.choice(size, (len(drawn.head), 1), p=answer_chance)
        summary, pairs, _ = own.look(drawn, Candidates.table(extra), width=_BEST_NON_FACTS)
        query, place = np.nonzero(summary.entity >= 0)
        best = Pairs(query, summary.entity[query, place], summary.score[query, place])
        pairs = join([best, take(pairs, (summary.entity != extra).all(axis=1))])
        parts.append(Contrast(whole.evidence(drawn, summary, pairs), labels(summary, pairs, False)))
    contrast = Contrast.joined(parts)
    return contrast.take(contrast.evidence.is_possible)


def _factor_for(draws: float, weight: np.ndarray) -> float:
    """The factor by which the weights become chances that add up to about ``draws``, though none passes 1."""
    factor = draws / weight.sum()
    for _ in range(2):
        factor *= draws / np.minimum(factor * weight, 1).sum()
    return factor


def errors_and_facts(shared: tuple[Predictor, int], task: tuple[np.ndarray, int]) -> Contrast:
    """Simulated errors, against some of one relation's edges. An error is a fact with one end swapped."""
    predictor, seed = shared
    edges, count = task
    graph = predictor.graph
    edge_type = int(edges[0, 1])
    rng = np.random.default_rng([seed, edge_type])
    parts = [predictor.evidence_without(rng.permutation(edges)[:count])]
    for asked, pairs in ((edge_type, edges[:, [0, 2]]), (opposite(edge_type), edges[:, [2, 0]])):
        heads, answers = rng.permutation(pairs)[: (count + 1) // 2].T
        by_fact = rng.choice(pairs[:, 1], len(heads))
        by_entity = rng.choice(np.unique(pairs[:, 1]), len(heads))
        wrong = np.where(rng.random(len(heads)) < 0.5, by_fact, by_entity)
        is_error = ~has_edge(graph.original, heads, asked, wrong) & (wrong != heads)
        # An error takes the place of its fact, or stands beside it.
        replaces = rng.random(len(heads)) < 0.5
        chance = _chance_of_another(predictor, asked, heads, replaces) * _chance_of_another(
            predictor, opposite(asked), wrong, 0
        )
        is_error &= rng.random(len(heads)) < chance
        if (rows := is_error & replaces).any():
            queries = judging_queries(graph, asked, heads[rows], answers[rows])
            parts.append(predictor.evidence_of(queries, wrong[rows]))
        if (rows := is_error & ~replaces).any():
            parts.append(predictor.evidence_of(open_queries(asked, heads[rows]), wrong[rows]))
    evidence = join(parts)
    is_error = np.arange(len(evidence.edges)) >= count
    return Contrast(
        evidence, Labels(is_error, np.full(len(is_error), np.log(max(is_error.sum(), 1) / count)))
    )


def _chance_of_another(
    predictor: Predictor, edge_type: int, heads: np.ndarray, hidden: np.ndarray | int
) -> np.ndarray:
    """That an error gives each head one more answer.

    A relation that never has a second answer has no errors of that kind, which would dilute the rest.
    """
    graph = predictor.graph
    second = 1 - graph.sources[edge_type] / graph.sizes[edge_type]
    is_answered = type_degree(graph.original, heads, edge_type) > hidden
    return np.where(is_answered, second / (second + _FEW_SECOND_ANSWERS), 1)
