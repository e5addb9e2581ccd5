"""The held-out facts as questions, each with a predictor that has not learned from them."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pyg_dapath.graph import Index, build_index
from pyg_dapath.graph.directions import relation_of
from pyg_dapath.inference.model import RelationModel
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.kernels.lookup import has_edge, types_between
from pyg_dapath.kernels.queries import Queries, hiding_queries, open_queries
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.split import DataSplit, RelationData

# However many relations share the validation questions, each edge type keeps this many.
_LEAST_QUESTIONS = 10


class Asked(NamedTuple):
    predictor: Predictor
    queries: Queries
    answers: np.ndarray


class Task(NamedTuple):
    """One edge type's data, and the held-out pairs that it is asked, sorted by head."""

    data: RelationData
    pairs: np.ndarray


def shared_out(total: int, sizes: list[int]) -> list[int]:
    """How many to take from each of some sets, to have about ``total``."""
    share = total / max(sum(sizes), 1)
    return [min(max(round(share * size), _LEAST_QUESTIONS), size) for size in sizes]


def tasks_of(split: DataSplit, questions: int) -> list[Task]:
    """Those that have held-out pairs, each with its share of the questions."""
    checked = [data for data in split.relations + split.folds if len(data.held_out)]
    counts = shared_out(questions, [len(data.held_out) for data in checked])
    asked = (data.held_out[:count] for data, count in zip(checked, counts, strict=True))
    return [
        Task(data, pairs[np.argsort(pairs[:, 0], kind="stable")])
        for data, pairs in zip(checked, asked, strict=True)
    ]


class HeldOut(NamedTuple):
    """It holds no name, as it is sent to a cluster's workers."""

    whole: Predictor  # on the graph with the held-out facts back
    training: Predictor  # on the graph without them, which is the same if the user gave them
    folds: dict[int, dict[int, RelationModel]]  # the models of the cross-validated relations, by edge type
    true: Index  # the learned relations' facts, with the held-out ones
    by_entity: set[int]  # the relations that held whole entities out
    seed: int

    @classmethod
    def of(
        cls,
        whole: Predictor,
        training: PathGraph,
        folds: dict[int, dict[int, RelationModel]],
        split: DataSplit,
        seed: int,
    ) -> "HeldOut":
        graph = split.graph
        is_learned = whole.model.rate_group[graph.facts[:, 1]] >= 0
        true = build_index(
            np.r_[graph.facts[is_learned], split.held_out], graph.num_entities, graph.num_relations
        )
        if split.is_given:  # then the two graphs are one, and so is the work of scoring every entity
            on_training = whole
        else:
            on_training = Predictor(whole.model, training, whole.types, whole.settings)
        return cls(whole, on_training, folds, true, set(split.new_end), seed)

    def unseen(self, data: RelationData, predictor: Predictor) -> Predictor:
        """The predictor, with the models that did not learn from these held-out pairs."""
        if not data.fold:
            return predictor
        model = replace(predictor.model, relation_models=self.folds[data.fold])
        return Predictor(model, predictor.graph, predictor.types, predictor.settings)

    def together(self, task: Task) -> Asked:
        """On the graph that lacks all held-out facts, as a graph lacks many at once."""
        return self._ask(task, self.unseen(task.data, self.training))

    def in_turn(self, task: Task) -> Asked:
        """Each hidden alone from the whole graph, so that nothing else tells it from a non-fact."""
        if relation_of(task.data.edge_type) in self.by_entity:
            return self.together(task)
        return self._ask(task, self.unseen(task.data, self.whole))

    def beside_copies(self, task: Task) -> Asked:
        """Those that the whole graph holds with a copy, each hidden in turn with its copies left in view."""
        predictor = self.unseen(task.data, self.whole)
        graph, edge_type = predictor.graph, task.data.edge_type
        edges = np.insert(task.pairs, 1, edge_type, axis=1)
        has_copy = predictor.model.fact_model.regularities.copy_likeness.largest(graph.original, edges) > 0
        heads, answers = task.pairs[has_copy & has_edge(graph.original, *edges.T)].T.copy()
        return Asked(predictor, hiding_queries(graph, edge_type, heads, answers), answers)

    def _ask(self, task: Task, predictor: Predictor) -> Asked:
        graph, edge_type = predictor.graph, task.data.edge_type
        heads, answers = task.pairs.T.copy()
        is_present = has_edge(graph.original, heads, edge_type, answers)
        if not is_present.any():
            return Asked(predictor, open_queries(edge_type, heads), answers)
        row, other = types_between(graph.original, heads, answers)
        goes_too = graph.merged_type[other] == graph.merged_type[edge_type]
        goes_too |= ~has_edge(self.training.graph.original, heads[row], other, answers[row])
        queries = hiding_queries(graph, edge_type, heads, answers, (row[goes_too], other[goes_too]))
        return Asked(predictor, queries._replace(answer=np.where(is_present, answers, -1)), answers)
