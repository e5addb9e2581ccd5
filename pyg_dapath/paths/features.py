"""Turn the evidence of paths, and the profiles of entities, into a scorer's input."""

import numpy as np
import torch

from pyg_dapath.graph import Index
from pyg_dapath.nn.path_scorer import VOTES, BinaryPathScorer, Features, PathScorer
from pyg_dapath.nn.pooling import Runs
from pyg_dapath.parallel import kernel
from pyg_dapath.paths.evidence import Evidence
from pyg_dapath.paths.queries import Queries, hidden_end
from pyg_dapath.paths.terrain import Terrain

# A path with this much support has half the say of a well-attested one.
_HALF_SUPPORT = 3.0
# Precisions below this all count as about nothing.
_LEAST_PRECISION = 1e-3
# Profiles are many and dense, and would be overfitted at full strength.
_PROFILE_GATE = 0.4


def build_features(
    terrain: Terrain, profile_steps: np.ndarray, queries: Queries, evidence: Evidence, device: torch.device
) -> Features:
    """``profile_steps`` are the steps whose degrees make up a profile, after the total degree."""
    stored = terrain.stored
    columns, column_of = len(profile_steps) + 1, np.zeros(stored.num_steps, np.int32)
    column_of[profile_steps] = np.arange(1, columns)
    with terrain.scratch() as scratch:
        profile_of, entities, asked_by = _distinct(evidence.row_ptr, evidence.entity, queries, scratch.place)
    ptr, row, degree = _profiles(stored, column_of, columns, queries, entities, asked_by)
    profiles = Runs(
        rows=len(entities),
        feature=np.arange(columns, dtype=np.int32),
        gate=np.full(columns, _PROFILE_GATE, np.float32),
        peak=np.full((columns, 1), np.inf, np.float32),
        ptr=ptr,
        row=row,
        strength=np.log(degree).reshape(-1, 1) / 2,
    )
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
    return Features(
        paths, _log_scaled(_tally(evidence)).to(device), profiles, torch.from_numpy(profile_of).to(device)
    )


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
    device = features.votes.device
    owner = torch.from_numpy(row).long().to(device)
    votes = _log_scaled(other_votes.astype(np.float32)).to(device)
    without = features._replace(votes=votes, profile_of=features.profile_of[owner])
    with torch.no_grad():
        pooled = scorer.pool_paths(features.paths)
        remaining = scorer.read(pooled[owner] - scorer.pool_paths(own_runs), without)
        lost = scorer.read(pooled, features)[owner] - remaining
    return row, np.repeat(evidence.path, np.diff(ptr)), lost.cpu().numpy()


def _log_scaled(votes: np.ndarray) -> torch.Tensor:
    """Each sum of k-th powers, from 0 for no path to about 1 for a certain one."""
    powers, least = np.array([1, 2, 4, 2], np.float32), np.float32(_LEAST_PRECISION)
    return torch.from_numpy(np.log(1 + votes / least**powers) / (powers * -np.log(least)))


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
    stored: Index,
    column_of: np.ndarray,
    columns: int,
    queries: Queries,
    entities: np.ndarray,
    asked_by: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A sparse ``[columns, len(entities)]`` matrix of degrees; column 0 holds one more than the total."""
    group_ptr, group_step, edge_ptr, _, inverse = stored
    ptr, row, degree = np.zeros(columns + 2, np.int32), np.empty(0, np.int32), np.empty(0, np.float32)
    # The first pass counts each column's entries, and the second fills them in.
    for filling in (False, True):
        for i in range(len(entities)):
            entity, query, total = entities[i], asked_by[i], 1
            for group in range(group_ptr[entity], group_ptr[entity + 1] + 1):
                column, size = 0, total
                if group < group_ptr[entity + 1]:
                    step = group_step[np.uint64(group)]
                    size = edge_ptr[np.uint64(group + 1)] - edge_ptr[np.uint64(group)]
                    if query >= 0:
                        head, answer = queries.head[query], queries.answer[query]
                        size -= (
                            hidden_end(inverse, queries.hidden_stored[query], head, answer, entity, step) >= 0
                        )
                    total += size
                    column = column_of[np.uint64(step)]
                    if column == 0 or size == 0:
                        continue
                if filling:
                    row[ptr[column + 1]], degree[ptr[column + 1]] = i, size
                ptr[column + 2 - filling] += 1
        if not filling:
            for column in range(columns):
                ptr[column + 2] += ptr[column + 1]
            row, degree = np.empty(ptr[-1], np.int32), np.empty(ptr[-1], np.float32)
    return ptr[:-1], row, degree
