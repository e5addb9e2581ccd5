"""Learn one step's ranker: hide each fact in turn, mine paths, draw wrong answers, fit the scorer."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import torch

from pyg_dapath.nn.path_scorer import PathScorer, X
from pyg_dapath.parallel import parallel_map, slices
from pyg_dapath.paths.evidence import Evidence, Listed, gather_evidence
from pyg_dapath.paths.features import path_weights
from pyg_dapath.paths.lookup import common_steps, degrees, split_by
from pyg_dapath.paths.queries import Queries, Terrain, hiding_queries
from pyg_dapath.paths.ranker import Ranker, new_scorer
from pyg_dapath.paths.trie import StepPath
from pyg_dapath.training.lessons import Lesson
from pyg_dapath.training.mining import MiningSettings, mine_paths
from pyg_dapath.training.scoring import Batch, ScorerSettings, fit_scorer


@dataclass(frozen=True)
class RankerSettings(ScorerSettings, MiningSettings):
    #: Whether paths may use a relation's other facts. The paper walks on a graph without the relation.
    keep_relation: bool = True


_PROFILE_STEPS = 40
_BACKGROUND_DRAWS = 12
_MOST_GIVEN_NEGATIVES = 200


def learn_ranker(
    terrain: Terrain,
    lesson: Lesson,
    keep: np.ndarray | None,
    walked: Counter[StepPath],
    settings: RankerSettings,
    rng: np.random.Generator,
    device: torch.device,
) -> tuple[Ranker, float]:
    """The ranker and its training loss.

    Args:
        keep: How often each other step between a training pair stays visible.
        walked: The paths that the policy found, with the number of pairs that each joined.
    """
    pairs = rng.permutation(lesson.true)
    if X("ISO", 1):
        linked = degrees(terrain.stored)[pairs[:, 1]] > 1
        pairs = pairs[linked] if linked.any() else pairs
    pairs = pairs[: settings.training_facts]
    queries = hiding_queries(terrain, lesson.step, pairs[:, 0], pairs[:, 1], keep, rng.random(len(pairs)))
    ranker = _untrained_ranker(terrain, lesson, queries, walked, settings, rng)
    ranker.scorer.to(device)
    batches, evidence = _build_batches(terrain, ranker, lesson, queries, settings, rng)
    pointwise = X("EXBCE", 1.0) if len(lesson.false) or settings.binary_scorer else X("BCE", 0.0)
    loss = fit_scorer(ranker.scorer, batches, pointwise, settings, rng)

    lost, uses = np.zeros((2, len(ranker.paths)))
    for batch, seen in zip(batches, evidence, strict=False):
        _, path, weight = path_weights(ranker.scorer, batch.features, seen, batch.is_answer.cpu().numpy())
        lost += np.bincount(path, weight, len(lost))
        uses += np.bincount(path, minlength=len(lost))
    ranker.weights = (lost / np.maximum(uses, 1)).astype(np.float32)
    return ranker, loss


def _untrained_ranker(
    terrain: Terrain,
    lesson: Lesson,
    queries: Queries,
    walked: Counter[StepPath],
    settings: RankerSettings,
    rng: np.random.Generator,
) -> Ranker:
    stored, step = terrain.stored, lesson.step
    paths, statistics = mine_paths(terrain, queries, walked, settings)
    anyone = rng.integers(stored.num_entities, size=len(queries.head))
    common = (common_steps(stored, ends, _PROFILE_STEPS) for ends in (queries.head, queries.answer))
    profile_steps = np.unique(np.concatenate([[step, step ^ 1], *common, common_steps(stored, anyone, 10)]))
    loops = bool((lesson.true[:, 0] == lesson.true[:, 1]).any())
    scorer = new_scorer(settings.binary_scorer, len(paths), len(profile_steps))
    scorer.reset_parameters(torch.Generator().manual_seed(int(rng.integers(2**62))))
    with torch.no_grad():
        # Start from what nearly always holds: the head is not its own answer, and frequent answers recur.
        scorer.path_weight.view(-1)[0] = 0.0 if loops else -8.0
        if isinstance(scorer, PathScorer):
            scorer.profile_weight[1 + np.searchsorted(profile_steps, step ^ 1), :2, 0] = torch.tensor(
                [X("P0", 0.5), X("P1", 1.0)]
            )
    reached = min(
        float(statistics.reach.sum()) / min(len(queries.head), settings.mined_facts) / 4 + 1,
        stored.num_entities,
    )
    weights = np.zeros(len(paths), np.float32)
    return Ranker(
        step,
        paths,
        statistics,
        weights,
        settings.probability_floor,
        profile_steps,
        scorer,
        reached,
        loops,
        not (len(lesson.false) or settings.binary_scorer) or bool(X("REL", 0)),
    )


def _background(terrain: Terrain, lesson: Lesson) -> np.ndarray:
    """A distribution of wrong answers that gives equal room to frequent answers, hubs and everyone else."""
    degree = degrees(terrain.stored)
    answers = np.bincount(lesson.true[:, 1], minlength=len(degree))

    def kind(less: int) -> np.ndarray:
        return 32 * np.frexp(np.maximum(degree - less, 0))[1] + np.frexp(np.maximum(answers - less, 0))[1]

    now = kind(0)
    alike = np.bincount(kind(1), answers, 32 * 32)[now] / np.bincount(now)[now]
    mix = sum(
        part / max(part.sum(), 1)
        for part in (degree, alike if X("BGM", 1) else answers, np.ones(len(degree)))
    )
    return mix / np.sum(mix)


def _build_batches(
    terrain: Terrain,
    ranker: Ranker,
    lesson: Lesson,
    queries: Queries,
    settings: RankerSettings,
    rng: np.random.Generator,
) -> tuple[list[Batch], list[Evidence]]:
    """All batches, and the evidence of those whose questions the paths were measured on."""
    size, device = terrain.stored.num_entities, ranker.device
    measured = min(len(queries.head), settings.mined_facts)
    given = split_by(lesson.false[:, 0], lesson.false[:, 1])
    count, chance = len(queries.head), _background(terrain, lesson)
    only_given = bool(given) and settings.binary_scorer
    draws = 0 if only_given else X("BG", 12)
    drawn = rng.choice(size, (count, draws), p=chance)
    listed = Listed.table(np.column_stack([queries.answer, drawn]))
    if given:
        nothing = np.empty(0, np.int64)
        # Negatives of a head with no positive ride with no question, so they become questions of their own.
        lone = np.setdiff1d(lesson.false[:, 0], lesson.true[:, 0])
        lone = rng.permutation(lone)[: count * len(lone) // len(lesson.true) + 1]
        lists = list(listed.entity.reshape(count, -1)) + [nothing] * len(lone)
        queries = queries.extended(lone)
        for i, head in enumerate(queries.head.tolist()):
            lists[i] = np.r_[lists[i], rng.permutation(given.get(head, nothing))[:_MOST_GIVEN_NEGATIVES]]
        listed = Listed(np.r_[0, np.cumsum(list(map(len, lists)))], np.concatenate(lists))
        count = len(lists)
    uniform = rng.random(count)
    true, false = (np.sort(pairs[:, 0] * size + pairs[:, 1]) for pairs in (lesson.true, lesson.false))

    def build(rows: slice) -> tuple[Batch, Evidence | None]:
        asked, extra = queries.take(rows), 0 if only_given else settings.negatives
        was_measured = np.arange(rows.start, rows.stop) < measured
        evidence = gather_evidence(
            terrain,
            ranker.trie,
            ranker.statistics,
            asked,
            listed.take(rows),
            extra,
            uniform[rows],
            was_measured,
        )
        query_of = np.repeat(np.arange(len(asked.head)), np.diff(evidence.row_ptr))
        pair, is_answer = (
            asked.head[query_of] * size + evidence.entity,
            evidence.entity == asked.answer[query_of],
        )
        inclusion = 1 - (1 - evidence.inclusion) * (1 - chance[evidence.entity]) ** draws
        weight = 1 / np.maximum(inclusion, 1e-12)
        if given:
            weight = np.where(_among(pair, false), 1.0, X("UNL", 0.01) * weight ** X("UNP", 1.0))
        weight = np.where(is_answer, 1.0, weight * ~_among(pair, true)).astype(np.float32)
        columns = (torch.from_numpy(column).to(device) for column in (query_of, weight, is_answer))
        batch = Batch(ranker.features(terrain, asked, evidence), *columns, len(asked.head))
        return batch, evidence if rows.start < measured else None

    built = list(parallel_map(build, slices(count, int(np.clip(count // X("NB", 8), 16, X("BS", 64))))))
    return [batch for batch, _ in built], [evidence for _, evidence in built if evidence is not None]


def _among(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    return sorted_keys[np.searchsorted(sorted_keys, keys) % len(sorted_keys)] == keys
