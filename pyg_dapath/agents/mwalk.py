"""The M-Walk agent."""

import numpy as np
import torch

from pyg_dapath.agents.fitting import Fit
from pyg_dapath.agents.learner import Learner
from pyg_dapath.agents.settings import MWalkSettings
from pyg_dapath.graph import build_index
from pyg_dapath.paths.lookup import split_by
from pyg_dapath.paths.queries import hiding_queries
from pyg_dapath.paths.search_ranker import questions_of
from pyg_dapath.training.lessons import pairs_of
from pyg_dapath.training.mwalk import draw_episodes, train_searcher
from pyg_dapath.walk import Walker
from pyg_dapath.walk.scout import Questions
from pyg_dapath.walk.searcher import Searcher


class _MWalkFit(Fit):
    settings: MWalkSettings

    def walk(self) -> Searcher | None:
        if self.embeddings is not None:
            raise ValueError(
                "MWalkAgent takes no embeddings: it reads an entity by the relations that it has."
            )
        settings, pairs = self.settings, pairs_of(self.syllabus.lessons)
        rng, walker = np.random.default_rng(self.seed), Walker(self.terrain.walked, self.device)
        rows = draw_episodes(
            pairs[:, 1], min(settings.episodes, settings.episodes_per_fact * len(pairs)), rng
        )
        searcher = Searcher.untrained(len(self.merged), settings, self.seed)
        searcher.network.to(self.device)
        questions = self._questions(pairs[rows], walker, rng)
        generator = torch.Generator(self.device).manual_seed(self.seed)
        joined, paths = [], []
        for batch in train_searcher(searcher, walker, self._true(pairs), questions, settings, generator):
            node = batch.last[batch.rewarded & (batch.tree.depth[batch.last] > 0)].unique()
            joined.append(rows[batch.rows][batch.tree.question[node].cpu().numpy()])
            paths.append(batch.tree.steps_to(node, walker.group_step).cpu().numpy())
            rates = {
                "success_rate": batch.rewarded.float().mean().item(),
                "reach_rate": batch.rewarded.any(dim=1).float().mean().item(),
            }
            self.report("search", {"done": batch.rows.stop, "total": len(rows), "loss": batch.loss} | rates)
        if not settings.path_scorer:
            return searcher
        self.offer(pairs[:, 1], np.concatenate(joined), np.concatenate(paths))
        return None

    def _questions(self, pairs: np.ndarray, walker: Walker, rng: np.random.Generator) -> Questions:
        """One for each (head, step, answer), which hides that fact."""
        by_step = split_by(pairs[:, 1], np.arange(len(pairs)))
        batches = [
            hiding_queries(
                self.terrain, step, pairs[own, 0], pairs[own, 2], self.keep(step), rng.random(len(own))
            )
            for step, own in by_step.items()
        ]
        order = np.argsort(np.concatenate(list(by_step.values())))
        return questions_of(batches, walker).take(torch.from_numpy(order).to(self.device))

    def _true(self, pairs: np.ndarray) -> Walker:
        """The learned relations' facts, with the user's positive examples that the graph lacks."""
        graph, forward = self.syllabus.graph, pairs[pairs[:, 1] % 2 == 0]
        taught = np.column_stack([forward[:, 0], forward[:, 1] // 2, forward[:, 2]])
        facts = np.r_[graph.facts[np.isin(graph.facts[:, 1], taught[:, 1])], taught]
        return Walker(build_index(facts, graph.num_entities, graph.num_relations), self.device)


class MWalkAgent(Learner):
    """Learns to walk from a question's head to its answer, by tree search and Q-learning.

    By default the relation paths that the search finds go to the same path scorer as
    :class:`DAPathAgent`'s, which then answers. The pure method answers each question by a search.

    Args:
        preset: ``"fast"``, ``"default"``, ``"thorough"``, or ``"paper"`` for the pure method.
        seed: The same seed, graph and settings give the same model.
        device: Where the networks and the search run; the CPU by default. Paths are followed on the CPU.
        **settings: Any field of :class:`MWalkSettings`, to override the preset.
    """

    kind = "mwalk"
    settings: MWalkSettings
    _fit = _MWalkFit
