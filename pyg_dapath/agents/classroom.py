"""Learn and check one step. This is the piece of a fit that runs on any core of any machine."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import torch

from pyg_dapath.agents.model import EntityTypes, Skill
from pyg_dapath.agents.model_file import skill_record
from pyg_dapath.agents.records import Record
from pyg_dapath.agents.settings import SharedSettings
from pyg_dapath.agents.validation import validate
from pyg_dapath.graph import Index
from pyg_dapath.paths.board import Board
from pyg_dapath.paths.ranker import Ranker
from pyg_dapath.paths.terrain import Terrain
from pyg_dapath.paths.trie import unpad_paths
from pyg_dapath.training.demand import Hazard
from pyg_dapath.training.lessons import Lesson
from pyg_dapath.training.ranking import learn_ranker
from pyg_dapath.training.search_ranking import describe_search
from pyg_dapath.walk.searcher import Searcher


class Classroom(NamedTuple):
    """What is the same for every step."""

    terrain: Terrain  # without the held-out facts
    whole: Terrain  # with them
    true: Index  # all true facts of the relations being learned
    types: EntityTypes
    searcher: Searcher | None  # answers in place of a path scorer
    settings: SharedSettings
    seed: int
    device: torch.device


class Assignment(NamedTuple):
    lesson: Lesson
    keep: np.ndarray | None  # how often each other step between a training pair stays visible
    walked: np.ndarray  # [n, hops] the walker's paths, once for each pair that they joined


def learn_step(room: Classroom, assignment: Assignment) -> Record:
    (lesson, keep, walked), terrain, settings = assignment, room.terrain, room.settings
    rng, memory = np.random.default_rng([room.seed, lesson.step]), settings.memory_bytes
    ranker: Ranker
    if room.searcher is not None:
        ranker, loss = describe_search(terrain, lesson, keep, room.searcher, memory, rng)
    else:
        with torch.inference_mode(False), torch.enable_grad():
            paths = Counter(unpad_paths(walked))
            ranker, loss = learn_ranker(terrain, lesson, keep, paths, settings, rng, room.device)

    answer_types = room.types.among(np.r_[lesson.true[:, 1], lesson.held_out[:, 1]])
    allowed = room.types.allow(answer_types)
    hazard = Hazard.counted(terrain.stored, lesson.step, lesson.true[:, 0])
    board = Board(ranker, terrain, allowed, memory)
    whole = board if room.whole is terrain else Board(ranker, room.whole, allowed, memory)
    validation, ranks, baseline_ranks = validate(board, whole, room.true, lesson, hazard, rng)
    skill = Skill(ranker, hazard, answer_types, len(ranks), (1 / ranks).sum(), (1 / baseline_ranks).sum())
    return {"skill": skill_record(skill), "validation": validation._asdict(), "loss": loss}
