"""Put names to a predictor's results."""

import numpy as np
import pandas as pd

from pyg_dapath.agents.answers import Answer, Answers
from pyg_dapath.agents.vocabulary import Vocabulary
from pyg_dapath.arrays import split_by, take
from pyg_dapath.graph.directions import as_facts, edge_type_of, relation_of, side_of
from pyg_dapath.inference.explain import ANY_PATH, Narrowing, find_reasons, rule_examples
from pyg_dapath.inference.model import Model
from pyg_dapath.inference.predictor import Predictions, Predictor
from pyg_dapath.kernels.lookup import has_edge
from pyg_dapath.parallel import parallel_map

_PATHS_IN_A_TABLE = 5


def answers_to(
    predictor: Predictor,
    names: Vocabulary,
    edge_type: int,
    start: int,
    found: Predictions,
    max_paths: int,
    narrowing: Narrowing = ANY_PATH,
) -> Answers:
    """The predictions for one question, with their paths."""
    known = has_edge(predictor.graph.original, np.array(start), edge_type, found.entity)
    reasons = find_reasons(predictor, edge_type, start, found, max_paths, narrowing)
    entities, side = names.graph.entities, side_of(edge_type)
    return Answers(
        Answer(
            entities[head],
            names.relations[relation],
            entities[tail],
            side,
            float(found.score[i]),
            float(found.share[i]),
            float(found.probability[i]),
            bool(known[i]),
            list(map(names.path, reasons[tail if side == "tail" else head])),
            names.graph,
        )
        for i, (head, relation, tail) in enumerate(as_facts(start, edge_type, found.entity).tolist())
    )


def facts_table(
    predictor: Predictor,
    names: Vocabulary,
    edges: np.ndarray,
    found: Predictions,
    paths: bool,
) -> pd.DataFrame:
    """A row for each prediction, whose edge leads from its question's entity to its answer."""
    (starts, edge_types, _), (head, relation, tail) = edges.T, as_facts(*edges.T).T
    columns = {
        "head": names.entity_names.take(head),
        "relation": pd.Index(list(names.relations)).take(relation),
        "tail": names.entity_names.take(tail),
        "probability": found.probability,
        "share": found.share,
        "score": found.score,
    }
    table = pd.DataFrame(columns, copy=False)
    if paths:

        def explain(rows: np.ndarray) -> Answers:
            question = int(edge_types[rows[0]]), int(starts[rows[0]])
            return answers_to(predictor, names, *question, take(found, rows), _PATHS_IN_A_TABLE)

        questions = list(split_by(edge_types * len(names.entity_names) + starts).values())
        explained: dict[int, Answer] = {}
        for rows, own in zip(questions, parallel_map(explain, questions), strict=True):
            explained.update(zip(rows.tolist(), own, strict=True))
        table["reason"] = [explained[row].reason for row in range(len(table))]
        table["paths"] = pd.Series([explained[row].paths for row in range(len(table))], dtype=object)
    return table


def rules_table(predictor: Predictor, names: Vocabulary, edge_type: int, examples: int) -> pd.DataFrame:
    model, merged_type = names.model.relation_models[edge_type].rules, names.model.merged_type
    # The relation's own merged type stands for its equivalents, as the fact itself is never evidence.
    others = [
        each for each in np.flatnonzero(merged_type == merged_type[edge_type]).tolist() if each != edge_type
    ]
    shown = (others[:1] if others and path == (merged_type[edge_type],) else path for path in model.paths)
    (support, reach), steps = model.statistics, list(map(names.steps, shown))
    table = pd.DataFrame(
        {
            "path": [" ".join(map(str, path)) for path in steps],
            "support": support.astype(np.int64),
            "precision": support / np.maximum(reach, 1),
            "weight": model.scale * model.weights,
            "steps": steps,
        }
    )[1:]
    order = np.argsort(-(table["weight"] * table["support"]).to_numpy(), kind="stable")
    table = table.iloc[order].query("support > 0")
    if examples:
        found = rule_examples(predictor, edge_type, [model.paths[i] for i in table.index[:examples]])
        shown_on = [reason and names.path(reason) for reason in found] + [None] * (len(table) - len(found))
        table["example"] = pd.Series(shown_on, table.index, object)
    return table.reset_index(drop=True)


def quality_table(model: Model) -> pd.DataFrame:
    rows = {}
    for relation in sorted(set(map(relation_of, model.relation_models))):
        sides = (model.relation_models.get(edge_type_of(relation, inverse)) for inverse in (False, True))
        tail, head = ({} if side is None else side.quality for side in sides)
        both = {key: tail.get(key, 0) + head.get(key, 0) for key in tail}
        rows[model.relations[relation]] = {
            "held_out": int(tail.get("held_out", 0)),
            "mrr": _mean(both, "model"),
            "baseline_mrr": _mean(both, "frequency"),
            "rule_mrr": _mean(both, "rule"),
            "tail_mrr": _mean(tail, "model"),
            "head_mrr": _mean(head, "model"),
            "new_head_mrr": tail.get("new_head_mrr", np.nan),
            "new_tail_mrr": tail.get("new_tail_mrr", np.nan),
            "mirrored": int(tail.get("mirrored", 0)),
            "unmirrored_mrr": _mean(both, "unmirrored", both.get("mirrored", 0)),
            "checks": int(both.get("held_out", 0)),
            "hits_at_1": _mean(both, "first"),
            "baseline_hits_at_1": _mean(both, "frequency_first"),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("relation")


def _mean(sums: dict[str, float], key: str, left_out: float = 0) -> float:
    count = sums.get("held_out", 0) - left_out
    return sums.get(key, np.nan) / count if count else np.nan
