"""What the paths say about each candidate of a batch of questions."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.kernels.compile import array_subroutine, kernel, subroutine, unsigned
from pyg_dapath.kernels.follow import Frontier, follow, new_frontier, warn_of_overflow
from pyg_dapath.kernels.lookup import GraphArrays
from pyg_dapath.kernels.queries import Candidates, Queries, mark_known
from pyg_dapath.kernels.scratch import Scratch
from pyg_dapath.kernels.statistics import PathStatistics, smoothed_precision
from pyg_dapath.kernels.trie import Trie

#: ``extra`` for every entity that a path reaches.
ALL_REACHED = -1

# This share of the wrong answers is drawn evenly, and the rest by the precision of their paths.
_EVEN_SHARE = 0.25


class PathMatches(NamedTuple):
    """A *row* is one candidate of one question, a *run* one path of one question, an *entry* both."""

    row_ptr: np.ndarray  # [questions + 1]
    entity: np.ndarray  # [rows]
    inclusion: np.ndarray  # [rows] in training, the chance that the row was drawn from among those reached
    listed_row: np.ndarray  # [listed] the row of each listed candidate, or -1 if it was left out
    path: np.ndarray  # [runs]
    support: np.ndarray  # [runs] the path's support, without this question
    precision: np.ndarray  # [runs] the path's smoothed precision, without this question
    peak: np.ndarray  # [runs, 2] the path's largest strengths for this question
    entry_ptr: np.ndarray  # [runs + 1]
    row: np.ndarray  # [entries]
    strength: np.ndarray  # [entries, 2] the roots of the random-walk probabilities from the head, and back

    @classmethod
    def without_paths(cls, entities: np.ndarray) -> "PathMatches":
        """One question, none of whose candidates is reached."""
        ids, numbers, pairs = np.empty(0, np.int32), np.empty(0, np.float32), np.empty((0, 2), np.float32)
        rows = (
            np.array([0, len(entities)], np.int64),
            entities.astype(np.int32),
            numbers,
            np.empty(0, np.int64),
        )
        return cls(*rows, ids, numbers, numbers, pairs, np.zeros(1, np.int32), ids, pairs)


def match_paths(
    graph: GraphArrays,
    scratch: Scratch,
    trie: Trie,
    statistics: PathStatistics,
    queries: Queries,
    listed: Candidates,
    extra: int,
    draws: np.ndarray | None = None,
    measured: np.ndarray | None = None,
) -> PathMatches:
    """Follow the paths, and keep what they say about the listed candidates and about ``extra`` others.

    Args:
        extra: :data:`ALL_REACHED`, or about how many reached entities to draw, the likelier ones more often.
        draws: One uniform number for each question. Giving it means training: of the known answers,
            only the hidden ones get a row.
        measured: Whether each question is among those behind ``statistics``, and so must be taken out.
    """
    training = np.zeros(0) if draws is None else draws
    measured = np.zeros(len(queries.head), bool) if measured is None else measured
    frontier = new_frontier(trie, scratch)
    columns = _gather(graph, trie, statistics, queries, listed, extra, training, measured, frontier, scratch)
    warn_of_overflow(frontier)
    found = PathMatches(*columns)
    if draws is None:
        return found
    # Training keeps its matches, so it should not hold on to the buffers' spare room.
    return PathMatches(*(column.copy() for column in found))


@kernel
def dilution(matches: PathMatches, growth: float) -> np.ndarray:
    """How many times less each row's best path says in a graph that has grown, as it now reaches more.

    Of ``n`` entities that a path reaches, about one at most is the missing answer.
    """
    learned, now = np.zeros((2, len(matches.entity)), np.float32)
    for run in range(len(matches.path)):
        first, last, precision = matches.entry_ptr[run], matches.entry_ptr[run + 1], matches.precision[run]
        diluted = max(min(precision, 1 / (last - first)), precision / growth)
        for row in matches.row[first:last]:
            learned[row], now[row] = max(learned[row], precision), max(now[row], diluted)
    for row in range(len(now)):
        now[row] = learned[row] / now[row] if now[row] > 0 else growth
    return now


@array_subroutine
def _grown(array: np.ndarray, used: int, more: int) -> np.ndarray:
    if used + more <= len(array):
        return array
    larger = np.empty(3 * (used + more), array.dtype)
    for i in range(used):
        larger[i] = array[i]
    return larger


@subroutine
def _rate_runs(
    frontier: Frontier,
    runs: int,
    statistics: PathStatistics,
    answer: int,
    measured: bool,
    out: np.ndarray,
) -> None:
    """Write each run's support and precision to ``out``."""
    for run in range(runs):
        support, reach = statistics.support[frontier.path[run]], statistics.reach[frontier.path[run]]
        hits = candidates = 0
        if measured:
            for entity in frontier.entity[frontier.span[run, 0] : frontier.span[run, 1]]:
                hits += entity == answer
                candidates += (not frontier.is_known[entity]) | (entity == answer)
        out[run, 0] = support - hits
        out[run, 1] = smoothed_precision(support - hits, max(reach - candidates, support - hits))


@subroutine
def _drawing_chances(
    frontier: Frontier,
    runs: int,
    ratings: np.ndarray,
    answer: int,
    wanted: int,
    reached: np.ndarray,
    chance: np.ndarray,
) -> int:
    """List the wrong entities reached, and give them chances that add up to about ``wanted``."""
    count = 0
    for run in range(runs):
        scale = ratings[run, 1] / frontier.peak[run, 0]
        for entry in range(frontier.span[run, 0], frontier.span[run, 1]):
            entity = frontier.entity[entry]
            reached[unsigned(count)] = entity
            count += chance[entity] == 0
            chance[entity] += scale * frontier.probability[entry, 0] + np.float32(1e-9)
    total, wrong = 0.0, 0
    for entity in reached[:count]:
        is_wrong = (not frontier.is_known[entity]) & (entity != answer)
        chance[entity] *= is_wrong
        reached[unsigned(wrong)] = entity
        total, wrong = total + chance[entity], wrong + is_wrong
    slope = np.float32(wanted * (1 - _EVEN_SHARE) / total)
    even = np.float32(1 if wrong <= wanted else wanted * _EVEN_SHARE / wrong)
    for entity in reached[:wrong]:
        chance[entity] = min(slope * chance[entity] + even, np.float32(1))
    return wrong


@kernel
def _gather(
    graph: GraphArrays,
    trie: Trie,
    statistics: PathStatistics,
    queries: Queries,
    listed: Candidates,
    extra: int,
    draws: np.ndarray,
    measured: np.ndarray,
    frontier: Frontier,
    scratch: Scratch,
) -> tuple[np.ndarray, ...]:
    entities, count = len(frontier.is_known), len(queries.head)
    row_ptr, listed_row = np.zeros(count + 1, np.int64), np.empty(len(listed.entity), np.int64)
    entity, inclusion = np.empty(0, np.int32), np.empty(0, np.float32)
    path, entry_ptr = np.empty(0, np.int32), np.zeros(1, np.int32)
    support, precision, peak = np.empty(0, np.float32), np.empty(0, np.float32), np.empty(0, np.float32)
    row, strength = np.empty(0, np.int32), np.empty(0, np.float32)
    # 1 + the entity's latest row; rows only grow, so earlier questions need no clearing.
    row_after, chance = scratch.place, scratch.chance
    reached = np.empty(entities + 1 if extra > 0 else 0, np.uint32)
    ratings = np.empty((len(trie.edge_type), 2), np.float32)
    rows, kept_runs, entries = 0, 0, 0
    for query in range(count):
        answer, first_row = queries.answer[query], rows
        runs = follow(graph, trie, queries, query, frontier)
        if len(draws):
            mark_known(graph.original, queries, query, frontier.is_known)
        _rate_runs(frontier, runs, statistics, answer, measured[query], ratings)
        found = int(frontier.span[runs - 1, 1]) if runs else 0
        room = listed.ptr[query + 1] - listed.ptr[query] + min(found, entities) + queries.ends.shape[1] + 1
        entity, inclusion = _grown(entity, rows, room), _grown(inclusion, rows, room)

        for i in range(listed.ptr[query], listed.ptr[query + 1]):
            candidate = listed.entity[i]
            if (
                frontier.is_known[candidate]
                and candidate != answer
                and candidate not in queries.ends[query, 1:]
            ):
                listed_row[i] = -1
                continue
            if row_after[candidate] <= first_row:
                entity[rows], inclusion[rows], row_after[candidate] = candidate, 0.0, rows + 1
                rows += 1
            listed_row[i] = row_after[candidate] - 1

        for end in queries.ends[query] if extra == ALL_REACHED else queries.ends[query, :0]:
            # It has lost an edge, so it no longer scores as it does for other questions.
            if end >= 0 and row_after[end] <= first_row:
                entity[rows], row_after[end] = end, rows + 1
                rows += 1

        if extra > 0:
            # Systematic sampling: one draw, then every time the running sum of chances passes a whole number.
            passed = draws[query]
            for other in reached[: _drawing_chances(frontier, runs, ratings, answer, extra, reached, chance)]:
                passed += chance[other]
                if passed >= 1.0:
                    passed -= 1.0
                    if row_after[other] <= first_row:
                        entity[rows], row_after[other] = other, rows + 1
                        rows += 1
                if row_after[other] > first_row:
                    inclusion[row_after[other] - 1] = chance[other]
                chance[other] = 0.0

        path, entry_ptr = _grown(path, kept_runs, runs), _grown(entry_ptr, kept_runs + 1, runs)
        support, precision = _grown(support, kept_runs, runs), _grown(precision, kept_runs, runs)
        peak = _grown(peak, 2 * kept_runs, 2 * runs)
        row, strength = _grown(row, entries, found + 1), _grown(strength, 2 * entries, 2 * found)
        for run in range(runs):
            first = unsigned(entries)
            # The rows are counted, not branched on, and hold their entries' places until the second loop.
            for entry in range(frontier.span[run, 0], frontier.span[run, 1]):
                other = frontier.entity[entry]
                is_new = row_after[other] <= first_row
                if extra == ALL_REACHED:
                    entity[unsigned(rows)], rows = other, rows + is_new
                    row_after[other] = max(row_after[other], rows * is_new)
                row[unsigned(entries)] = entry
                entries += (extra == ALL_REACHED) | (not is_new)
            for kept in range(first, unsigned(entries)):
                entry = unsigned(row[kept])
                row[kept] = row_after[frontier.entity[entry]] - 1
                for way in range(2):
                    strength[unsigned(kept + kept + unsigned(way))] = np.sqrt(
                        frontier.probability[entry, way]
                    )
            if entries > entry_ptr[kept_runs]:
                path[kept_runs] = frontier.path[run]
                support[kept_runs], precision[kept_runs] = ratings[run, 0], ratings[run, 1]
                for way in range(2):
                    peak[2 * kept_runs + way] = np.sqrt(frontier.peak[run, way])
                kept_runs += 1
                entry_ptr[kept_runs] = entries
        row_ptr[query + 1] = rows
    for other in entity[:rows]:
        row_after[other] = 0
    if len(draws):
        mark_known(graph.original, queries, count, frontier.is_known)
    return (
        row_ptr,
        entity[:rows],
        inclusion[:rows],
        listed_row,
        path[:kept_runs],
        support[:kept_runs],
        precision[:kept_runs],
        peak[: 2 * kept_runs].reshape((kept_runs, 2)),
        entry_ptr[: kept_runs + 1],
        row[:entries],
        strength[: 2 * entries].reshape((entries, 2)),
    )
