"""A model at work on a graph. Everything here is in ids, and relations are numbered as in the model."""

from collections import OrderedDict
from functools import cached_property, partial
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from pyg_dapath.agents.answers import Path, Step
from pyg_dapath.agents.model import EntityTypes, Model, Skill
from pyg_dapath.agents.settings import SharedSettings
from pyg_dapath.graph import KnowledgeGraph, Names
from pyg_dapath.parallel import parallel_map, slices
from pyg_dapath.paths.board import BYTES_AN_ENTITY, Board, Leaders
from pyg_dapath.paths.lookup import edge_range, has_edge, runs_of, split_by, step_degree
from pyg_dapath.paths.queries import Listed, Queries, hiding_queries, open_queries
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.training.demand import probability, signals

#: In ``score_all``, a question with more known answers than this has them scored with the facts in place.
MOST_HIDDEN_IN_TURN = 16
_MOST_KNOWN_RANKED = 1000
_SPARE_PATHS = 3
_QUESTIONS_A_TASK = 1024
_BOARDS_LOCK = Lock()


class NotLearnedError(ValueError):
    """A relation or direction that the agent was not fitted on."""


class Verdicts(NamedTuple):
    """Candidates of several questions, one to a row."""

    query: np.ndarray
    entity: np.ndarray
    score: np.ndarray
    share: np.ndarray
    probability: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Verdicts":
        return Verdicts(*(column[rows] for column in self))

    @staticmethod
    def join(parts: list["Verdicts"]) -> "Verdicts":
        if len(parts) == 1:
            return parts[0]
        nothing = Verdicts(*np.empty((2, 0), np.int64), *np.empty((3, 0), np.float32))
        return Verdicts(*map(np.concatenate, zip(nothing, *parts, strict=True)))


class Reasoner:
    """``terrain`` is that of the graph, if the caller has it already."""

    def __init__(
        self, model: Model, graph: KnowledgeGraph, settings: SharedSettings, terrain: Terrain | None = None
    ) -> None:
        self.model, self.given, self.settings = model, graph, settings
        #: The model's id of each of the given graph's relations, or -1.
        self.relation_ids = Names(model.relations, "relation").find(graph.relations)
        if graph.relations != model.relations:
            edge_type = torch.from_numpy(self.relation_ids)[graph.edge_type]
            edges = graph.edge_index[:, edge_type >= 0], edge_type[edge_type >= 0]
            graph = KnowledgeGraph(*edges, graph.entities, model.relations, graph.entity_types)
        self.graph, self.types = graph, EntityTypes.of(graph)
        self.terrain = Terrain.of(graph, model.merged) if terrain is None else terrain
        self._boards: OrderedDict[int, Board] = OrderedDict()

    def without_names(self) -> "Reasoner":
        """A copy that can score, which is all that a cluster's workers need."""
        other = object.__new__(Reasoner)
        vars(other).update(
            {name: vars(self)[name] for name in ("model", "settings", "types", "terrain", "_boards")}
        )
        return other

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_boards": OrderedDict()}

    @cached_property
    def entity_names(self) -> pd.Index:
        return pd.Index(list(self.graph.entities))

    def skill(self, step: int) -> Skill:
        if step not in self.model.skills:
            relation = self.model.relations[step // 2]
            if step ^ 1 in self.model.skills:
                raise NotLearnedError(
                    f"The agent has not learned to find the heads of {relation!r}, only its tails."
                )
            raise NotLearnedError(f"The agent has not learned the relation {relation!r}.")
        return self.model.skills[step]

    def board(self, step: int) -> Board:
        """Half of the memory budget keeps the boards that were used last, and half is for their batches."""
        half = self.settings.memory_bytes // 2
        board = self._boards.get(step)
        if board is None:
            skill = self.skill(step)
            board = Board(skill.ranker, self.terrain, self.types.allow(skill.answer_types), half)
        with _BOARDS_LOCK:
            self._boards[step] = board
            self._boards.move_to_end(step)
            if len(self._boards) > max(half // (BYTES_AN_ENTITY * len(board.prior)), torch.get_num_threads()):
                self._boards.popitem(last=False)
        return board

    def known_answers(self, step: int, head: int) -> np.ndarray:
        start, stop = edge_range(self.terrain.stored, head, step)
        return self.terrain.stored.target[start:stop].astype(np.int64)

    def best_known(self, step: int, head: int, k: int) -> np.ndarray:
        """The known answers worth hiding in turn: all of them, unless there are very many."""
        known, most = self.known_answers(step, head), max(k, _MOST_KNOWN_RANKED)
        if len(known) <= most:
            return known
        scored = self.board(step).score(open_queries(step, np.array([head])), Listed.table(known[None]))
        return known[np.argsort(-scored.score[scored.listed_row], kind="stable")[:most]]

    def _ask_about(
        self, step: int, heads: np.ndarray, answers: np.ndarray
    ) -> list[tuple[np.ndarray, Queries, Listed]]:
        """Questions for pairs: one for each known fact, which it hides, and one for each head of the rest.

        Each comes with the rows of the pairs that it lists.
        """
        known = has_edge(self.terrain.stored, heads.astype(np.int64), step, answers.astype(np.int64))
        hidden, rest = np.flatnonzero(known), np.flatnonzero(~known)
        rest = rest[np.argsort(heads[rest], kind="stable")]
        distinct, starts = np.unique(heads[rest], return_index=True)
        asked = [(rest, open_queries(step, distinct), Listed(np.r_[starts, len(rest)], answers[rest]))]
        if len(hidden):
            queries = hiding_queries(self.terrain, step, heads[hidden], answers[hidden])
            asked.append((hidden, queries, Listed.table(answers[hidden, None])))
        return asked

    def score_all(self, step: int, heads: np.ndarray) -> np.ndarray:
        board, (distinct, place) = self.board(step), np.unique(heads, return_inverse=True)

        queries, scores = (
            open_queries(step, distinct),
            np.empty((len(distinct), len(board.prior)), np.float32),
        )

        def fill(rows: slice) -> None:
            scored = board.score(queries.take(rows))
            logits, log_total = board.dense(scored), board.leaders(scored, 1).log_total[:, None]
            competes = np.tile(board.allowed, (len(logits), 1))
            for row, head in zip(competes, scored.queries.head.tolist(), strict=True):
                row[head] &= board.ranker.loops
                row[self.known_answers(step, head)] = False
            scores[rows] = board.ranker.comparable(logits, log_total, competes)

        board.batches(fill, len(distinct))
        known = [self.known_answers(step, head) for head in distinct.tolist()]
        known = [answers if len(answers) <= MOST_HIDDEN_IN_TURN else answers[:0] for answers in known]
        row = np.repeat(np.arange(len(known)), list(map(len, known)))
        answers = np.concatenate([row[:0], *known])
        scores[row, answers] = self.judge(step, distinct[row], answers).score
        return scores[place]

    def possible_heads(self, step: int) -> np.ndarray:
        """The entities of a type that the step is known to start from."""
        if step ^ 1 not in self.model.skills:
            return np.arange(self.graph.num_entities)
        return np.flatnonzero(self.types.allow(self.skill(step ^ 1).answer_types))

    def expected_missing(self, step: int, heads: np.ndarray) -> np.ndarray:
        """A cheap guide to which heads lack an answer, from their profiles alone."""
        stored = self.terrain.stored
        return self.skill(step).hazard.of(stored, heads, step_degree(stored, heads, step))[:, 0]

    def _verdicts(
        self, queries: Queries, leaders: Leaders, query: np.ndarray, entity: np.ndarray, logit: np.ndarray
    ) -> Verdicts:
        skill, stored = self.skill(queries.step), self.terrain.stored
        known = step_degree(stored, queries.head, queries.step) - (queries.answer >= 0)
        rates = skill.hazard.of(stored, queries.head, known)
        signal = signals(rates, known, leaders, skill.ranker.scale)
        missing = self.model.demand.missing_answers(queries.step, rates, signal, self.settings.missing_share)
        competes = self.board(queries.step).allowed[entity] & (
            skill.ranker.loops | (entity != queries.head[query])
        )
        competes |= entity == queries.answer[query]
        log_total = leaders.log_total[query]
        share = np.exp(np.minimum(logit - log_total, 0)) * competes
        score = skill.ranker.comparable(logit, log_total, competes)
        return Verdicts(
            query, entity, score, share, probability(share, missing[query], skill.hazard.mean_answers)
        )

    def best(self, step: int, heads: np.ndarray, k: int) -> Verdicts:
        """Each head's ``k`` best answers that the graph lacks."""
        board, queries = self.board(step), open_queries(step, heads)

        def run(rows: slice) -> Verdicts:
            leaders = board.leaders(board.score(queries.take(rows)), max(k, 1))
            query, place = np.nonzero(leaders.entity[:, :k] >= 0)
            found = leaders.entity[query, place], leaders.score[query, place]
            return self._verdicts(queries.take(rows), leaders, query, *found)._replace(
                query=query + rows.start
            )

        return Verdicts.join(board.batches(run, len(heads)))

    def best_of_steps(self, steps: np.ndarray, heads: np.ndarray, k: int) -> Verdicts:
        """:meth:`best` for questions of any steps. A repeated one is asked once."""
        keys, place = np.unique(steps * self.graph.num_entities + heads, return_inverse=True)
        steps, heads = np.divmod(keys, self.graph.num_entities)

        def run(rows: np.ndarray) -> Verdicts:
            verdicts = self.best(int(steps[rows[0]]), heads[rows], k)
            return verdicts._replace(query=rows[verdicts.query])

        by_step = split_by(steps, np.arange(len(keys))).values()
        tasks = [rows[part] for rows in by_step for part in slices(len(rows), _QUESTIONS_A_TASK)]
        found = Verdicts.join(list(parallel_map(run, tasks)))
        rows, query = runs_of(np.searchsorted(found.query, np.arange(len(keys) + 1)), place)
        return Verdicts(query, *(column[rows] for column in found[1:]))

    def judge(self, step: int, heads: np.ndarray, answers: np.ndarray) -> Verdicts:
        """A verdict on each pair, in their order."""
        board, parts, places = self.board(step), [], []

        def run(queries: Queries, listed: Listed, rows: slice) -> Verdicts:
            asked, shown = queries.take(rows), listed.take(rows)
            scored = board.score(asked, shown)
            query = np.repeat(np.arange(len(asked.head)), np.diff(shown.ptr))
            logit = scored.score[scored.listed_row]
            return self._verdicts(asked, board.leaders(scored, 1), query, shown.entity, logit)

        for rows, queries, listed in self._ask_about(step, heads, answers):
            parts += board.batches(partial(run, queries, listed), len(queries.head))
            places.append(rows)
        return Verdicts.join(parts).take(np.argsort(np.concatenate(places)))

    def reasons(self, step: int, head: int, answers: np.ndarray, most: int) -> list[list[Path]]:
        """For each of a head's distinct answers, the ``most`` paths that it owes the most to."""
        found: dict[int, list[Path]] = {answer: [] for answer in answers.tolist()}
        ranker, names = self.skill(step).ranker, self.graph.entities
        for _, queries, listed in self._ask_about(step, np.full(len(answers), head), answers):
            for rows in slices(len(queries.head) if most else 0, 1):
                asked = queries.take(rows), listed.take(rows), most + _SPARE_PATHS
                for ends, steps, weight, chains in ranker.reasons(self.terrain, *asked):
                    found[ends[-1]].append(
                        Path(tuple(names[end] for end in ends), self.named(steps), weight, chains)
                    )
        reasons = []
        for paths in found.values():
            # A chain that loops only repeats a shorter one.
            plain = [path for path in paths if len(set(path.entities)) == len(path.entities)]
            reasons.append(sorted(plain or paths, key=lambda path: -path.weight)[:most])
        return reasons

    def named(self, steps: list[int] | tuple[int, ...]) -> tuple[Step, ...]:
        return tuple(Step(self.model.relations[step // 2], bool(step % 2)) for step in steps)
