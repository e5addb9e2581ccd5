"""The agents, their answers, and model files."""

from pyg_dapath.agents.answers import Answer, Answers, Path
from pyg_dapath.agents.base import Agent, NotFittedError
from pyg_dapath.agents.dapath import DAPathAgent
from pyg_dapath.agents.evaluating import evaluate
from pyg_dapath.agents.kinds import AGENTS, load
from pyg_dapath.agents.mwalk import MWalkAgent
from pyg_dapath.agents.settings import PRESETS, MWalkSettings, Settings
from pyg_dapath.agents.vocabulary import NotLearnedError
from pyg_dapath.records import ModelFileError

__all__ = [
    "AGENTS",
    "PRESETS",
    "Agent",
    "Answer",
    "Answers",
    "DAPathAgent",
    "MWalkAgent",
    "MWalkSettings",
    "ModelFileError",
    "NotFittedError",
    "NotLearnedError",
    "Path",
    "Settings",
    "evaluate",
    "load",
]
