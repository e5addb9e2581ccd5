"""Model files: safetensors, with everything that is not a number as JSON in one of the tensors."""

import json
import os
import shutil
import uuid
from collections.abc import Mapping
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from pyg_dapath.agents.model import Model, Skill
from pyg_dapath.agents.settings import KINDS, MWalkSettings, SharedSettings
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.nn.features import PROFILE_GATE
from pyg_dapath.paths.path_ranker import PathRanker, new_scorer
from pyg_dapath.paths.ranker import Ranker
from pyg_dapath.paths.search_ranker import SearchRanker
from pyg_dapath.paths.statistics import PathStatistics
from pyg_dapath.paths.trie import pad_paths, unpad_paths
from pyg_dapath.training.checks import MOST_HOPS
from pyg_dapath.training.demand import Demand, Hazard
from pyg_dapath.walk.searcher import Searcher

FORMAT, VERSION = "pyg_dapath", 2

FilePath = str | os.PathLike[str]
#: Nested dictionaries of arrays and of values that JSON can hold.
Record = dict[str, Any]


class ModelFileError(ValueError):
    """A file that is not a whole model file of a version that this release reads."""


class Saved(NamedTuple):
    kind: str
    preset: str
    seed: int
    settings: SharedSettings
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
    parts = {field.name: getattr(ranker, field.name) for field in fields(ranker) if field.name != "searcher"}
    parts |= {"paths": pad_paths(ranker.paths), "statistics": np.stack(ranker.statistics)}
    if isinstance(ranker, PathRanker):
        # Training leaves the weights rounded to half precision.
        parts["scorer"] = {name: x.astype(np.float16) for name, x in _arrays(ranker.scorer).items()}
    return skill._asdict() | {"hazard": skill.hazard._asdict(), "ranker": parts}


def skill_of(
    record: Record, settings: SharedSettings, searcher: Searcher | None, num_steps: int, device: torch.device
) -> Skill:
    parts, hazard = record["ranker"], Hazard(**record["hazard"])
    paths, statistics = unpad_paths(parts["paths"]), PathStatistics(*parts["statistics"])
    # The kernels do not check their indices.
    steps = np.r_[parts["paths"][parts["paths"] >= 0], parts.get("profile_steps", []), parts["step"]]
    fits = 0 <= steps.min() <= steps.max() < num_steps == len(hazard.table) - 1
    if not fits or len(statistics.support) != len(paths):
        raise ValueError("its paths do not fit its relations")
    parts = parts | {"paths": paths, "statistics": statistics}
    ranker: Ranker
    if searcher is not None:
        ranker = SearchRanker(**parts, searcher=searcher)
    else:
        scorer = new_scorer(settings.binary_scorer, len(paths), len(parts["profile_steps"]))
        _load_arrays(scorer, parts["scorer"])
        ranker = PathRanker(**parts | {"scorer": scorer.to(device)})
    return Skill(**record)._replace(ranker=ranker, hazard=hazard)


def searcher_record(searcher: Searcher | None) -> Record | None:
    return None if searcher is None else _arrays(searcher.network)


def searcher_of(
    record: Record | None, settings: SharedSettings, num_steps: int, device: torch.device
) -> Searcher | None:
    if record is None or not isinstance(settings, MWalkSettings):
        return None
    searcher = Searcher.untrained(num_steps, settings, seed=0)
    _load_arrays(searcher.network.to(device), record)
    return searcher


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
            "searcher": searcher_record(model.searcher),
        },
    }
    write_record(path, record)


def read_model(path: FilePath, device: torch.device) -> Saved:
    record = read_record(path)
    try:
        if "kind" not in record:
            _migrate_version_1(record)
        kind, parts = record["kind"], record["model"]
        settings, demand = KINDS[kind][0](**record["settings"]), Demand(len(parts["merged"]))
        facts = torch.from_numpy(record["graph"].pop("facts"))
        graph = KnowledgeGraph(facts[:, [0, 2]].T, facts[:, 1], **record["graph"])
        steps = np.arange(2 * len(parts["relations"]))
        if parts["merged"].shape != steps.shape or not np.isin(parts["merged"], steps).all():
            raise ValueError("its twins do not fit its relations")
        searcher = searcher_of(parts["searcher"], settings, len(steps), device)
        skills = [skill_of(skill, settings, searcher, len(steps), device) for skill in parts["skills"]]
        _load_arrays(demand, parts["demand"])
        parts |= {
            "skills": {skill.ranker.step: skill for skill in skills},
            "demand": demand,
            "searcher": searcher,
        }
        return Saved(kind, record["preset"], record["seed"], settings, graph, Model(**parts))
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelFileError(f"{path} is damaged or is not a whole model ({error}).") from error


def _migrate_version_1(record: Record) -> None:
    """It had DAPath's agent alone, no limit on hops, and profiles with a spare vector and a gate of 0.4."""
    record["kind"], record["model"]["searcher"] = "dapath", None
    record["settings"]["max_hops"] = min(record["settings"]["max_hops"], MOST_HOPS)
    for scorer in (skill["ranker"]["scorer"] for skill in record["model"]["skills"]):
        if "profile_weight" in scorer:
            scorer["profile_weight"] = scorer["profile_weight"][:, :2].astype(np.float32) * (
                0.4 / PROFILE_GATE
            )


def _arrays(module: torch.nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


def _load_arrays(module: torch.nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})
