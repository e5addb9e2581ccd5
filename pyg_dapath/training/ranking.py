"""Learn one step's ranker: hide each fact in turn, mine paths, draw wrong answers, fit the scorer."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import torch

from pyg_dapath.nn.path_scorer import PathScorer
from pyg_dapath.paths.committee import Committee
from pyg_dapath.paths.features import path_weights
from pyg_dapath.paths.lookup import common_steps, degrees
from pyg_dapath.paths.path_ranker import PathRanker, new_scorer
from pyg_dapath.paths.queries import Queries, hiding_queries
from pyg_dapath.paths.ranker import Ranker
from pyg_dapath.paths.statistics import PathStatistics
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.paths.trie import StepPath
from pyg_dapath.training.batches import build_batches
from pyg_dapath.training.lessons import Lesson
from pyg_dapath.training.mining import MiningSettings, mine_paths, mined_count
from pyg_dapath.training.scoring import ScorerSettings, fit_scorer
from pyg_dapath.training.screening import answer_popularity
from pyg_dapath.training.sharing import find_families

# A profile has the steps commonest among the heads, among the answers, and in the whole graph.
_PROFILE_STEPS = (40, 40, 10)
# How much the user's labels count one by one, beside their order for each head.
_POINTWISE_WEIGHT = 2.0
# Those labels also say more for each question, so the weights need less of a prior.
_LABELLED_L2 = 0.15
# About how many paths reach one candidate, which only sizes batches.
_PATHS_A_CANDIDATE = 4


@dataclass(frozen=True)
class RankerSettings(ScorerSettings, MiningSettings):
    """How each relation and direction is learned."""

    #: How many scorers are learned, each with its own draw of facts, paths and wrong answers, and averaged.
    committee: int = 1
    #: Caps ``max_hops`` for a relation whose examples have negatives. Longer paths fit such labels by luck.
    labelled_hops: int = 3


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
    if len(lesson.false) and not settings.binary_scorer:
        hops = min(settings.max_hops, settings.labelled_hops)
        settings = replace(settings, max_hops=hops, scorer_l2=_LABELLED_L2 * settings.scorer_l2)
    if settings.committee == 1:
        return _learn_member(terrain, lesson, keep, walked, settings, rng, device)
    learned = (
        _learn_member(terrain, lesson, keep, walked, settings, rng, device) for _ in range(settings.committee)
    )
    members, losses = zip(*learned, strict=True)
    return Committee.of(list(members)), float(np.mean(losses))


def _learn_member(
    terrain: Terrain,
    lesson: Lesson,
    keep: np.ndarray | None,
    walked: Counter[StepPath],
    settings: RankerSettings,
    rng: np.random.Generator,
    device: torch.device,
) -> tuple[PathRanker, float]:
    pairs = rng.permutation(lesson.true)
    # An answer with no other edge would teach only that isolated entities are good guesses.
    is_linked = degrees(terrain.stored)[pairs[:, 1]] > 1
    pairs = (pairs[is_linked] if is_linked.any() else pairs)[: settings.training_facts]
    queries = hiding_queries(terrain, lesson.step, pairs[:, 0], pairs[:, 1], keep, rng.random(len(pairs)))
    popularity = answer_popularity(terrain, lesson.true[:, 1], queries.answer)
    paths, statistics, merit = mine_paths(terrain, queries, popularity, walked, settings)
    ranker = _untrained_ranker(terrain, lesson, queries, paths, statistics, settings, rng)
    ranker.scorer.to(device)
    measured = mined_count(len(queries.head), settings)
    batches, evidence = build_batches(terrain, ranker, lesson, queries, measured, settings, rng)
    pointwise = 1.0 if settings.binary_scorer else _POINTWISE_WEIGHT * bool(len(lesson.false))
    families = find_families(paths, statistics, merit)
    loss = fit_scorer(ranker.scorer, batches, families, pointwise, settings, rng)
    # Half precision halves the model file, and rounding now makes the saved model the same as this one.
    ranker.scorer.half().float()

    lost, uses = np.zeros((2, len(ranker.paths)))
    for batch, seen in zip(batches, evidence, strict=False):
        _, path, weight = path_weights(ranker.scorer, batch.features, seen, batch.is_answer > 0)
        lost += np.bincount(path, weight, len(lost))
        uses += np.bincount(path, minlength=len(lost))
    ranker.weights = (lost / np.maximum(uses, 1)).astype(np.float32)
    return ranker, loss


def _untrained_ranker(
    terrain: Terrain,
    lesson: Lesson,
    queries: Queries,
    paths: list[StepPath],
    statistics: PathStatistics,
    settings: RankerSettings,
    rng: np.random.Generator,
) -> PathRanker:
    stored, step, count = terrain.stored, lesson.step, len(queries.head)
    groups = queries.head, queries.answer, rng.integers(stored.num_entities, size=count)
    common = (common_steps(stored, *group) for group in zip(groups, _PROFILE_STEPS, strict=True))
    profile_steps = np.unique(np.concatenate([[step, step ^ 1], *common]))
    loops = bool((lesson.true[:, 0] == lesson.true[:, 1]).any())
    scorer = new_scorer(settings.binary_scorer, len(paths), len(profile_steps))
    scorer.reset_parameters(torch.Generator().manual_seed(int(rng.integers(2**62))))
    with torch.no_grad():
        # Start from what nearly always holds: the head is not its own answer, and frequent answers recur.
        scorer.path_weight.view(-1)[0] = 0.0 if loops else -8.0
        if isinstance(scorer, PathScorer):
            column = 1 + int(np.searchsorted(profile_steps, step ^ 1))
            scorer.profile_weight[column, :, 0] = torch.tensor([1.0, 2.0])
    reached = float(statistics.reach.sum()) / mined_count(count, settings) / _PATHS_A_CANDIDATE
    return PathRanker(
        step=step,
        paths=paths,
        statistics=statistics,
        weights=np.zeros(len(paths), np.float32),
        floor=settings.probability_floor,
        profile_steps=profile_steps,
        scorer=scorer,
        mean_reached=min(reached + 1, stored.num_entities),
        loops=loops,
    )
