"""The agents by name, and reading any of them from a file."""

from dataclasses import asdict

import torch

from pyg_dapath.agents.base import Agent
from pyg_dapath.agents.dapath import DAPathAgent
from pyg_dapath.agents.model_file import read_model
from pyg_dapath.agents.mwalk import MWalkAgent
from pyg_dapath.atomic import FilePath
from pyg_dapath.checks import checked_device
from pyg_dapath.parallel import entry_point
from pyg_dapath.training.fact_model import refit_fact_model

AGENTS: dict[str, type[Agent]] = {agent.kind: agent for agent in (DAPathAgent, MWalkAgent)}


@entry_point
def load(path: FilePath, device: torch.device | str | None = None) -> Agent:
    """Read a model file that :meth:`~DAPathAgent.save` wrote, as the agent that wrote it, on any device."""
    saved = read_model(path, checked_device(device))
    agent = AGENTS[saved.kind](saved.preset, saved.seed, device, **asdict(saved.settings))
    agent._attach(saved.model, saved.graph, saved.links)
    if not saved.has_fact_model:
        model = refit_fact_model(agent._predictor, agent._names.renumbered(), saved.links, saved.seed)
        agent._attach(model, saved.graph, saved.links)
    return agent
