"""Put a model to work on a graph, and let the graph's verdicts narrow the rates."""

import numpy as np
import pandas as pd

from pyg_dapath.arrays import join, split_by, take
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import as_edges, relation_of
from pyg_dapath.inference.fact_model import WRONG, ByKind
from pyg_dapath.inference.model import EntityTypes, Model
from pyg_dapath.inference.posterior import NO_VERDICTS, Verdicts
from pyg_dapath.inference.predictor import Predictor
from pyg_dapath.kernels.queries import hiding_queries
from pyg_dapath.rules.equivalence import merged_keys
from pyg_dapath.rules.path_graph import PathGraph, settled_facts

# Only this many of a relation's latest verdicts of each kind count. More would add time, and no precision.
_MOST_VERDICTS = 200


def predictor_on(
    model: Model, graph: KnowledgeGraph, paths: PathGraph, types: EntityTypes, settings: object
) -> Predictor:
    """``graph`` is in the model's ids."""
    predictor = Predictor(model, paths, types, settings, settled_facts(graph, paths))
    return Predictor(model, paths, types, settings, predictor.settled, _weighed(predictor, graph))


def _weighed(predictor: Predictor, graph: KnowledgeGraph) -> ByKind[Verdicts]:
    """Each verdict with the ratio that its row would have without it. A row and its mirror count once."""
    reviewed = graph.reviewed[::-1]
    edges = as_edges(reviewed[:, :3])
    was_known = reviewed[:, 3] == 1
    is_true = np.isin(graph.keys(reviewed), graph.keys(graph.confirmed_facts))
    keys = pd.Index(merged_keys(edges, predictor.model.merged_type, graph.num_entities))
    counts = ~keys.duplicated() & np.isin(edges[:, 1], list(predictor.model.relation_models))
    # A suggestion saw its mirror, unless that has only joined the graph with it.
    saw_mirror = ~was_known & ~keys.duplicated(keep=False)

    def batches(rows: np.ndarray) -> list[np.ndarray]:
        return [own[:_MOST_VERDICTS] for own in split_by(edges[rows, 1], np.flatnonzero(rows)).values()]

    missing, copied, wrong = [NO_VERDICTS], [NO_VERDICTS], [NO_VERDICTS]
    for rows in batches(counts & was_known):
        log_ratio = predictor.log_ratio(predictor.evidence_without(edges[rows]), WRONG)
        wrong.append(Verdicts(relation_of(edges[rows, 1]), log_ratio, ~is_true[rows]))
    for rows in batches(counts & saw_mirror) + batches(counts & ~was_known & ~saw_mirror):
        heads, edge_types, answers = edges[rows].T
        if saw_mirror[rows[0]]:
            evidence = predictor.evidence_of(
                hiding_queries(predictor.graph, edge_types, heads, answers), answers
            )
        else:
            evidence = predictor.evidence_without(edges[rows])
        verdicts = Verdicts(relation_of(edge_types), predictor.log_ratio(evidence), is_true[rows])
        is_copied = predictor.model.fact_model.is_copied(edge_types, evidence.pair.copy_likeness)
        missing.append(take(verdicts, ~is_copied))
        copied.append(take(verdicts, is_copied))
    return ByKind(join(missing), join(copied), join(wrong))
