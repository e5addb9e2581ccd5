"""Give each training question a few wrong answers, weighted to stand for all the others."""

import numpy as np

from pyg_dapath.parallel import parallel_map, slices
from pyg_dapath.paths.evidence import Evidence, gather_evidence
from pyg_dapath.paths.lookup import degrees, split_by
from pyg_dapath.paths.path_ranker import PathRanker
from pyg_dapath.paths.queries import Listed, Queries
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.training.lessons import Lesson
from pyg_dapath.training.scorer_updates import Batch
from pyg_dapath.training.scoring import ScorerSettings

_BACKGROUND_DRAWS = 20
_MOST_GIVEN_NEGATIVES = 200
# Beside the user's negatives, all other entities together count as this many, so that they too rank low.
_UNLISTED_NEGATIVES = 0.5
# See _emphasis.
_DISGUISED_EMPHASIS = 0.2
_BATCHES_WANTED, _BATCH_SIZES = 64, (16, 64)


def build_batches(
    terrain: Terrain,
    ranker: PathRanker,
    lesson: Lesson,
    queries: Queries,
    measured: int,
    settings: ScorerSettings,
    rng: np.random.Generator,
) -> tuple[list[Batch], list[Evidence]]:
    """All batches, and the evidence of those that hold the first ``measured`` questions."""
    size, chance = terrain.stored.num_entities, _background(terrain, lesson)
    only_given = len(lesson.false) > 0 and settings.binary_scorer
    draws, extra = (0, 0) if only_given else (_BACKGROUND_DRAWS, settings.negatives)
    listed = Listed.table(
        np.column_stack([queries.answer, rng.choice(size, (len(queries.head), draws), p=chance)])
    )
    if len(lesson.false):
        queries, listed = _with_given_negatives(queries, listed, lesson, rng)
    count = len(queries.head)
    uniform, was_measured = rng.random(count), np.arange(count) < measured
    emphasis = _emphasis(terrain, queries)
    emphasis /= emphasis[emphasis > 0].mean()
    true, false = (np.sort(pairs[:, 0] * size + pairs[:, 1]) for pairs in (lesson.true, lesson.false))

    def build(rows: slice) -> tuple[Batch, Evidence | None]:
        asked = queries.take(rows)
        evidence = gather_evidence(
            terrain,
            ranker.trie,
            ranker.statistics,
            asked,
            listed.take(rows),
            extra,
            uniform[rows],
            was_measured[rows],
        )
        query_of = np.repeat(np.arange(len(asked.head)), np.diff(evidence.row_ptr))
        pair, is_answer = (
            asked.head[query_of] * size + evidence.entity,
            evidence.entity == asked.answer[query_of],
        )
        missed = (1 - evidence.inclusion) * (1 - chance[evidence.entity]) ** draws
        weight = 1 / np.maximum(1 - missed, 1e-12)
        if len(false):
            weight = np.where(_among(pair, false), 1.0, weight * _UNLISTED_NEGATIVES / size)
        weight = np.where(is_answer, 1.0, weight * ~_among(pair, true))
        numbers = (x.astype(np.float32) for x in (weight, is_answer, emphasis[rows]))
        batch = Batch(ranker.features(terrain, asked, evidence), query_of, *numbers)
        return batch, evidence if rows.start < measured else None

    built = list(parallel_map(build, slices(count, int(np.clip(count // _BATCHES_WANTED, *_BATCH_SIZES)))))
    # A batch of heads whose every negative is a fact of the graph has no row.
    return [batch for batch, _ in built if len(batch.weight)], [seen for _, seen in built if seen is not None]


def _emphasis(terrain: Terrain, queries: Queries) -> np.ndarray:
    """How much each question counts.

    A pair whose other edges had to be hidden, to look like the validation facts, is still unlike them.
    """
    hidden = queries.hidden_stored
    is_disguised = ((hidden >= 0) & (terrain.merged[hidden] != terrain.merged[queries.step])).any(axis=1)
    return np.where(is_disguised, _DISGUISED_EMPHASIS, 1.0) * (queries.answer >= 0)


def _background(terrain: Terrain, lesson: Lesson) -> np.ndarray:
    """A distribution over entities with equal room for hubs, those like the hidden answers, and all."""
    degree = degrees(terrain.stored)
    answers = np.bincount(lesson.true[:, 1], minlength=len(degree))

    def kind(hidden: int) -> np.ndarray:
        """The bit lengths of an entity's degree and of how often it is an answer."""
        return 32 * np.frexp(np.maximum(degree - hidden, 0))[1] + np.frexp(np.maximum(answers - hidden, 0))[1]

    now = kind(0)
    alike = np.bincount(kind(1), answers, 32 * 32)[now] / np.bincount(now)[now]
    mix = np.sum([part / max(part.sum(), 1) for part in (degree, alike, np.ones(len(degree)))], axis=0)
    return mix / mix.sum()


def _with_given_negatives(
    queries: Queries, listed: Listed, lesson: Lesson, rng: np.random.Generator
) -> tuple[Queries, Listed]:
    """List each head's negatives with its questions. A head with no positive gets a question of its own."""
    given, nothing = split_by(lesson.false[:, 0], lesson.false[:, 1]), np.empty(0, np.int64)
    lone = rng.permutation(np.setdiff1d(lesson.false[:, 0], lesson.true[:, 0]))
    lone = lone[: len(queries.head) * len(lone) // len(lesson.true) + 1]
    drawn = [*listed.entity.reshape(len(queries.head), -1), *[nothing] * len(lone)]
    queries = queries.extended(lone)
    lists = [
        np.r_[others, rng.permutation(given.get(head, nothing))[:_MOST_GIVEN_NEGATIVES]]
        for head, others in zip(queries.head.tolist(), drawn, strict=True)
    ]
    return queries, Listed(np.r_[0, np.cumsum(list(map(len, lists)))], np.concatenate(lists))


def _among(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    return sorted_keys[np.searchsorted(sorted_keys, keys) % len(sorted_keys)] == keys
