"""Model files: safetensors, with everything that is not a number as JSON in one of the tensors."""

import json
import os
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pyg_dapath.agents.model import Model, Skill
from pyg_dapath.agents.settings import Settings
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.paths.ranker import Ranker, new_scorer
from pyg_dapath.paths.statistics import PathStatistics
from pyg_dapath.paths.trie import pad_paths, unpad_paths
from pyg_dapath.training.demand import Demand, Hazard

FORMAT, VERSION = "pyg_dapath", 1

FilePath = str | os.PathLike[str]
#: Nested dictionaries of arrays and of values that JSON can hold.
Record = dict[str, Any]


class ModelFileError(ValueError):
    """A file that is not a whole model file of a version that this release reads."""


class Saved(NamedTuple):
    preset: str
    seed: int
    settings: Settings
    graph: KnowledgeGraph
    model: Model


def write_record(path: FilePath, record: Record) -> None:
    """Replace the file in one step, so that a crash leaves either the old file or the new one."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        arrays[str(len(arrays))] = np.array(value, order="C")
        return {"$array": str(len(arrays) - 1)}

    text = json.dumps(record, default=set_aside)
    content = save(arrays | {"json": np.frombuffer(text.encode(), np.uint8)}, {FORMAT: str(VERSION)})
    path = Path(path).expanduser().resolve()
    partial = path.with_name(f".{path.name[:40]}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)  # the file holds the graph, which may be private
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def read_record(path: FilePath) -> Record:
    path = Path(path).expanduser()
    path.open("rb").close()  # for the usual errors about a missing file or a folder
    try:
        with safe_open(path, "numpy") as file:
            version = (file.metadata() or {}).get(FORMAT, "")
            if not version.isdigit():
                raise ModelFileError(f"{path} is not a pyg_dapath model file.")
            if int(version) > VERSION:
                raise ModelFileError(
                    f"{path} has the newer format version {version}, and this release reads up to {VERSION}. "
                    "Upgrade pyg_dapath."
                )
            return json.loads(
                file.get_tensor("json").tobytes(),
                object_hook=lambda value: file.get_tensor(value["$array"]) if "$array" in value else value,
            )
    except (SafetensorError, json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ModelFileError(
            f"{path} is cut off, damaged or not a pyg_dapath model file ({error})."
        ) from None


def skill_record(skill: Skill) -> Record:
    ranker = skill.ranker
    return skill._asdict() | {
        "hazard": skill.hazard._asdict(),
        "ranker": {
            "step": ranker.step,
            "paths": pad_paths(ranker.paths),
            "statistics": np.stack(ranker.statistics),
            "weights": ranker.weights,
            "floor": ranker.floor,
            "profile_steps": ranker.profile_steps,
            "mean_reached": ranker.mean_reached,
            "loops": ranker.loops,
            "scale": ranker.scale,
            # Training leaves the weights rounded to half precision.
            "scorer": {name: x.astype(np.float16) for name, x in _arrays(ranker.scorer).items()},
        },
    }


def skill_of(record: Record, settings: Settings, num_steps: int, device: torch.device) -> Skill:
    parts, hazard = record["ranker"], Hazard(**record["hazard"])
    paths, statistics = unpad_paths(parts["paths"]), PathStatistics(*parts["statistics"])
    # The kernels do not check their indices.
    steps = np.r_[parts["paths"][parts["paths"] >= 0], parts["profile_steps"], parts["step"]]
    if not 0 <= steps.min() <= steps.max() < num_steps == len(hazard.table) - 1 or len(statistics[0]) != len(
        paths
    ):
        raise ValueError("its paths do not fit its relations")
    scorer = new_scorer(settings.binary_scorer, len(paths), len(parts["profile_steps"]))
    _load_arrays(scorer, parts["scorer"])
    ranker = Ranker(**parts | {"paths": paths, "statistics": statistics, "scorer": scorer.to(device)})
    return Skill(**record)._replace(ranker=ranker, hazard=hazard)


def write_model(path: FilePath, saved: Saved) -> None:
    graph, model = saved.graph, saved.model
    record = saved._asdict() | {
        "settings": asdict(saved.settings),
        "graph": {
            "facts": graph.facts.astype(np.int32),
            "entities": graph.entities,
            "relations": graph.relations,
            "entity_types": graph.entity_types,
        },
        "model": vars(model)
        | {
            "skills": [skill_record(skill) for skill in model.skills.values()],
            "demand": _arrays(model.demand),
        },
    }
    write_record(path, record)


def read_model(path: FilePath, device: torch.device) -> Saved:
    record = read_record(path)
    try:
        settings, parts, demand = (
            Settings(**record["settings"]),
            record["model"],
            Demand(len(record["model"]["merged"])),
        )
        facts = torch.from_numpy(record["graph"].pop("facts"))
        graph = KnowledgeGraph(facts[:, [0, 2]].T, facts[:, 1], **record["graph"])
        steps = np.arange(2 * len(parts["relations"]))
        if parts["merged"].shape != steps.shape or not np.isin(parts["merged"], steps).all():
            raise ValueError("its twins do not fit its relations")
        skills = [skill_of(skill, settings, len(steps), device) for skill in parts["skills"]]
        _load_arrays(demand, parts["demand"])
        model = Model(**parts | {"skills": {skill.ranker.step: skill for skill in skills}, "demand": demand})
        return Saved(record["preset"], record["seed"], settings, graph, model)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelFileError(f"{path} is damaged or is not a whole model ({error}).") from error


def _arrays(module: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


def _load_arrays(module: torch.nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
