"""Run an agent on a benchmark under one of the two protocols."""

import json
import platform
import time
from collections.abc import Callable, Collection
from dataclasses import asdict, dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch

from pyg_dapath import datasets
from pyg_dapath.agents import AGENTS, Settings, evaluate
from pyg_dapath.agents.base import Agent
from pyg_dapath.agents.progress import Callback, progress_bars
from pyg_dapath.atomic import write_text
from pyg_dapath.training.embeddings import Embeddings, train_embeddings

Run = dict[str, Any]

DATA_SETS: dict[str, Callable[[], datasets.Benchmark]] = {
    "nell-995": datasets.NELL995,
    "fb15k-237": datasets.FB15k237,
    "wn18rr": datasets.WN18RR,
    "codex-s": lambda: datasets.CoDEx("s"),
    "codex-m": lambda: datasets.CoDEx("m"),
    "umls": datasets.UMLS,
    "kinship": datasets.Kinship,
    "wn18rr-v1": lambda: datasets.Inductive("wn18rr"),
    "fb15k-237-v1": lambda: datasets.Inductive("fb15k-237"),
    "nell-995-v1": lambda: datasets.Inductive("nell-995"),
}

#: The rows of DAPath's Table 7, then walks with no policy at all.
_DAPATH_ABLATIONS: dict[str, dict[str, Any]] = {
    "none": {},
    "gru": {"gru": False},
    "gsa": {"attention": False},
    "da": {"distance_reward": False},
    "gru+gsa": {"gru": False, "attention": False},
    "gru+gsa+da": {"gru": False, "attention": False, "distance_reward": False},
    "policy": {"learn_policy": False},
}
ABLATIONS = {
    "dapath": _DAPATH_ABLATIONS,
    "mwalk": {"none": {}, "search": {"method": "q-walk"}, "q": {"method": "pg-walk"}},
}


@cache
def _shared_embeddings(
    data: datasets.TaskBenchmark, width: int, epochs: int, seed: int, device: str
) -> tuple[Embeddings, float]:
    """Vectors that no task's test fact has touched, and the seconds that they took."""
    start = time.perf_counter()
    return train_embeddings(
        data.shared_graph, width, epochs, seed=seed, device=device
    ), time.perf_counter() - start


def run_tasks(
    agent: Agent, data: datasets.TaskBenchmark, tasks: list[str], stage: str, report: Callback
) -> Run:
    """Fit and test each task. The time includes the shared embeddings, even if another run made them."""
    settings, embeddings, embedding_seconds = agent.settings, None, 0.0
    report({"stage": stage, "done": 0, "total": len(tasks)})
    if isinstance(settings, Settings) and settings.walks and settings.learn_policy:
        shape = settings.embedding_width, settings.embedding_epochs
        embeddings, embedding_seconds = _shared_embeddings(data, *shape, agent.seed, str(agent.device))
    results = {}
    for done, name in enumerate(tasks, 1):
        start, task = time.perf_counter(), data.task(name)
        agent.fit(task.graph, examples=task.train, embeddings=embeddings, progress=False)
        metrics = asdict(evaluate(agent, task.test))
        results[name] = metrics | {
            "paths": len(agent.rules(task.relation)),
            "seconds": time.perf_counter() - start,
        }
        report({"stage": stage, "done": done, "total": len(tasks)})
    overall = {
        metric: float(np.mean([row[metric] for row in results.values()])) for metric in results[tasks[0]]
    }
    overall["seconds"] = embedding_seconds + sum(row["seconds"] for row in results.values())
    return {"overall": overall, "tasks": results, "embedding_seconds": embedding_seconds}


def run_ranking(agent: Agent, data: datasets.Benchmark, stage: str, report: Callback) -> Run:
    """Fit the whole graph, and rank every entity for both ends of each test fact."""
    start = time.perf_counter()
    agent.fit(
        data.graph,
        valid=data.valid,
        progress=False,
        callback=lambda event: report(event | {"stage": f"{stage}: {event['stage']}"}),
    )
    fitted = time.perf_counter()
    if isinstance(data, datasets.Inductive):
        result = evaluate(agent.with_graph(data.inference_graph), data.inference_test)
    else:
        result = evaluate(agent, data.test, known=data.valid)
    sides = result.to_pandas().to_dict("index")  # type: ignore[union-attr]
    times = {"seconds": fitted - start, "test_seconds": time.perf_counter() - fitted}
    overall = sides["both"] | times
    if isinstance(data, datasets.CoDEx):
        overall["accuracy"] = datasets.classification_accuracy(
            lambda facts: agent.check(facts, reasons=False)["probability"], data
        )
    return {"overall": overall, "sides": sides}


@dataclass(frozen=True)
class Plan:
    data: str
    protocol: str | None
    agent: str
    preset: str
    overrides: dict[str, Any]
    tasks: list[str] | None
    seeds: list[int]
    ablations: list[str]
    device: str
    nodes: bool
    encoder: str | None


def run_plan(plan: Plan, output: Path | None) -> dict[str, Any]:
    """Every ablation with every seed. ``output`` is rewritten after each run."""
    name = _choice(plan.data.lower(), DATA_SETS, "data set")
    ablations = ABLATIONS[plan.agent]
    wanted = [
        part
        for given in plan.ablations
        for part in (ablations if given == "table7" else [_choice(given, ablations, "ablation")])
    ]
    agents = {
        (part, seed): AGENTS[plan.agent](plan.preset, seed, plan.device, **plan.overrides | ablations[part])
        for seed in plan.seeds
        for part in wanted
    }
    data = (
        datasets.NELL995Ranking() if (name, plan.protocol) == ("nell-995", "ranking") else DATA_SETS[name]()
    )
    has_tasks = isinstance(data, datasets.TaskBenchmark)
    protocol = plan.protocol or ("tasks" if has_tasks else "ranking")
    if (protocol == "tasks" and not has_tasks) or (protocol == "ranking" and plan.tasks):
        raise ValueError("Only nell-995 and fb15k-237 have tasks, and only under the tasks protocol.")
    if plan.nodes:
        data.graph = data.graph.with_nodes(data.nodes, encoder=plan.encoder)
    packages = ("pyg-dapath", "torch", "torch-geometric", "numba", "numpy")
    results: dict[str, Any] = {
        "data": name,
        "protocol": protocol,
        "agent": plan.agent,
        "preset": plan.preset,
        "nodes": plan.nodes,
        "encoder": plan.encoder,
        "device": plan.device,
        "threads": torch.get_num_threads(),
        "versions": {"python": platform.python_version()}
        | {package: version(package) for package in packages},
        "runs": [],
    }
    with progress_bars() as report:
        for (part, seed), agent in agents.items():
            stage = f"seed {seed}" + f", without {part}" * (part != "none")
            if isinstance(data, datasets.TaskBenchmark) and protocol == "tasks":
                tasks = [
                    _choice(task, data.tasks, "task") for task in dict.fromkeys(plan.tasks or data.tasks)
                ]
                run = run_tasks(agent, data, tasks, stage, report)
            else:
                run = run_ranking(agent, data, stage, report)
            results["runs"].append({"without": part, "seed": seed, "settings": asdict(agent.settings)} | run)
            if output is not None:
                write_text(output, json.dumps(results, indent=2) + "\n")
    return results


def _choice(name: str, known: Collection[str], kind: str) -> str:
    if name not in known:
        raise ValueError(f"Unknown {kind} {name!r}. Choose from {', '.join(known)}.")
    return name
