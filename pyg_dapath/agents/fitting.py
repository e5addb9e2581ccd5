"""A whole fit: walk, then mine paths and fit a scorer for each step, then calibrate."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch

from pyg_dapath.agents.checkpoint import Checkpoint
from pyg_dapath.agents.model import Event, Model, Skill, allowed_answers
from pyg_dapath.agents.model_file import Record, skill_of, skill_record
from pyg_dapath.agents.progress import Callback
from pyg_dapath.agents.settings import Settings
from pyg_dapath.agents.validation import Validation, fit_demand, validate
from pyg_dapath.graph import Index, KnowledgeGraph, build_index
from pyg_dapath.parallel import parallel_map
from pyg_dapath.paths.board import Board
from pyg_dapath.paths.queries import Terrain
from pyg_dapath.paths.trie import StepPath, pad_paths, unpad_paths
from pyg_dapath.training.calibration import choose_scales
from pyg_dapath.training.demand import Hazard
from pyg_dapath.training.embeddings import Embeddings, train_embeddings
from pyg_dapath.training.explore import explore
from pyg_dapath.training.lessons import Lesson, Syllabus
from pyg_dapath.training.ranking import learn_ranker
from pyg_dapath.training.twins import keep_rates


@dataclass
class Fit:
    graph: KnowledgeGraph
    merged: np.ndarray
    syllabus: Syllabus
    embeddings: Embeddings | None
    settings: Settings
    seed: int
    device: torch.device
    callback: Callback

    def run(self, checkpoint: Checkpoint) -> Model:
        self.history: list[Event] = []
        self.terrain = Terrain.of(self.syllabus.graph, self.merged)
        self.whole = (
            self.terrain if self.syllabus.graph is self.graph else Terrain.of(self.graph, self.merged)
        )
        self.keep = keep_rates(self.syllabus.graph, self.merged, self.syllabus.held_out)
        self.true = build_index(
            np.concatenate([self.syllabus.graph.facts, self.syllabus.held_out]),
            self.graph.num_entities,
            self.graph.num_relations,
        )
        walks = checkpoint.piece("walks", self._walk)
        self.history = walks["history"]

        def learn(lesson: Lesson) -> Record:
            walked = Counter(unpad_paths(walks["paths"][str(lesson.step)]))
            return checkpoint.piece(f"step{lesson.step}", lambda: self._learn(lesson, walked))

        # The largest first, so that no core is left with a long one at the end.
        lessons = sorted(self.syllabus.lessons, key=lambda lesson: -len(lesson.true))
        sizes = np.cumsum([self._effort(lesson) for lesson in lessons]).tolist()
        skills, validations = {}, {}
        self._report("scorers", {"done": 0, "total": sizes[-1]})
        # Closed even if the callback raises, or the threads would work on.
        with closing(parallel_map(learn, lessons)) as pieces:
            for (step, *_), done, piece in zip(lessons, sizes, pieces, strict=True):
                skills[step] = skill_of(piece["skill"], self.settings, len(self.merged), self.device)
                validations[step] = Validation(**piece["validation"])
                about = {"relation": self.graph.relations[step // 2], "side": ("tail", "head")[step % 2]}
                self._report("scorers", {"done": done, "total": sizes[-1], "loss": piece["loss"]} | about)

        scales = choose_scales([validation.trial for validation in validations.values()])
        for skill, scale in zip(skills.values(), scales, strict=True):
            skill.ranker.scale = scale
        demand = fit_demand(validations, scales, len(self.merged), self.seed)
        checkpoint.discard()
        return Model(
            list(self.graph.relations), self.merged, dict(sorted(skills.items())), demand, self.history
        )

    def _report(self, stage: str, figures: dict) -> None:
        self.history.append({"stage": stage} | figures)
        self.callback(self.history[-1])

    def _effort(self, lesson: Lesson) -> int:
        count = len(lesson.true)
        return min(count, self.settings.training_facts) + 3 * min(count, self.settings.mined_facts)

    @cached_property
    def _vectors(self) -> Embeddings | None:
        if self.embeddings is not None or not self.settings.learn_policy:
            return self.embeddings
        return train_embeddings(
            self.syllabus.graph,
            self.settings.embedding_width,
            self.settings.embedding_epochs,
            seed=self.seed,
            device=self.device,
            report=lambda figures: self._report("embeddings", figures),
        )

    def _walk(self) -> Record:
        """Each step's walked paths, once for each pair that they joined."""
        lessons, graph = self.syllabus.lessons, self.syllabus.graph
        paths: dict[int, list[StepPath]] = {lesson.step: [] for lesson in lessons}
        if self.settings.walks and self.settings.keep_relation:
            self._explore(self.terrain.walked, lessons, paths)
        elif self.settings.walks:
            for relation in sorted({lesson.step // 2 for lesson in lessons}):
                others = graph.facts[
                    self.merged[2 * graph.facts[:, 1]] // 2 != self.merged[2 * relation] // 2
                ]
                index = build_index(others, graph.num_entities, graph.num_relations, self.merged)
                self._explore(index, [lesson for lesson in lessons if lesson.step // 2 == relation], paths)
        return {
            "paths": {str(step): pad_paths(found) for step, found in paths.items()},
            "history": self.history,
        }

    def _explore(self, index: Index, lessons: list[Lesson], paths: dict[int, list[StepPath]]) -> None:
        step_of = np.concatenate([np.full(len(lesson.true), lesson.step) for lesson in lessons])
        heads, answers = np.concatenate([lesson.true for lesson in lessons]).T
        found = explore(
            index,
            np.column_stack([heads, self.merged[step_of], answers]),
            self._vectors,
            replace(self.settings, walks=min(self.settings.walks, self.settings.walks_per_fact * len(heads))),
            seed=self.seed,
            device=self.device,
            report=lambda figures: self._report("policy", figures),
        )
        distinct = np.unique(np.column_stack([found.pair, found.steps]), axis=0)
        for step, path in zip(step_of[distinct[:, 0]].tolist(), unpad_paths(distinct[:, 1:]), strict=True):
            paths[step].append(path)
            if step ^ 1 in paths:
                paths[step ^ 1].append(tuple(index.inverse[list(path[::-1])].tolist()))

    def _learn(self, lesson: Lesson, walked: Counter[StepPath]) -> Record:
        rng = np.random.default_rng([self.seed, lesson.step])
        keep = self.keep.get(lesson.step // 2)
        if keep is not None:
            keep = keep[np.arange(len(keep)) ^ (lesson.step % 2)]
        with torch.inference_mode(False), torch.enable_grad():
            ranker, loss = learn_ranker(self.terrain, lesson, keep, walked, self.settings, rng, self.device)

        true, types = np.concatenate([lesson.true, lesson.held_out]), self.graph.entity_types
        answer_types = None if types is None else sorted({types[i] for i in np.unique(true[:, 1]).tolist()})
        allowed = allowed_answers(self.graph, answer_types)
        hazard = Hazard.counted(self.terrain.stored, lesson.step, lesson.true[:, 0])
        boards = Board(ranker, self.terrain, allowed), Board(ranker, self.whole, allowed)
        validation, ranks, baseline_ranks = validate(*boards, self.true, lesson, hazard, rng)
        skill = Skill(ranker, hazard, answer_types, len(ranks), (1 / ranks).sum(), (1 / baseline_ranks).sum())
        return {"skill": skill_record(skill), "validation": validation._asdict(), "loss": loss}
