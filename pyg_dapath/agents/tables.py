"""Put names to a predictor's results."""

import numpy as np
import pandas as pd

from pyg_dapath.agents.answers import Answer, Answers
from pyg_dapath.agents.vocabulary import Vocabulary
from pyg_dapath.arrays import split_by, take
from pyg_dapath.graph.directions import as_facts, edge_type_of, edges_from, relation_of, side_of
from pyg_dapath.inference.explain import ANY_PATH, Narrowing, find_reasons, rule_examples
from pyg_dapath.inference.model import Model
from pyg_dapath.inference.predictor import Predictions, Predictor
from pyg_dapath.inference.rates import Grounds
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
    edges = edges_from(start, edge_type, found.entity)
    is_known = has_edge(predictor.graph.original, *edges.T)
    is_rejected = has_edge(predictor.settled, *edges.T) & ~is_known
    chance = predictor.probability(edges, found.log_ratio)
    reasons = find_reasons(predictor, edge_type, start, take(found, ~is_rejected), max_paths, narrowing)
    return Answers(
        Answer(
            *names.triple(edge),
            side=side_of(edge_type),
            score=float(found.score[i]),
            share=float(found.share[i]),
            probability=float(chance.mean[i]),
            low=float(chance.low[i]),
            high=float(chance.high[i]),
            known=bool(is_known[i]),
            rejected=bool(is_rejected[i]),
            paths=list(map(names.path, reasons.get(edge[2], []))),
            graph=names.graph,
        )
        for i, edge in enumerate(edges)
    )


def facts_table(
    predictor: Predictor,
    names: Vocabulary,
    edges: np.ndarray,
    found: Predictions,
    paths: bool,
    probabilities: bool = True,
) -> pd.DataFrame:
    """A row for each prediction, whose edge leads from its question's entity to its answer."""
    starts, edge_types, _ = edges.T
    head, relation, tail = as_facts(*edges.T).T
    columns: dict[str, object] = {
        "head": names.entity_names.take(head),
        "relation": pd.Index(list(names.relations)).take(relation),
        "tail": names.entity_names.take(tail),
    }
    if probabilities:
        chance = predictor.probability(edges, found.log_ratio)
        columns |= {"probability": chance.mean, "low": chance.low, "high": chance.high}
    table = pd.DataFrame(columns | {"share": found.share, "score": found.score}, copy=False)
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


def rates_table(predictor: Predictor) -> pd.DataFrame:
    model = predictor.model
    learned = model.fact_model.relations
    columns: dict[str, object] = {}
    for name, rates, share_of in (
        ("missing", predictor.rates.missing, _share_of_odds),
        ("wrong", predictor.rates.wrong, np.exp),
    ):
        group = rates.group[learned]
        columns[name] = share_of(rates.log_median[group])
        columns[f"{name}_low"] = share_of(rates.log_low[group])
        columns[f"{name}_high"] = share_of(rates.log_high[group])
        columns[f"{name}_rests_on"] = [_in_words(take(rates.grounds, each)) for each in group]
    return pd.DataFrame(columns, pd.Index(model.relations, name="relation").take(learned))


def _share_of_odds(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def _in_words(grounds: Grounds) -> str:
    verdicts = f"{grounds.verdicts:,} verdict{'s' * int(grounds.verdicts != 1)}"
    if grounds.is_stated:
        return "your figure" + f", {verdicts}" * bool(grounds.verdicts)
    sources = {
        "the graph": grounds.is_bounded,
        "other relations": not grounds.is_bounded,
        "validation facts": grounds.has_valid,
        verdicts: grounds.verdicts,
    }
    return ", ".join(name for name, counts in sources.items() if counts)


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
