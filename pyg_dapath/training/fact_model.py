"""Fit the fact model: gather evidence, train the network, and bound the rates by what it has not seen."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pyg_dapath.arrays import join, split_by
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import as_edges, edge_type_of, relation_of
from pyg_dapath.inference.evidence import NO_EVIDENCE
from pyg_dapath.inference.fact_model import FactModel
from pyg_dapath.inference.model import Model
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.inference.regularities import Regularities
from pyg_dapath.parallel import Spread, spread_locally
from pyg_dapath.rules.equivalence import Overlaps
from pyg_dapath.rules.links import Links
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.bounds import find_bounds
from pyg_dapath.training.contrast import Contrast, Labels, errors_and_facts, facts_and_non_facts
from pyg_dapath.training.fact_network import Lists, train_network
from pyg_dapath.training.held_out import HeldOut, Task, shared_out, tasks_of
from pyg_dapath.training.ranking import Ranked, rank_answers
from pyg_dapath.training.settings import SharedSettings
from pyg_dapath.training.split import DataSplit, Supervision, split_facts

_NO_CONTRAST = Contrast(NO_EVIDENCE, Labels(np.empty(0, bool), np.empty(0)))


def counted(
    graph: KnowledgeGraph,
    split: DataSplit,
    overlaps: Overlaps,
    merged_type: np.ndarray,
    settings: SharedSettings,
) -> Regularities:
    learned_from = np.zeros(graph.num_relations)
    for data in split.relations:
        learned_from[relation_of(data.edge_type)] = len(data.true)
    return Regularities.counted(graph, overlaps, merged_type, learned_from, settings.validation_questions)


def rank_held_out(held: HeldOut, tasks: list[Task], spread: Spread) -> list[Ranked]:
    return list(spread(_rank, held, tasks))


def _rank(held: HeldOut, task: Task) -> Ranked:
    return rank_answers(held.together(task), held.true)


def fit_fact_model(
    held: HeldOut,
    tasks: list[Task],
    ranked: list[Ranked],
    graph: KnowledgeGraph,
    split: DataSplit,
    stage: Callable[[str], Spread],
) -> FactModel:
    """The held-out predictors' own is blank but for its regularities, which their evidence needs."""
    model = held.whole.model
    missing = Contrast.joined([_NO_CONTRAST, *stage("missing facts")(facts_and_non_facts, held, tasks)])
    audited = _facts_to_audit(model, graph, held.whole.settings.validation_questions // 3)
    errors = stage("wrong facts")(errors_and_facts, (held.whole, held.seed), audited)
    wrong = Contrast.joined([_NO_CONTRAST, *errors])

    network = train_network(missing, wrong, _lists(ranked, split), model.fact_model.relations, held.seed)
    fact_model = model.fact_model._replace(network=network)

    # Validation facts that the user gave are missing from their graph.
    absent = np.bincount(split.held_out[:, 1], minlength=graph.num_relations) * split.is_given
    present = np.bincount(graph.facts[:, 1], minlength=graph.num_relations)
    least_odds = np.divide(absent, present, out=np.zeros(len(absent)), where=present > 0)
    bounds = find_bounds(fact_model, missing, wrong, least_odds[fact_model.relations])
    return fact_model._replace(bounds=bounds)


def refit_fact_model(predictor: Predictor, graph: KnowledgeGraph, links: Links, seed: int) -> Model:
    """The predictor's model with a new fact model, where nothing is left of its fit but the seed.

    The same facts are held out again, unless the fit had ``valid`` or the graph has changed since. Then the
    scorers have seen them, and the ratios are a little too sure.
    """
    model, settings = predictor.model, predictor.settings
    present = set(np.unique(graph.facts[:, 1]).tolist())
    edge_types = [each for each in model.relation_models if relation_of(each) in present]
    if not edge_types:
        return model
    overlaps = Overlaps.of(graph.index)
    supervision = Supervision(edge_types, graph.facts[:0], graph.facts[:0], None)
    split = split_facts(graph, model.merged_type, overlaps, supervision, settings, seed)._replace(folds=[])
    regularities = counted(graph, split, overlaps, model.merged_type, settings)
    model = replace(model, fact_model=model.fact_model._replace(regularities=regularities))
    whole = Predictor(model, predictor.graph, predictor.types, settings)
    held = HeldOut.of(whole, PathGraph.of(split.graph, model.merged_type, links), {}, split, seed)
    tasks = tasks_of(split, settings.validation_questions)
    ranked = rank_held_out(held, tasks, spread_locally)
    fact_model = fit_fact_model(held, tasks, ranked, graph, split, lambda _: spread_locally)
    return replace(model, fact_model=fact_model)


def _facts_to_audit(model: Model, graph: KnowledgeGraph, total: int) -> list[tuple[np.ndarray, int]]:
    """The edges of each relation that is judged from both ends, and how many of them to sample."""
    own = [
        as_edges(facts)
        for relation, facts in split_by(graph.facts[:, 1], graph.facts).items()
        if edge_type_of(relation) in model.relation_models and model.is_two_sided(edge_type_of(relation))
    ]
    return list(zip(own, shared_out(total, list(map(len, own))), strict=True))


def _lists(ranked: list[Ranked], split: DataSplit) -> Lists:
    evidence = join([NO_EVIDENCE, *(each.lists for each in ranked)])
    sizes = np.concatenate([np.empty(0, np.int64), *(each.sizes for each in ranked)])
    ptr = np.r_[0, np.cumsum(sizes[sizes > 0])]
    # A held-out answer has mostly lost its copies, so a rival is not to lose for having one.
    chance_of_copy = 1 - evidence.pair.copy_likeness * (not split.is_given)
    offset = np.log(chance_of_copy.clip(np.finfo(np.float32).tiny))
    offset[ptr[:-1]] = 0
    return Lists(evidence, ptr, offset)
