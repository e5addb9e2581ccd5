"""Model files: a model, its settings and its graph as one record."""

from collections.abc import Mapping
from dataclasses import asdict, fields, replace
from typing import NamedTuple

import numpy as np
import torch

from pyg_dapath.agents.model import Model, Skill
from pyg_dapath.agents.records import FilePath, ModelFileError, Record, read_record, write_record
from pyg_dapath.agents.settings import KINDS, MWalkSettings, SharedSettings
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.nn.features import PROFILE_GATE
from pyg_dapath.paths.committee import Committee
from pyg_dapath.paths.path_ranker import PathRanker, new_scorer
from pyg_dapath.paths.ranker import Ranker
from pyg_dapath.paths.search_ranker import SearchRanker
from pyg_dapath.paths.statistics import PathStatistics
from pyg_dapath.paths.trie import pad_paths, unpad_paths
from pyg_dapath.training.checks import MOST_HOPS
from pyg_dapath.training.demand import Demand, Hazard
from pyg_dapath.walk.searcher import Searcher


class Saved(NamedTuple):
    kind: str
    preset: str
    seed: int
    settings: SharedSettings
    graph: KnowledgeGraph
    model: Model


def skill_record(skill: Skill) -> Record:
    return skill._asdict() | {"hazard": skill.hazard._asdict(), "ranker": _ranker_record(skill.ranker)}


def _ranker_record(ranker: Ranker) -> Record:
    if isinstance(ranker, Committee):
        return {"members": list(map(_ranker_record, ranker.members)), "scale": ranker.scale}
    parts = {field.name: getattr(ranker, field.name) for field in fields(ranker) if field.name != "searcher"}
    parts |= {"paths": pad_paths(ranker.paths), "statistics": np.stack(ranker.statistics)}
    if isinstance(ranker, PathRanker):
        # Training leaves the weights rounded to half precision.
        parts["scorer"] = {name: x.astype(np.float16) for name, x in _arrays(ranker.scorer).items()}
    return parts


def skill_of(
    record: Record, settings: SharedSettings, searcher: Searcher | None, num_steps: int, device: torch.device
) -> Skill:
    def checked(parts: Record) -> Record:
        """The kernels do not check their indices."""
        paths, statistics = unpad_paths(parts["paths"]), PathStatistics(*parts["statistics"])
        steps = np.r_[parts["paths"][parts["paths"] >= 0], parts.get("profile_steps", []), parts["step"]]
        fits = 0 <= steps.min() <= steps.max() < num_steps == len(hazard.table) - 1
        if not fits or len(statistics.support) != len(paths):
            raise ValueError("its paths do not fit its relations")
        return parts | {"paths": paths, "statistics": statistics}

    def path_ranker(parts: Record) -> PathRanker:
        scorer = new_scorer(settings.binary_scorer, len(parts["paths"]), len(parts["profile_steps"]))
        _load_arrays(scorer, parts["scorer"])
        return PathRanker(**{**checked(parts), "scorer": scorer.to(device)})

    parts, hazard = record["ranker"], Hazard(**record["hazard"])
    ranker: Ranker
    if searcher is not None:
        ranker = SearchRanker(**checked(parts), searcher=searcher)
    elif "members" in parts:
        ranker = replace(Committee.of(list(map(path_ranker, parts["members"]))), scale=parts["scale"])
    else:
        ranker = path_ranker(parts)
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
