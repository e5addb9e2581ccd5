"""What the paths say about each candidate of a batch of questions."""

from typing import NamedTuple

import numpy as np

from pyg_dapath.parallel import kernel, subroutine
from pyg_dapath.paths.follow import Trail, follow, mark_known, new_trail
from pyg_dapath.paths.queries import Queries, Terrain
from pyg_dapath.paths.statistics import PathStatistics
from pyg_dapath.paths.trie import Trie

#: ``extra`` for every entity that a path reaches.
ALL_REACHED = -1

# Unseen misses added to a path's record, so that two hits in two tries is not certainty.
_PRIOR_MISSES = 4.0


class Evidence(NamedTuple):
    """A *row* is one candidate of one question, a *run* one path of one question, an *entry* both."""

    row_ptr: np.ndarray  # [questions + 1]
    entity: np.ndarray  # [rows]
    inclusion: np.ndarray  # [rows] the chance that the row was drawn from among those reached
    listed_row: np.ndarray  # [listed] the row of each listed candidate, or -1 if it was left out
    path: np.ndarray  # [runs]
    support: np.ndarray  # [runs] the path's support, without this question
    precision: np.ndarray  # [runs] the path's smoothed precision, without this question
    peak: np.ndarray  # [runs] the path's largest strength for this question
    entry_ptr: np.ndarray  # [runs + 1]
    row: np.ndarray  # [entries]
    strength: np.ndarray  # [entries] the root of the random-walk probability

    @classmethod
    def without_paths(cls, entities: np.ndarray) -> "Evidence":
        """One question, none of whose candidates is reached."""
        ids, numbers, start = np.empty(0, np.int32), np.empty(0, np.float32), np.zeros(1, np.int32)
        rows = np.array([0, len(entities)]), entities.astype(np.int32), numbers, np.empty(0, np.int64)
        return cls(*rows, ids, numbers, numbers, numbers, start, ids, numbers)


class Listed(NamedTuple):
    """Candidates that get a row whether or not a path reaches them."""

    ptr: np.ndarray  # [questions + 1]
    entity: np.ndarray  # [listed]

    @classmethod
    def table(cls, entities: np.ndarray) -> "Listed":
        """From ``[questions, k]`` ids."""
        return cls(np.arange(len(entities) + 1) * entities.shape[1], entities.astype(np.int64).ravel())

    def take(self, rows: slice) -> "Listed":
        ptr = self.ptr[rows.start : rows.stop + 1]
        return Listed(ptr - ptr[0], self.entity[ptr[0] : ptr[-1]])


def gather_evidence(
    terrain: Terrain,
    trie: Trie,
    statistics: PathStatistics,
    queries: Queries,
    listed: Listed,
    extra: int,
    draws: np.ndarray | None = None,
    measured: np.ndarray | None = None,
) -> Evidence:
    """Follow the paths, and keep what they say about the listed candidates and about ``extra`` others.

    Args:
        extra: :data:`ALL_REACHED`, or about how many reached entities to draw, the likelier ones more often.
        draws: One uniform number for each question. Giving it means training: known answers get no row.
        measured: Whether each question is among those behind ``statistics``, and so must be taken out.
    """
    count = len(queries.head)
    return Evidence(
        *_gather(
            terrain,
            trie,
            statistics,
            queries,
            listed,
            extra,
            np.zeros(0) if draws is None else draws,
            np.zeros(count, bool) if measured is None else measured,
            new_trail(terrain.walked, trie),
        )
    )


@subroutine
def _grown(array: np.ndarray, used: int, more: int) -> np.ndarray:
    if used + more <= len(array):
        return array
    larger = np.empty(3 * (used + more), array.dtype)
    for i in range(used):
        larger[i] = array[i]
    return larger


@subroutine
def _rate_runs(
    trail: Trail,
    runs: int,
    statistics: PathStatistics,
    head: int,
    answer: int,
    measured: bool,
    out: np.ndarray,
) -> None:
    """Write each run's support, precision and largest probability to ``out``."""
    for run in range(runs):
        support, reach = statistics.support[trail.path[run]], statistics.reach[trail.path[run]]
        peak = np.float32(0)
        for entry in range(trail.ptr[run], trail.ptr[run + 1]):
            peak = max(peak, trail.probability[np.uint64(entry)])
        if measured:
            for entry in range(trail.ptr[run], trail.ptr[run + 1]):
                entity = trail.entity[np.uint64(entry)]
                support -= np.float32(entity == answer)
                reach -= np.float32((trail.known_for[entity] != head + 1) | (entity == answer))
        out[run, 0], out[run, 1], out[run, 2] = support, support / (max(reach, support) + _PRIOR_MISSES), peak


@subroutine
def _weigh_reached(
    trail: Trail, runs: int, ratings: np.ndarray, reached: np.ndarray, vote: np.ndarray
) -> int:
    """List the reached entities, with a rough score for each in ``vote``."""
    count = 0
    for run in range(runs):
        scale = ratings[run, 1] / ratings[run, 2]
        for entry in range(trail.ptr[run], trail.ptr[run + 1]):
            entity = trail.entity[np.uint64(entry)]
            reached[count] = entity
            count += vote[entity] == 0
            vote[entity] += scale * trail.probability[np.uint64(entry)] + np.float32(1e-9)
    return count


@kernel
def _gather(
    terrain: Terrain,
    trie: Trie,
    statistics: PathStatistics,
    queries: Queries,
    listed: Listed,
    extra: int,
    draws: np.ndarray,
    measured: np.ndarray,
    trail: Trail,
) -> tuple[np.ndarray, ...]:
    entities, count, training = len(trail.carried), len(queries.head), len(draws) > 0
    row_ptr, listed_row = np.zeros(count + 1, np.int64), np.empty(len(listed.entity), np.int64)
    entity, inclusion = np.empty(0, np.int32), np.empty(0, np.float32)
    path, entry_ptr = np.empty(0, np.int32), np.zeros(1, np.int32)
    support, precision, peak = np.empty(0, np.float32), np.empty(0, np.float32), np.empty(0, np.float32)
    row, strength = np.empty(0, np.int32), np.empty(0, np.float32)
    # 1 + the entity's latest row; rows only grow, so earlier questions need no clearing.
    row_after = np.zeros(entities, np.int32)
    vote, reached = np.zeros(entities, np.float32), np.empty(entities + 1, np.uint32)
    ratings = np.empty((len(trie.step), 3), np.float32)
    rows, kept_runs, entries = 0, 0, 0
    for query in range(count):
        head, answer, first_row = queries.head[query], queries.answer[query], rows
        runs = follow(terrain.walked, trie, queries, query, trail)
        if training:
            mark_known(terrain.stored, queries, query, trail.known_for)
        _rate_runs(trail, runs, statistics, head, answer, measured[query], ratings)
        found = np.int64(trail.ptr[runs])
        room = listed.ptr[query + 1] - listed.ptr[query] + min(found, entities)
        entity, inclusion = _grown(entity, rows, room), _grown(inclusion, rows, room)

        for i in range(listed.ptr[query], listed.ptr[query + 1]):
            candidate = listed.entity[i]
            if trail.known_for[candidate] == head + 1 and candidate != answer:
                listed_row[i] = -1
                continue
            if row_after[candidate] <= first_row:
                entity[rows], inclusion[rows], row_after[candidate] = candidate, 0.0, rows + 1
                rows += 1
            listed_row[i] = row_after[candidate] - 1

        if extra > 0:
            distinct = _weigh_reached(trail, runs, ratings, reached, vote)
            total, candidates = 0.0, 0
            for i in range(distinct):
                if trail.known_for[reached[i]] == head + 1 or reached[i] == answer:
                    vote[reached[i]] = 0.0
                total += vote[reached[i]]
                candidates += vote[reached[i]] > 0
            # Systematic sampling: one draw, then every time the running sum of chances passes a whole number.
            passed = draws[query]
            for i in range(distinct):
                other = reached[i]
                if vote[other] > 0:
                    chance = min(1.0, extra * (0.75 * vote[other] / total + 0.25 / candidates))
                    chance = 1.0 if candidates <= extra else chance
                    vote[other] = 0.0
                    passed += chance
                    if passed >= 1.0:
                        passed -= 1.0
                        if row_after[other] <= first_row:
                            entity[rows], row_after[other] = other, rows + 1
                            rows += 1
                    if row_after[other] > first_row:
                        inclusion[row_after[other] - 1] = chance

        path, entry_ptr = _grown(path, kept_runs, runs), _grown(entry_ptr, kept_runs + 1, runs)
        support, precision = _grown(support, kept_runs, runs), _grown(precision, kept_runs, runs)
        peak = _grown(peak, kept_runs, runs)
        row, strength = _grown(row, entries, found), _grown(strength, entries, found)
        for run in range(runs):
            for entry in range(trail.ptr[run], trail.ptr[run + 1]):
                other = trail.entity[np.uint64(entry)]
                if row_after[other] <= first_row:
                    if extra != ALL_REACHED:
                        continue
                    entity[rows], inclusion[rows], row_after[other] = other, 1.0, rows + 1
                    rows += 1
                row[np.uint64(entries)] = row_after[other] - 1
                strength[np.uint64(entries)] = np.sqrt(trail.probability[np.uint64(entry)])
                entries += 1
            if entries > entry_ptr[kept_runs]:
                path[kept_runs], support[kept_runs] = trail.path[run], ratings[run, 0]
                precision[kept_runs], peak[kept_runs] = ratings[run, 1], np.sqrt(ratings[run, 2])
                kept_runs += 1
                entry_ptr[kept_runs] = entries
        row_ptr[query + 1] = rows
    return (
        row_ptr,
        entity[:rows],
        inclusion[:rows],
        listed_row,
        path[:kept_runs],
        support[:kept_runs],
        precision[:kept_runs],
        peak[:kept_runs],
        entry_ptr[: kept_runs + 1],
        row[:entries],
        strength[:entries],
    )
