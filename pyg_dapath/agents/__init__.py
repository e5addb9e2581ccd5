"""The agent, its answers, and model files."""

from pyg_dapath.agents.answers import Answer, Answers, Path
from pyg_dapath.agents.base import Agent, NotFittedError
from pyg_dapath.agents.dapath import DAPathAgent, load
from pyg_dapath.agents.evaluate import evaluate
from pyg_dapath.agents.model_file import ModelFileError
from pyg_dapath.agents.reasoner import NotLearnedError
from pyg_dapath.agents.settings import PRESETS, Settings

__all__ = [
    "PRESETS",
    "Agent",
    "Answer",
    "Answers",
    "DAPathAgent",
    "ModelFileError",
    "NotFittedError",
    "NotLearnedError",
    "Path",
    "Settings",
    "evaluate",
    "load",
]
