"""Put names to a reasoner's results."""

import numpy as np
import pandas as pd

from pyg_dapath.agents.answers import Answer, Answers
from pyg_dapath.agents.model import Model
from pyg_dapath.agents.reasoner import Reasoner, Verdicts
from pyg_dapath.parallel import parallel_map
from pyg_dapath.paths.lookup import split_by

_PATHS_IN_A_TABLE = 5


def answers(reasoner: Reasoner, step: int, start: int, verdicts: Verdicts, max_paths: int) -> Answers:
    """The verdicts on one question, with their paths."""
    names, relation = reasoner.graph.entities, reasoner.model.relations[step // 2]
    known = np.isin(verdicts.entity, reasoner.known_answers(step, start))
    reasons = reasoner.reasons(step, start, verdicts.entity, max_paths)
    found = Answers()
    for end, *figures, paths in zip(
        *(column.tolist() for column in (*verdicts[1:], known)), reasons, strict=True
    ):
        evidence: dict = {"paths": paths, "graph": reasoner.given}
        if step % 2:
            found.append(Answer(names[end], relation, names[start], "head", *figures, **evidence))
        else:
            found.append(Answer(names[start], relation, names[end], "tail", *figures, **evidence))
    return found


def facts(
    reasoner: Reasoner, steps: np.ndarray, starts: np.ndarray, verdicts: Verdicts, paths: bool
) -> pd.DataFrame:
    """A row for each verdict; ``steps`` and ``starts`` say what each row's question was."""
    entities, backward = reasoner.entity_names, steps % 2 == 1
    table = pd.DataFrame(
        {
            "head": entities.take(np.where(backward, verdicts.entity, starts)),
            "relation": pd.Index(reasoner.model.relations).take(steps // 2),
            "tail": entities.take(np.where(backward, starts, verdicts.entity)),
            "probability": verdicts.probability,
            "share": verdicts.share,
            "score": verdicts.score,
        },
        copy=False,
    )
    if paths:

        def explain(rows: np.ndarray) -> Answers:
            return answers(
                reasoner, int(steps[rows[0]]), int(starts[rows[0]]), verdicts.take(rows), _PATHS_IN_A_TABLE
            )

        questions = list(split_by(verdicts.query, np.arange(len(table))).values())
        explained: dict[int, Answer] = {}
        for rows, found in zip(questions, parallel_map(explain, questions), strict=True):
            explained.update(zip(rows.tolist(), found, strict=True))
        table["reason"] = [explained[row].reason for row in range(len(table))]
        table["paths"] = pd.Series([explained[row].paths for row in range(len(table))], dtype=object)
    return table


def rules(reasoner: Reasoner, step: int) -> pd.DataFrame:
    ranker = reasoner.skill(step).ranker
    support, reach = ranker.statistics
    steps = [reasoner.named(path) for path in ranker.paths]
    table = pd.DataFrame(
        {
            "path": [" ".join(map(str, path)) for path in steps],
            "support": support.astype(np.int64),
            "precision": support / np.maximum(reach, 1),
            "weight": ranker.scale * ranker.weights,
            "steps": steps,
        }
    )[1:]
    order = np.argsort(-(table["weight"] * table["support"]).to_numpy(), kind="stable")
    return table.iloc[order].query("support > 0").reset_index(drop=True)


def quality(model: Model) -> pd.DataFrame:
    rows = {}
    for relation in sorted({step // 2 for step in model.skills}):
        tail, head = model.skills[2 * relation], model.skills.get(2 * relation + 1)
        skills = [tail, head] if head else [tail]
        asked = sum(skill.held_out for skill in skills) or np.nan
        rows[model.relations[relation]] = {
            "held_out": tail.held_out,
            "mrr": sum(skill.reciprocal_ranks for skill in skills) / asked,
            "baseline_mrr": sum(skill.baseline_reciprocal_ranks for skill in skills) / asked,
            "tail_mrr": tail.reciprocal_ranks / (tail.held_out or np.nan),
            "head_mrr": head.reciprocal_ranks / (head.held_out or np.nan) if head else np.nan,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("relation")
