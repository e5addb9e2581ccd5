"""The held-out facts as questions, each with the predictor that has not learned from them."""

from copy import copy
from typing import NamedTuple

import numpy as np

from pyg_dapath.inference.model import Model, RelationModel
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.kernels.lookup import types_between
from pyg_dapath.kernels.queries import Queries, hiding_queries, open_queries
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.context import FitContext
from pyg_dapath.training.split import RelationData


class HeldOut(NamedTuple):
    model: Model
    folds: dict[int, dict[int, RelationModel]]  # each fold's relation models, by edge type
    context: FitContext
    whole: PathGraph  # with the held-out facts back

    def predictors(self, data: RelationData) -> tuple[Predictor, Predictor]:
        """One for the held-out questions, and one for questions on the whole graph."""
        model, context = copy(self.model), self.context
        model.relation_models = self.folds[data.fold]
        without, whole = (
            Predictor(model, graph, context.types, context.settings) for graph in (context.graph, self.whole)
        )
        return without, without if self.whole is context.graph else whole

    def queries(self, data: RelationData, count: int | None = None) -> tuple[Queries, np.ndarray]:
        """A question for each of the first held-out pairs, and their answers."""
        pairs, graph = data.held_out[:count], self.context.graph
        heads, answers = pairs[np.argsort(pairs[:, 0], kind="stable")].T.copy()
        if not data.fold:
            return open_queries(data.edge_type, heads), answers
        row, linked = types_between(graph.original, heads, answers)
        is_equivalent = graph.merged_type[linked] == graph.merged_type[data.edge_type]
        return hiding_queries(
            graph, data.edge_type, heads, answers, (row[is_equivalent], linked[is_equivalent])
        ), answers
