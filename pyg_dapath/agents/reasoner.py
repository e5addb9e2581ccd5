"""A model at work on a graph. Everything here is in ids, and relations are numbered as in the model."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from pyg_dapath.agents.answers import Path, Step
from pyg_dapath.agents.model import Model, Skill, allowed_answers
from pyg_dapath.graph import KnowledgeGraph, Names
from pyg_dapath.paths.board import Board, Leaders
from pyg_dapath.paths.evidence import Listed
from pyg_dapath.paths.grounding import ground
from pyg_dapath.paths.lookup import edge_range, split_by, step_degree
from pyg_dapath.paths.queries import Queries, Terrain, hiding_queries, open_queries
from pyg_dapath.training.demand import probability, signals

#: In ``score_all``, a question with more known answers than this has them scored with the facts in place.
MOST_HIDDEN_IN_TURN = 16
_MOST_KNOWN_RANKED = 1000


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
        nothing = Verdicts(*np.empty((2, 0), np.int64), *np.empty((3, 0), np.float32))
        return Verdicts(*map(np.concatenate, zip(nothing, *parts, strict=True)))


class Reasoner:
    def __init__(self, model: Model, graph: KnowledgeGraph, missing_share: float) -> None:
        self.model, self.missing_share = model, missing_share
        #: The model's id of each of the given graph's relations, or -1.
        self.relation_ids = Names(model.relations, "relation").find(graph.relations)
        if graph.relations != model.relations:
            edge_type = torch.from_numpy(self.relation_ids)[graph.edge_type]
            edges = graph.edge_index[:, edge_type >= 0], edge_type[edge_type >= 0]
            graph = KnowledgeGraph(*edges, graph.entities, model.relations, graph.entity_types)
        self.graph = graph
        self.terrain = Terrain.of(graph, model.merged)
        self._boards: dict[int, Board] = {}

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
        if step not in self._boards:
            skill = self.skill(step)
            self._boards[step] = Board(
                skill.ranker, self.terrain, allowed_answers(self.graph, skill.answer_types)
            )
        return self._boards[step]

    def known_answers(self, step: int, head: int) -> np.ndarray:
        start, stop = edge_range(self.terrain.stored, head, step)
        return self.terrain.stored.target[start:stop].astype(np.int64)

    def best_known(self, step: int, head: int, k: int) -> np.ndarray:
        """The known answers worth hiding in turn: all of them, unless there are very many."""
        known, most = self.known_answers(step, head), max(k, _MOST_KNOWN_RANKED)
        if len(known) <= most:
            return known
        return known[np.argsort(-self.score_open(step, np.array([head]))[0, known], kind="stable")[:most]]

    def is_known(self, step: int, heads: np.ndarray, answers: np.ndarray) -> np.ndarray:
        ends = (answers, heads) if step % 2 else (heads, answers)
        return self.graph.contains(np.column_stack([ends[0], np.full(len(heads), step // 2), ends[1]]))

    def _ask_about(
        self, step: int, heads: np.ndarray, answers: np.ndarray
    ) -> list[tuple[np.ndarray, Queries, Listed]]:
        """Questions for pairs: one for each known fact, which it hides, and one for each head of the rest.

        Each comes with the rows of the pairs that it lists.
        """
        known = self.is_known(step, heads, answers)
        hidden, rest = np.flatnonzero(known), np.flatnonzero(~known)
        rest = rest[np.argsort(heads[rest], kind="stable")]
        distinct, starts = np.unique(heads[rest], return_index=True)
        asked = [(rest, open_queries(step, distinct), Listed(np.r_[starts, len(rest)], answers[rest]))]
        if len(hidden):
            queries = hiding_queries(self.terrain, step, heads[hidden], answers[hidden])
            asked.append((hidden, queries, Listed.table(answers[hidden, None])))
        return asked

    def score(self, step: int, heads: np.ndarray, answers: np.ndarray) -> np.ndarray:
        board, scores = self.board(step), np.empty(len(heads), np.float32)
        for rows, queries, listed in self._ask_about(step, heads, answers):
            scores[rows] = board.score_listed(queries, listed)
        return scores

    def score_open(self, step: int, heads: np.ndarray) -> np.ndarray:
        """``[n, entities]`` scores with every fact in place."""
        board, queries = self.board(step), open_queries(step, heads)
        scores = np.empty((len(heads), self.graph.num_entities), np.float32)

        def fill(rows: slice) -> None:
            scores[rows] = board.dense(board.score(queries.take(rows)))

        board.batches(fill, len(heads))
        return scores

    def score_all(self, step: int, heads: np.ndarray) -> np.ndarray:
        distinct, place = np.unique(heads, return_inverse=True)
        scores = self.score_open(step, distinct)
        known = [self.known_answers(step, head) for head in distinct.tolist()]
        known = [answers if len(answers) <= MOST_HIDDEN_IN_TURN else answers[:0] for answers in known]
        row = np.repeat(np.arange(len(known)), list(map(len, known)))
        answers = np.concatenate([row[:0], *known])
        scores[row, answers] = self.score(step, distinct[row], answers)
        return scores[place]

    def possible_heads(self, step: int) -> np.ndarray:
        """The entities of a type that the step is known to start from."""
        if step ^ 1 not in self.model.skills:
            return np.arange(self.graph.num_entities)
        return np.flatnonzero(self.board(step ^ 1).allowed)

    def expected_missing(self, step: int, heads: np.ndarray) -> np.ndarray:
        """A cheap guide to which heads lack an answer, from their profiles alone."""
        stored = self.terrain.stored
        return self.skill(step).hazard.of(stored, heads, step_degree(stored, heads, step))[:, 0]

    def _verdicts(
        self, queries: Queries, leaders: Leaders, query: np.ndarray, entity: np.ndarray, score: np.ndarray
    ) -> Verdicts:
        skill, stored = self.skill(queries.step), self.terrain.stored
        known = step_degree(stored, queries.head, queries.step) - (queries.answer >= 0)
        rates = skill.hazard.of(stored, queries.head, known)
        signal = signals(rates, known, leaders, skill.ranker.scale)
        missing = self.model.demand.missing_answers(skill.hazard, rates, known, signal, self.missing_share)
        share = np.exp(np.minimum(score - leaders.log_total[query], 0))
        return Verdicts(query, entity, score, share, probability(share, missing[query]))

    def best(self, step: int, heads: np.ndarray, k: int) -> Verdicts:
        """Each head's ``k`` best answers that the graph lacks."""
        board, queries = self.board(step), open_queries(step, heads)

        def run(rows: slice) -> Verdicts:
            leaders = board.leaders(board.score(queries.take(rows)), k)
            query, place = np.nonzero(leaders.entity >= 0)
            found = leaders.entity[query, place], leaders.score[query, place]
            verdicts = self._verdicts(queries.take(rows), leaders, query, *found)
            return verdicts._replace(query=query + rows.start)

        return Verdicts.join(board.batches(run, len(heads)))

    def judge(self, step: int, head: int, candidates: np.ndarray) -> Verdicts:
        """Verdicts on one head's candidates, in no order."""
        board, parts = self.board(step), []
        for _, queries, listed in self._ask_about(step, np.full(len(candidates), head), candidates):

            def run(rows: slice, queries: Queries = queries, listed: Listed = listed) -> Verdicts:
                asked, shown = queries.take(rows), listed.take(rows)
                scored = board.score(asked, shown)
                query = np.repeat(np.arange(len(asked.head)), np.diff(shown.ptr))
                score = scored.score[scored.evidence.listed_row]
                verdicts = self._verdicts(asked, board.leaders(scored, 1), query, shown.entity, score)
                possible = board.allowed[shown.entity] & (board.ranker.loops | (shown.entity != head))
                possible |= asked.answer[query] >= 0
                return Verdicts(
                    0 * query, shown.entity, score, *(chance * possible for chance in verdicts[3:])
                )

            parts += board.batches(run, len(queries.head))
        return Verdicts.join(parts)

    def reasons(self, step: int, head: int, answers: np.ndarray, most: int) -> list[list[Path]]:
        """For each of a head's distinct answers, the ``most`` paths that it owes the most to."""
        ranker = self.skill(step).ranker
        found: dict[int, list[Path]] = {answer: [] for answer in answers.tolist()}
        for _, queries, listed in self._ask_about(step, np.full(len(answers), head), answers):
            for rows in (slice(i, i + 1) for i in range(len(queries.head) if most else 0)):
                query = queries.take(rows)
                entity, path, weight = ranker.path_weights(self.terrain, query, listed.take(rows))
                order = np.lexsort((-weight, entity))
                order = order[(weight[order] > 0) & (path[order] > 0)]
                order = order[np.arange(len(order)) - np.searchsorted(entity[order], entity[order]) < most]
                for chosen, entries in split_by(path[order], order).items():
                    chains = ground(self.terrain, query, ranker.paths[chosen], ranker.floor, entity[entries])
                    for ends, steps, count, lost in zip(
                        *(x.tolist() for x in (*chains, weight[entries])), strict=True
                    ):
                        names = tuple(self.graph.entities[end] for end in ends)
                        found[ends[-1]].append(Path(names, self.named(steps), lost, int(count)))
        return [sorted(paths, key=lambda path: -path.weight) for paths in found.values()]

    def named(self, steps: list[int] | tuple[int, ...]) -> tuple[Step, ...]:
        return tuple(Step(self.model.relations[step // 2], bool(step % 2)) for step in steps)
