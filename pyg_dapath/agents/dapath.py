"""The DAPath agent."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from pyg_dapath.agents.fitting import Fit
from pyg_dapath.agents.learner import Learner
from pyg_dapath.agents.settings import Settings
from pyg_dapath.graph import Index, build_index
from pyg_dapath.training.embeddings import Embeddings, train_embeddings
from pyg_dapath.training.lessons import Lesson, pairs_of


class _DAPathFit(Fit):
    settings: Settings

    def walk(self) -> None:
        lessons, graph = self.syllabus.lessons, self.syllabus.graph
        if self.settings.walks and self.settings.keep_relation:
            self._explore(self.terrain.walked, lessons)
        elif self.settings.walks:
            for relation in sorted({lesson.step // 2 for lesson in lessons}):
                others = graph.facts[
                    self.merged[2 * graph.facts[:, 1]] // 2 != self.merged[2 * relation] // 2
                ]
                index = build_index(others, graph.num_entities, graph.num_relations, self.merged)
                self._explore(index, [lesson for lesson in lessons if lesson.step // 2 == relation])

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
            report=lambda figures: self.report("embeddings", figures),
        )

    def _explore(self, index: Index, lessons: list[Lesson]) -> None:
        from pyg_dapath.training.explore import explore  # imports PyG, which answering does without

        heads, step_of, answers = pairs_of(lessons).T
        found = explore(
            index,
            np.column_stack([heads, self.merged[step_of], answers]),
            self._vectors,
            replace(self.settings, walks=min(self.settings.walks, self.settings.walks_per_fact * len(heads))),
            seed=self.seed,
            device=self.device,
            report=lambda figures: self.report("policy", figures),
        )
        self.offer(step_of, found.pair, found.steps)


class DAPathAgent(Learner):
    """Finds the relation paths that predict each relation, and weighs them to rank and explain answers.

    Args:
        preset: ``"fast"``, ``"default"``, ``"thorough"``, or ``"paper"`` for the method as printed.
        seed: The same seed, graph and settings give the same model.
        device: Where the networks and the walker run; the CPU by default. Paths are followed on the CPU.
        **settings: Any field of :class:`Settings`, to override the preset.
    """

    kind = "dapath"
    settings: Settings
    _fit = _DAPathFit
