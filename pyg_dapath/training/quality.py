"""Measure a fitted model on facts that neither its scorers nor its fact model learned from."""

from collections import Counter, defaultdict
from collections.abc import Callable

import numpy as np

from pyg_dapath.arrays import split_by
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import as_facts, edge_type_of, is_inverse, oriented, relation_of
from pyg_dapath.inference.fact_model import FactModel
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.kernels.queries import open_queries
from pyg_dapath.parallel import Spread
from pyg_dapath.rules.equivalence import Overlaps
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.baselines import baseline_ranks
from pyg_dapath.training.held_out import Asked, HeldOut, Task
from pyg_dapath.training.ranking import Ranked, rank_answers
from pyg_dapath.training.split import END_COLUMN, DataSplit, RelationData, without_facts

# To check a relation on new entities, at most one of its entities in this many is hidden.
_ENTITIES_A_HIDDEN_ONE = 10
# For each end, a fact is checked for this many validation questions, and within this range for one relation.
_QUESTIONS_A_CHECK, _CHECKED_A_RELATION = 20, (8, 150)

#: Sums or means by name, for each edge type.
Quality = dict[int, dict[str, float]]


def measure_quality(
    held: HeldOut,
    tasks: list[Task],
    ranked: list[Ranked],
    fact_model: FactModel,
    overlaps: Overlaps,
    spread: Spread,
) -> Quality:
    """Counts of the held-out facts, and sums of their reciprocal ranks beside those of two simple methods."""
    sums: dict[int, Counter] = defaultdict(Counter)
    for (data, pairs), own, (by_frequency, by_rule) in zip(
        tasks, ranked, spread(_baselines, held, tasks), strict=True
    ):
        rank = own.rank(fact_model)
        # A held-out fact has lost its mirror. One that the user gave may not have.
        edges = np.insert(pairs, 1, data.edge_type, axis=1)
        is_mirrored = overlaps.is_mirrored(held.training.graph.original, edges) & (not data.fold)
        figures = {
            "held_out": np.ones(len(rank)),
            "first": rank == 1,
            "mirrored": is_mirrored,
            "model": 1 / rank,
            "unmirrored": ~is_mirrored / rank,
            "frequency": 1 / by_frequency,
            "frequency_first": by_frequency == 1,
            "rule": 1 / by_rule,
        }
        sums[data.edge_type].update({name: float(each.sum()) for name, each in figures.items()})
    return {edge_type: dict(own) for edge_type, own in sums.items()}


def _baselines(held: HeldOut, task: Task) -> tuple[np.ndarray, np.ndarray]:
    predictor, queries, _ = held.together(task)
    return baseline_ranks(predictor, task.data, queries, task.pairs, held.true)


def measure_new_entities(
    held: HeldOut,
    split: DataSplit,
    fact_model: FactModel,
    build: Callable[[KnowledgeGraph], PathGraph],
    spread: Spread,
) -> Quality:
    """The MRR of held-out facts whose head, or tail, has lost every other fact of the relation too."""
    model, graph = held.whole.model, split.graph
    # Of a cross-validated relation, the first fold serves.
    checked = [
        data
        for data in split.relations + split.folds
        if len(data.held_out)
        and data.fold <= 1
        and not is_inverse(data.edge_type)
        and model.is_two_sided(data.edge_type)
    ]
    budget = held.whole.settings.validation_questions // _QUESTIONS_A_CHECK // max(len(checked), 1)
    most = int(np.clip(budget, *_CHECKED_A_RELATION))
    facts = split_by(graph.facts[:, 1], graph.facts)
    found: Quality = defaultdict(dict)
    for end, column in END_COLUMN.items():
        tasks, hidden = [], []
        for data in checked:
            own = facts[relation_of(data.edge_type)]
            count = min(len(np.unique(own[:, column])) // _ENTITIES_A_HIDDEN_ONE, most)
            asked = as_facts(data.held_out[:count, 0], data.edge_type, data.held_out[:count, 1])
            if count:
                tasks.append((data, asked))
                hidden.append(own[np.isin(own[:, column], asked[:, column])])
        if tasks:
            paths = build(without_facts(graph, model.merged_type, np.concatenate(hidden)))
            without = Predictor(model, paths, held.whole.types, held.whole.settings)
            for (data, _), mrr in zip(tasks, spread(_mrr, (held, without, fact_model), tasks), strict=True):
                found[data.edge_type][f"new_{end}_mrr"] = mrr
    return found


def _mrr(shared: tuple[HeldOut, Predictor, FactModel], task: tuple[RelationData, np.ndarray]) -> float:
    held, without, fact_model = shared
    data, facts = task
    predictor = held.unseen(data, without)
    ranks = []
    for inverse in (False, True):
        edge_type = edge_type_of(relation_of(data.edge_type), inverse)
        heads, answers = np.unique(oriented(facts, edge_type), axis=0).T.copy()
        asked = Asked(predictor, open_queries(edge_type, heads), answers)
        ranks.append(rank_answers(asked, held.true).rank(fact_model))
    return float(np.mean(1 / np.concatenate(ranks)))
