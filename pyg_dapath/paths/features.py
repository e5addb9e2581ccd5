"""Turn the evidence of paths, and the profiles of entities, into a scorer's input."""

import numpy as np
import torch

from pyg_dapath.graph import Index
from pyg_dapath.nn.features import VOTES, Features, Profiles, Runs
from pyg_dapath.nn.path_scorer import BinaryPathScorer, PathScorer
from pyg_dapath.parallel import kernel, prefetch
from pyg_dapath.paths.evidence import Evidence
from pyg_dapath.paths.queries import Queries, hidden_end
from pyg_dapath.paths.terrain import Terrain

# A path with this much support has half the say of a well-attested one.
_HALF_SUPPORT = 3.0
# Precisions below this all count as about nothing.
_LEAST_PRECISION = 1e-3
_POWERS = np.array([1, 2, 4, 2], np.float32)


def build_features(
    terrain: Terrain, profile_steps: np.ndarray, queries: Queries, evidence: Evidence
) -> Features:
    """``profile_steps`` are the steps whose degrees make up a profile, after the total degree."""
    column_of = np.zeros(terrain.stored.num_steps, np.int32)
    column_of[profile_steps] = np.arange(1, len(profile_steps) + 1)
    with terrain.scratch() as scratch:
        profile_of, entities, asked_by = _distinct(evidence.row_ptr, evidence.entity, queries, scratch.place)
    ptr, column, degree = _profiles(terrain.stored, column_of, queries, entities, asked_by)
    strength = np.log(degree, out=degree)
    strength /= 2
    # The empty path marks the head itself, which matters most where it is never the answer.
    gate = np.where(evidence.path == 0, 1, evidence.support / (evidence.support + _HALF_SUPPORT))
    paths = Runs(
        len(evidence.entity),
        evidence.path,
        gate,
        evidence.peak,
        evidence.entry_ptr,
        evidence.row,
        evidence.strength,
    )
    return Features(paths, _log_scaled(_tally(evidence)), Profiles(ptr, column, strength), profile_of)


def path_weights(
    scorer: PathScorer | BinaryPathScorer, features: Features, evidence: Evidence, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each path to each ``wanted`` row: the row, the path, and the logit lost without it."""
    entries = np.flatnonzero(wanted[evidence.row])
    row, alone = evidence.row[entries], np.arange(len(entries), dtype=np.int32)
    ptr, strength = np.searchsorted(entries, evidence.entry_ptr).astype(np.int32), evidence.strength[entries]
    # With a row for each entry, sums over paths become each path's own part of the sum.
    own_runs = features.paths._replace(rows=len(row), ptr=ptr, row=alone, strength=strength)
    own_votes = _tally(evidence._replace(entity=alone, entry_ptr=ptr, row=alone, strength=strength))
    other_votes = np.stack([np.bincount(row, own)[row] - own for own in own_votes.T], axis=1).clip(0)
    votes = _log_scaled(other_votes.astype(np.float32))
    without = features._replace(votes=votes, profile_of=features.profile_of[row])
    with torch.no_grad():
        pooled = scorer.pool_paths(features.paths)
        owner = torch.from_numpy(row).to(pooled.device)
        remaining = scorer.read(pooled[owner] - scorer.pool_paths(own_runs), without)
        lost = scorer.read(pooled, features)[owner] - remaining
    return row, np.repeat(evidence.path, np.diff(ptr)), lost.cpu().numpy()


def _log_scaled(votes: np.ndarray) -> np.ndarray:
    """Each sum of k-th powers, from 0 for no path to about 1 for a certain one. Works in place."""
    _scale_columns(votes, np.float32(_LEAST_PRECISION) ** -_POWERS, 1.0)
    np.log(votes, out=votes)
    _scale_columns(votes, 1 / (_POWERS * -np.log(np.float32(_LEAST_PRECISION))), 0.0)
    return votes


@kernel
def _scale_columns(votes: np.ndarray, factor: np.ndarray, shift: float) -> None:
    """NumPy broadcasts slowly over so few columns."""
    for row in range(len(votes)):
        for vote in range(VOTES):
            votes[row, vote] = votes[row, vote] * factor[vote] + np.float32(shift)


@kernel
def _tally(evidence: Evidence) -> np.ndarray:
    """Sum each row's precisions, their squares and fourth powers, and squares times relative probability."""
    votes = np.zeros((len(evidence.entity), VOTES), np.float32)
    for run in range(len(evidence.path)):
        precision = evidence.precision[run]
        squared, slope = precision * precision, precision / evidence.peak[run, 0]
        for entry in range(evidence.entry_ptr[run], evidence.entry_ptr[run + 1]):
            row, relative = (
                np.uint64(evidence.row[np.uint64(entry)]),
                slope * evidence.strength[np.uint64(entry), 0],
            )
            votes[row, 0] += precision
            votes[row, 1] += squared
            votes[row, 2] += squared * squared
            votes[row, 3] += relative * relative
    return votes


@kernel
def _distinct(
    row_ptr: np.ndarray, entity: np.ndarray, queries: Queries, after: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One profile for each entity, and one more wherever a question hides some of that entity's edges."""
    profile_of = np.empty(len(entity), np.int64)
    distinct, asked_by = np.empty(len(entity), np.int64), np.empty(len(entity), np.int64)
    count = 0
    for query in range(len(queries.head)):
        head, answer = queries.head[query], queries.answer[query]
        for row in range(row_ptr[query], row_ptr[query + 1]):
            private = answer >= 0 and (entity[row] == head or entity[row] == answer)
            if private or after[entity[row]] == 0:
                distinct[count], asked_by[count] = entity[row], query if private else -1
                count += 1
                if not private:
                    after[entity[row]] = count
            profile_of[row] = count - 1 if private else after[entity[row]] - 1
    for other in distinct[:count]:
        after[other] = 0
    return profile_of, distinct[:count], asked_by[:count]


@kernel
def _profiles(
    stored: Index, column_of: np.ndarray, queries: Queries, entities: np.ndarray, asked_by: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A sparse ``[len(entities), columns]`` matrix of degrees; column 0 holds one more than the total."""
    group_ptr, group_step, edge_ptr, _, inverse = stored
    unsigned, room = np.uint64, len(entities)
    for entity in entities:
        room += group_ptr[unsigned(entity + 1)] - group_ptr[unsigned(entity)]
    ptr, column, degree = (
        np.zeros(len(entities) + 1, np.int32),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
    )
    used = 0
    for i in range(len(entities)):
        entity, query = entities[i], asked_by[i]
        ahead = group_ptr[entities[min(i + 8, len(entities) - 1)]]
        prefetch(group_step, ahead)
        prefetch(edge_ptr, ahead)
        first, last = unsigned(group_ptr[unsigned(entity)]), unsigned(group_ptr[unsigned(entity + 1)])
        total = 1 + edge_ptr[last] - edge_ptr[first]
        for group in range(first, last):
            step, size = group_step[group], edge_ptr[group + unsigned(1)] - edge_ptr[group]
            if query >= 0:
                head, answer = queries.head[query], queries.answer[query]
                is_hidden = hidden_end(inverse, queries.hidden_stored[query], head, answer, entity, step) >= 0
                size, total = size - is_hidden, total - is_hidden
            # Counting the entries to keep is faster than branching on them.
            column[unsigned(used)], degree[unsigned(used)] = column_of[unsigned(step)], size
            used += (column_of[unsigned(step)] > 0) & (size > 0)
        column[unsigned(used)], degree[unsigned(used)] = 0, total
        used += 1
        ptr[i + 1] = used
    return ptr, column[:used], degree[:used]
