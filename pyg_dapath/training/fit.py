"""A whole fit, from top to bottom."""

from dataclasses import replace
from functools import partial

import numpy as np
import torch

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import all_edge_types, edge_type_of, relation_of
from pyg_dapath.inference import schema
from pyg_dapath.inference.fact_model import FactModel
from pyg_dapath.inference.model import EntityTypes, Event, Model, RelationModel
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.parallel import Spread, reporting
from pyg_dapath.rules.equivalence import Overlaps, merge_equivalent
from pyg_dapath.rules.links import Links
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.calibration import fit_scales, scaled
from pyg_dapath.training.checkpoint import Checkpoint
from pyg_dapath.training.context import Callback, FitContext
from pyg_dapath.training.fact_model import counted, fit_fact_model, rank_held_out
from pyg_dapath.training.held_out import HeldOut, tasks_of
from pyg_dapath.training.new_entities import hide_entities
from pyg_dapath.training.quality import measure_new_entities, measure_quality
from pyg_dapath.training.relation_models import train_relation_models
from pyg_dapath.training.settings import SharedSettings
from pyg_dapath.training.split import Supervision, split_facts
from pyg_dapath.training.visibility import Visibility
from pyg_dapath.training.walks import PathFinder, Walked


def fit(
    graph: KnowledgeGraph,
    links: Links,
    supervision: Supervision,
    find_paths: PathFinder,
    settings: SharedSettings,
    *,
    seed: int,
    device: torch.device,
    checkpoint: Checkpoint,
    spread: Spread,
    callback: Callback,
) -> Model:
    history: list[Event] = []

    def report(event: Event) -> None:
        history.append(event)
        callback(event)

    def stage(name: str) -> Spread:
        return reporting(spread, lambda done, total: callback({"stage": name, "done": done, "total": total}))

    # Split.
    overlaps = Overlaps.of(graph.index)
    merged_type = all_edge_types(graph.num_relations + len(links.types))
    if settings.merge_equivalent:
        merged_type = merge_equivalent(overlaps, merged_type)
    split = split_facts(graph, merged_type, overlaps, supervision, settings, seed)
    build = partial(PathGraph.of, merged_type=merged_type, links=links)
    training = build(split.graph)
    copies = hide_entities(split, merged_type, links, seed)
    to_values = graph.num_relations + np.unique(links.edges[links.edges[:, 2] >= graph.num_entities, 1])
    types = EntityTypes.of(graph)
    context = FitContext(
        graph=training,
        union=build(split.graph, copies=copies.graphs) if copies.graphs else training,
        to_values=edge_type_of(to_values),
        visibility=Visibility.like(split.held_out, training, overlaps),
        types=types,
        settings=settings.shared_among(len(set(map(relation_of, supervision.edge_types)))),
        seed=seed,
        device=device,
    )

    # Find paths by walking.
    walks = checkpoint.get("walks")
    if walks is None:
        paths, search = find_paths(context, split, links, report)
        walks = checkpoint.put(
            "walks", {"paths": paths, "search": schema.search_record(search), "history": history}
        )
    history[:] = walks["history"]
    search = schema.search_of(walks["search"], settings, len(merged_type), device)

    # For each edge type, mine more paths, extract their features, and train a scorer.
    folds = train_relation_models(
        context, split, copies, Walked(walks["paths"], search), checkpoint, spread, report
    )

    # On the held-out facts, scale the scorers and fit the fact model.
    whole = build(graph) if len(split.graph) < len(graph) else training
    regularities = counted(graph, split, overlaps, merged_type, settings)
    untrained = FactModel.blank(supervision.edge_types, graph.num_relations)._replace(
        regularities=regularities
    )
    names = list(graph.relations), links.types, types.names, graph.num_entities

    def held_out(folds: dict[int, dict[int, RelationModel]]) -> HeldOut:
        model = Model(*names, merged_type, folds[0], history, search, untrained)
        return HeldOut.of(Predictor(model, whole, types, settings), training, folds, split, seed)

    tasks = tasks_of(split, settings.validation_questions)
    scales = fit_scales(
        held_out(folds), tasks_of(split, settings.validation_questions // 2), stage("calibration")
    )
    held = held_out({fold: scaled(models, scales) for fold, models in folds.items()})
    ranked = rank_held_out(held, tasks, stage("ranking"))
    fact_model = fit_fact_model(held, tasks, ranked, graph, split, stage)

    # Measure the result.
    quality = measure_quality(held, tasks, ranked, fact_model, overlaps, stage("quality"))
    of_new = measure_new_entities(held, split, fact_model, build, stage("new entities"))
    measured = {
        edge_type: replace(own, quality=quality.get(edge_type, {}) | of_new.get(edge_type, {}))
        for edge_type, own in held.whole.model.relation_models.items()
    }
    return replace(held.whole.model, relation_models=measured, fact_model=fact_model)
