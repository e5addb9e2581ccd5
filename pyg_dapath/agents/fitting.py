"""A whole fit: train the agent's walker, then learn a ranker for each step, then calibrate."""

from abc import ABC, abstractmethod
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import torch

from pyg_dapath.agents.checkpoint import Checkpoint
from pyg_dapath.agents.classroom import Assignment, Classroom, learn_step
from pyg_dapath.agents.model import EntityTypes, Event, Model
from pyg_dapath.agents.model_file import searcher_of, searcher_record, skill_of
from pyg_dapath.agents.progress import Callback
from pyg_dapath.agents.records import Record
from pyg_dapath.agents.settings import SharedSettings
from pyg_dapath.agents.validation import Validation, fit_demand
from pyg_dapath.graph import KnowledgeGraph, build_index
from pyg_dapath.parallel import Spread
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.paths.trie import StepPath, pad_paths, unpad_paths
from pyg_dapath.training.calibration import choose_scales
from pyg_dapath.training.embeddings import Embeddings
from pyg_dapath.training.lessons import Lesson, Syllabus
from pyg_dapath.training.twins import keep_rates
from pyg_dapath.walk.searcher import Searcher


@dataclass
class Fit(ABC):
    graph: KnowledgeGraph
    merged: np.ndarray
    syllabus: Syllabus
    embeddings: Embeddings | None
    settings: SharedSettings
    seed: int
    device: torch.device
    callback: Callback

    @abstractmethod
    def walk(self) -> Searcher | None:
        """Train the walker and :meth:`offer` its paths, or else return it to answer questions itself."""

    def run(self, checkpoint: Checkpoint, spread: Spread) -> Model:
        graph, num_steps = self.syllabus.graph, len(self.merged)
        self.history: list[Event] = []
        self.terrain = Terrain.of(graph, self.merged)
        self.whole = self.terrain if graph is self.graph else Terrain.of(self.graph, self.merged)
        relations = [lesson.step // 2 for lesson in self.syllabus.lessons]
        self._keep = keep_rates(graph, self.merged, self.syllabus.held_out, relations)
        walks = checkpoint.piece("walks", self._walks)
        self.history = walks["history"]
        searcher = searcher_of(walks["searcher"], self.settings, num_steps, self.device)

        learned = graph.facts[np.isin(graph.facts[:, 1], relations)]
        true = build_index(np.r_[learned, self.syllabus.held_out], graph.num_entities, graph.num_relations)
        fixed = EntityTypes.of(graph), searcher, self.settings, self.seed, self.device
        # The largest first, so that no core is left with a long one at the end.
        lessons = sorted(self.syllabus.lessons, key=lambda lesson: -len(lesson.true))
        assignments = [
            Assignment(lesson, self.keep(lesson.step), walks["paths"][str(lesson.step)])
            for lesson in lessons
            if not checkpoint.has(f"step{lesson.step}")
        ]
        sizes = np.cumsum([self._effort(lesson) for lesson in lessons]).tolist()
        skills, validations = {}, {}
        self.report("scorers", {"done": 0, "total": sizes[-1]})
        # Closed even if the callback raises, or the workers would work on.
        with closing(
            spread(learn_step, Classroom(self.terrain, self.whole, true, *fixed), assignments)
        ) as pieces:
            for (step, *_), done in zip(lessons, sizes, strict=True):
                piece = checkpoint.piece(f"step{step}", pieces.__next__)
                skills[step] = skill_of(piece["skill"], self.settings, searcher, num_steps, self.device)
                validations[step] = Validation(**piece["validation"])
                about = {"relation": graph.relations[step // 2], "side": ("tail", "head")[step % 2]}
                self.report("scorers", {"done": done, "total": sizes[-1], "loss": piece["loss"]} | about)

        scales = choose_scales([validation.trial for validation in validations.values()])
        for skill, scale in zip(skills.values(), scales, strict=True):
            skill.ranker.scale = scale
        demand = fit_demand(validations, scales, num_steps, self.seed)
        checkpoint.discard()
        skills = dict(sorted(skills.items()))
        return Model(list(graph.relations), self.merged, skills, demand, self.history, searcher)

    def report(self, stage: str, figures: dict) -> None:
        self.history.append({"stage": stage} | figures)
        self.callback(self.history[-1])

    def keep(self, step: int) -> np.ndarray | None:
        """How often each other step between one of this step's training pairs stays visible."""
        keep = self._keep.get(step // 2)
        return None if keep is None else keep[np.arange(len(keep)) ^ (step % 2)]

    def offer(self, step_of: np.ndarray, pair: np.ndarray, paths: np.ndarray) -> None:
        """Pass on padded ``paths``, which each joined one ``pair``, to that pair's step and its inverse."""
        distinct, inverse = (
            np.unique(np.column_stack([pair, paths]), axis=0),
            self.terrain.walked.inverse.tolist(),
        )
        for step, path in zip(step_of[distinct[:, 0]].tolist(), unpad_paths(distinct[:, 1:]), strict=True):
            self._offered[step].append(path)
            if step ^ 1 in self._offered:
                self._offered[step ^ 1].append(tuple(inverse[hop] for hop in reversed(path)))

    def _walks(self) -> Record:
        self._offered: dict[int, list[StepPath]] = {lesson.step: [] for lesson in self.syllabus.lessons}
        searcher = self.walk()
        paths = {str(step): pad_paths(found) for step, found in self._offered.items()}
        return {"paths": paths, "searcher": searcher_record(searcher), "history": self.history}

    def _effort(self, lesson: Lesson) -> int:
        count = len(lesson.true)
        return min(count, self.settings.training_facts) + 3 * min(count, self.settings.mined_facts)
