"""Give each training question a few wrong answers, weighted to stand for all the others."""

import numpy as np

from pyg_dapath.arrays import join, owners, places, split_by, take
from pyg_dapath.inference.path_model import PathModel
from pyg_dapath.kernels.matches import PathMatches
from pyg_dapath.kernels.queries import Candidates, Queries, grouped, open_queries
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
# See _emphasis.
_DISGUISED_EMPHASIS = 0.2
# See _groups.
_ANSWERS_A_HIDDEN_ONE, _LARGEST_GROUP = 6, 8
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
    facts, emphasis = queries, _emphasis(graph, queries)
    emphasis /= emphasis[emphasis > 0].mean()
    group = np.arange(len(facts.head))
    if not (len(data.false) or settings.binary_scorer):
        order, group = _groups(facts.head, measured)
        facts, emphasis = take(facts, order), emphasis[order]
        queries = grouped(facts, group)
    # A question's candidates are in its own copy of the graph.
    drawn = rng.choice(len(chance), (len(queries.head), draws), p=chance)
    table = np.column_stack([queries.ends[:, 1:], drawn + (queries.head // size * size)[:, None]])
    listed = Candidates.of(np.nonzero(table >= 0)[0], table[table >= 0], len(table))
    if len(data.false):
        queries, listed = _with_given_negatives(queries, listed, data, rng)
    count = len(queries.head)
    uniform, was_measured = rng.random(count), np.arange(count) < measured
    true, false = (np.sort(pairs @ [size, 1]) for pairs in (data.true, data.false))
    first_fact = np.r_[0, np.cumsum(np.bincount(group, minlength=count).clip(1))]

    def build(rows: slice) -> tuple[Batch, PathMatches | None]:
        asked, shown = take(queries, rows), listed.take(rows)
        matches = model.gather(graph, asked, shown, extra, uniform[rows], was_measured[rows])
        entity, own = matches.entity % size, slice(*np.searchsorted(group, [rows.start, rows.stop]))
        pair = asked.head[owners(matches.row_ptr)] % size * size + entity
        missed = (1 - matches.inclusion) * (1 - chance[entity]) ** draws
        weight = 1 / np.maximum(1 - missed, 1e-12)
        if len(false):
            weight = np.where(_among(pair, false), 1.0, weight * _UNLISTED_NEGATIVES / size)
        answers = matches.listed_row[shown.ptr[group[own] - rows.start] + places(group[own])]
        weight = (weight * ~_among(pair, true)).astype(np.float32)
        is_answer, counts = np.zeros((2, len(pair)), np.float32)
        weight[answers], is_answer[answers], counts[answers] = 1.0, 1.0, emphasis[own]
        stands_for = int(first_fact[rows.stop] - first_fact[rows.start])
        batch = Batch(
            model.features(graph, asked, matches), matches.row_ptr, weight, is_answer, counts, stands_for
        )
        return batch, matches if rows.start < measured else None

    batch_of = first_fact[:-1] // np.clip(first_fact[-1] // _BATCHES_WANTED, *_BATCH_SIZES)
    starts = np.unique(batch_of, return_index=True)[1].tolist()
    built = list(parallel_map(build, list(map(slice, starts, [*starts[1:], count]))))
    # A batch of heads whose every negative is a fact of the graph has no row.
    return [batch for batch, _ in built if len(batch.weight)], [seen for _, seen in built if seen is not None]


def _groups(heads: np.ndarray, alone: int) -> tuple[np.ndarray, np.ndarray]:
    """An order of the facts, and their groups in that order. The first few each stay alone, and first.

    A head with many answers hides several at once, so that one question serves them all.
    """
    _, head, count = np.unique(heads, return_inverse=True, return_counts=True)
    rest = alone + np.argsort(head[alone:], kind="stable")
    size = np.minimum(1 + count[head[rest]] // _ANSWERS_A_HIDDEN_ONE, _LARGEST_GROUP)
    leader = np.arange(len(heads))
    leader[rest] = rest[np.arange(len(rest)) - places(head[rest]) % size]
    order = np.argsort(leader, kind="stable")
    return order, np.unique(leader[order], return_inverse=True)[1]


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
