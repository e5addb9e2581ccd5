"""The held-out facts as questions, each with a predictor that has not learned from them."""

from copy import copy
from typing import NamedTuple

import numpy as np

from pyg_dapath.graph.directions import relation_of
from pyg_dapath.inference.model import Model, RelationModel
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.kernels.lookup import has_edge, types_between
from pyg_dapath.kernels.queries import Queries, hiding_queries, open_queries
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.context import FitContext
from pyg_dapath.training.split import RelationData


class HeldOut(NamedTuple):
    """Each is hidden in turn from the whole graph, so that nothing else tells it from that graph's non-facts.

    Where whole entities were held out, their questions go to the graph that was learned from.
    """

    model: Model
    folds: dict[int, dict[int, RelationModel]]  # each fold's relation models, by edge type
    context: FitContext
    whole: PathGraph  # with the held-out facts back
    by_entity: set[int]  # the relations that held whole entities out

    def predictors(self, data: RelationData) -> tuple[Predictor, Predictor]:
        """One for the held-out questions, and one for any others."""
        model, graph, fixed = copy(self.model), self._graph(data), (self.context.types, self.context.settings)
        model.relation_models = self.folds[data.fold]
        whole = Predictor(model, self.whole, *fixed)
        return Predictor(model, graph, *fixed) if graph is not self.whole else whole, whole

    def queries(self, data: RelationData, count: int | None = None) -> tuple[Queries, np.ndarray]:
        """A question for each of the first held-out pairs, and their answers."""
        pairs, graph = data.held_out[:count], self._graph(data)
        heads, answers = pairs[np.argsort(pairs[:, 0], kind="stable")].T.copy()
        is_present = has_edge(graph.original, heads, data.edge_type, answers)
        if not is_present.any():
            return open_queries(data.edge_type, heads), answers
        row, other = types_between(graph.original, heads, answers)
        goes_too = graph.merged_type[other] == graph.merged_type[data.edge_type]
        goes_too |= ~has_edge(self.context.graph.original, heads[row], other, answers[row])
        queries = hiding_queries(graph, data.edge_type, heads, answers, (row[goes_too], other[goes_too]))
        return queries._replace(answer=np.where(is_present, answers, -1)), answers

    def _graph(self, data: RelationData) -> PathGraph:
        return self.context.graph if relation_of(data.edge_type) in self.by_entity else self.whole
