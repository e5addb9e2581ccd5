"""Give each training question a few wrong answers, weighted to stand for all the others."""

import numpy as np

from pyg_dapath.arrays import join, owners, slices, split_by, take
from pyg_dapath.inference.path_model import PathModel
from pyg_dapath.kernels.matches import PathMatches
from pyg_dapath.kernels.queries import Candidates, Queries, open_queries
from pyg_dapath.kernels.scorer_update import Batch
from pyg_dapath.parallel import parallel_map
from pyg_dapath.rules.path_graph import PathGraph
from pyg_dapath.training.context import FitContext
from pyg_dapath.training.split import RelationData

_BACKGROUND_DRAWS = 20
_BITS = 32
_MOST_GIVEN_NEGATIVES = 200
# Beside the user's negatives, all other entities together count as this many, so that they too rank low.
_UNLISTED_NEGATIVES = 0.5
# A rejected fact counts as this many facts that are merely absent.
_REJECTED_WEIGHT = 10.0
# See _emphasis.
_DISGUISED_EMPHASIS = 0.2
_BATCHES_WANTED, _BATCH_SIZES = 64, (16, 64)


def build_batches(
    context: FitContext,
    model: PathModel,
    data: RelationData,
    queries: Queries,
    measured: int,
    rng: np.random.Generator,
) -> tuple[list[Batch], list[PathMatches]]:
    """All batches, and the matches of those that hold the first ``measured`` questions."""
    graph, settings, size = context.union, context.settings, context.graph.original.num_entities
    chance = _background(context.graph.original.degrees()[: len(context.types.code)], data)
    only_given = len(data.false) > 0 and settings.binary_scorer
    draws, extra = (0, 0) if only_given else (_BACKGROUND_DRAWS, settings.negatives)
    # A question's candidates are in its own copy of the graph.
    drawn = (
        rng.choice(len(chance), (len(queries.head), draws), p=chance) + (queries.head // size * size)[:, None]
    )
    listed = Candidates.table(np.column_stack([queries.answer, drawn]))
    if len(data.false):
        queries, listed = _with_given_negatives(queries, listed, data, rng)
    elif len(data.rejected):
        listed = _with_more(listed, queries, data.rejected, rng)
    count = len(queries.head)
    uniform, was_measured = rng.random(count), np.arange(count) < measured
    emphasis = _emphasis(graph, queries)
    emphasis /= emphasis[emphasis > 0].mean()
    true, false, rejected = (np.sort(pairs @ [size, 1]) for pairs in (data.true, data.false, data.rejected))

    def build(rows: slice) -> tuple[Batch, PathMatches | None]:
        asked = take(queries, rows)
        matches = model.gather(graph, asked, listed.take(rows), extra, uniform[rows], was_measured[rows])
        query_of = owners(matches.row_ptr)
        entity, is_answer = matches.entity % size, matches.entity == asked.answer[query_of]
        pair = asked.head[query_of] % size * size + entity
        missed = (1 - matches.inclusion) * (1 - chance[entity]) ** draws
        weight = 1 / np.maximum(1 - missed, 1e-12)
        if len(false):
            weight = np.where(_among(pair, false), 1.0, weight * _UNLISTED_NEGATIVES / size)
        elif len(rejected):
            weight = np.where(_among(pair, rejected), _REJECTED_WEIGHT, weight)
        weight = np.where(is_answer, 1.0, weight * ~_among(pair, true))
        numbers = (x.astype(np.float32) for x in (weight, is_answer, emphasis[rows]))
        batch = Batch(model.features(graph, asked, matches), query_of, *numbers)
        return batch, matches if rows.start < measured else None

    built = list(parallel_map(build, slices(count, int(np.clip(count // _BATCHES_WANTED, *_BATCH_SIZES)))))
    # A batch of heads whose every negative is a fact of the graph has no row.
    return [batch for batch, _ in built if len(batch.weight)], [seen for _, seen in built if seen is not None]


def _emphasis(graph: PathGraph, queries: Queries) -> np.ndarray:
    """How much each question counts.

    A pair whose other edges had to be hidden, to look like the validation facts, is still unlike them.
    """
    index, hidden = graph.original, queries.hidden_original
    merged = graph.merged_type[
        index.group_type[np.searchsorted(index.edge_ptr, hidden.clip(0).astype(np.int32), "right") - 1]
    ]
    own = graph.merged_type[[queries.edge_type[0], index.inverse[queries.edge_type[0]]]]
    is_disguised = ((hidden >= 0) & ~np.isin(merged, own)).any(axis=1)
    return np.where(is_disguised, _DISGUISED_EMPHASIS, 1.0) * (queries.answer >= 0)


def _background(degree: np.ndarray, data: RelationData) -> np.ndarray:
    """A distribution over entities with equal room for hubs, those like the hidden answers, and all."""
    answers = np.bincount(data.true[:, 1], minlength=len(degree))

    def kind(hidden: int) -> np.ndarray:
        """The bit lengths of an entity's degree and of how often it is an answer."""
        return (
            _BITS * np.frexp(np.maximum(degree - hidden, 0))[1] + np.frexp(np.maximum(answers - hidden, 0))[1]
        )

    now = kind(0)
    alike = np.bincount(kind(1), answers, _BITS**2)[now] / np.bincount(now)[now]
    mix = np.sum([part / max(part.sum(), 1) for part in (degree, alike, np.ones(len(degree)))], axis=0)
    return mix / mix.sum()


def _with_given_negatives(
    queries: Queries, listed: Candidates, data: RelationData, rng: np.random.Generator
) -> tuple[Queries, Candidates]:
    """List each head's negatives with its questions. A head with no positive gets a question of its own."""
    lone = rng.permutation(np.setdiff1d(data.false[:, 0], data.true[:, 0]))
    lone = lone[: len(queries.head) * len(lone) // len(data.true) + 1]
    queries = join([queries, open_queries(data.edge_type, lone, queries.hidden.shape[1])])
    return queries, _with_more(listed, queries, data.false, rng)


def _with_more(
    listed: Candidates, queries: Queries, pairs: np.ndarray, rng: np.random.Generator
) -> Candidates:
    """Also list, with each question, the answers that its head has among the pairs."""
    given, nothing = split_by(pairs[:, 0], pairs[:, 1]), np.empty(0, np.int64)
    more = [
        rng.permutation(given.get(head, nothing))[:_MOST_GIVEN_NEGATIVES] for head in queries.head.tolist()
    ]
    query = np.r_[owners(listed.ptr), np.repeat(np.arange(len(more)), list(map(len, more)))]
    order = np.argsort(query, kind="stable")
    return Candidates.of(query[order], np.concatenate([listed.entity, *more])[order], len(more))


def _among(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    return sorted_keys[np.searchsorted(sorted_keys, keys) % len(sorted_keys)] == keys
