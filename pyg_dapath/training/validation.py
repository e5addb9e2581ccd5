"""Measure each edge type on its held-out facts, through the pipeline that answers users."""

import numpy as np

from pyg_dapath.graph import Index, build_index
from pyg_dapath.graph.directions import relation_of
from pyg_dapath.inference.model import Model, Quality
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.kernels.rank import Scores, stand_among_all, stand_by_heads
from pyg_dapath.parallel import Spread
from pyg_dapath.training.context import FitContext
from pyg_dapath.training.split import DataSplit, RelationData


def validate(model: Model, context: FitContext, split: DataSplit, spread: Spread) -> None:
    """Set each relation model's quality."""
    graph, checked = split.graph, [data for data in split.relations if len(data.held_out)]
    learned = graph.facts[np.isin(graph.facts[:, 1], [relation_of(data.edge_type) for data in checked])]
    true = build_index(np.r_[learned, split.held_out], graph.num_entities, graph.num_relations)
    predictor = Predictor(model, context.graph, context.types, context.settings)
    for data, quality in zip(checked, spread(_measure, (predictor, true), checked), strict=True):
        model.relation_models[data.edge_type].quality = quality


def _measure(shared: tuple[Predictor, Index], data: RelationData) -> Quality:
    (predictor, true), pairs = shared, np.unique(data.held_out, axis=0)
    frequency = np.bincount(data.true[:, 1], minlength=true.num_entities).astype(np.float32)
    unreached = Scores(np.zeros(2, np.int64), np.empty(0, np.int32), frequency[:0], frequency)
    baseline = stand_among_all(unreached, np.zeros(len(pairs)), true, data.edge_type, pairs)
    standing = stand_by_heads(predictor, true, data.edge_type, pairs)
    return Quality(len(pairs), (1 / standing.rank).sum(), (1 / baseline.rank).sum())
