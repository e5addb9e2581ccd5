"""A model as a record. The keys written here are the file format: no name in the code decides them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from pyg_dapath.graph.directions import all_edge_types
from pyg_dapath.inference.ensemble import Ensemble
from pyg_dapath.inference.fact_model import ByKind, FactModel
from pyg_dapath.inference.missingness import BUCKETS, MissingnessPrior
from pyg_dapath.inference.model import Model, RelationModel
from pyg_dapath.inference.path_model import PathModel, new_scorer
from pyg_dapath.inference.posterior import Bounds
from pyg_dapath.inference.regularities import Regularities
from pyg_dapath.inference.rule_model import RuleModel
from pyg_dapath.inference.search_model import SearchModel
from pyg_dapath.kernels.statistics import PathStatistics
from pyg_dapath.kernels.trie import pad_paths, unpad_paths
from pyg_dapath.records import Record
from pyg_dapath.rules.equivalence import PairTable
from pyg_dapath.walk.tree_search import TreeSearch

# The keys of each network's parameters, in the order in which it makes them.
_SCORER = "path_weight", "profile_weight", "vote_weight", "readout", "bias"
_BINARY_SCORER = "path_weight", "bias"
_SEARCH = (
    *("profile_weight", "move_weight", "query_emb.weight"),
    *("gru.weight_ih", "gru.weight_hh", "gru.bias_ih", "gru.bias_hh"),
    *(f"{layer}.{part}" for layer in ("lin_history", "stop.0", "stop.2") for part in ("weight", "bias")),
)
_FACT_NETWORK = "linear", "own_linear", "first", "second", "readout"


def model_record(model: Model) -> Record:
    return {
        "relations": model.relations,
        "link_types": model.link_types,
        "entity_types": model.entity_types,
        "num_entities": model.num_entities,
        "merged_type": model.merged_type,
        "relation_models": [relation_model_record(each) for each in model.relation_models.values()],
        "history": model.history,
        "search": search_record(model.search),
        "fact_model": _fact_model_record(model.fact_model),
    }


def model_of(record: Record, settings: Any, device: torch.device) -> Model:
    """One with no fact model gets a blank one."""
    num_relations = len(record["relations"])
    count = len(all_edge_types(num_relations + len(record["link_types"])))
    merged_type = record["merged_type"]
    _check(merged_type.shape == (count,), merged_type, count)
    search = search_of(record["search"], settings, count, device)
    parts = [relation_model_of(each, search, count) for each in record["relation_models"]]
    by_type = {part.rules.edge_type: part for part in parts}
    return Model(
        relations=record["relations"],
        link_types=record["link_types"],
        entity_types=record["entity_types"],
        num_entities=record["num_entities"],
        merged_type=merged_type,
        relation_models=by_type,
        history=record["history"],
        search=search,
        fact_model=_fact_model_of(record["fact_model"], FactModel.blank(by_type, num_relations)),
    )


def relation_model_record(model: RelationModel) -> Record:
    edge_types, rates, mean_answers = model.prior
    return {
        "rules": _rules_record(model.rules),
        "prior": {"edge_types": edge_types, "rates": rates, "mean_answers": mean_answers},
        "answer_types": model.answer_types,
        "quality": model.quality,
    }


def relation_model_of(record: Record, search: TreeSearch | None, num_edge_types: int) -> RelationModel:
    prior = MissingnessPrior(*(record["prior"][key] for key in ("edge_types", "rates", "mean_answers")))
    _check(prior.rates.shape == (len(prior.edge_types) + 1, BUCKETS), prior.edge_types, num_edge_types)
    return RelationModel(
        _rules_of(record["rules"], search, num_edge_types), prior, record["answer_types"], record["quality"]
    )


def search_record(search: TreeSearch | None) -> Record | None:
    return None if search is None else _weights(search.network, _SEARCH)


def search_of(
    record: Record | None, settings: Any, num_edge_types: int, device: torch.device
) -> TreeSearch | None:
    if record is None:
        return None
    search = TreeSearch.untrained(num_edge_types, settings, seed=0)
    _load(search.network.to(device), record, _SEARCH)
    return search


def _fact_model_record(model: FactModel) -> Record:
    counts = model.regularities
    return {
        "network": _weights(model.network, _FACT_NETWORK),
        "copy": [counts.copy.key, counts.copy.value],
        "copy_likeness": [counts.copy_likeness.key, counts.copy_likeness.value],
        "cycle": counts.cycle,
        "experience": counts.experience,
        "unmirrored": counts.unmirrored,
        "bounds": [[each.log_likelihood, each.may_be_exact, each.least] for each in model.bounds],
    }


def _fact_model_of(record: Record | None, blank: FactModel) -> FactModel:
    if record is None:
        return blank
    _load(blank.network, record["network"], _FACT_NETWORK)
    regularities = Regularities(
        copy=PairTable(*record["copy"]),
        copy_likeness=PairTable(*record["copy_likeness"]),
        cycle=record["cycle"],
        experience=record["experience"],
        unmirrored=record["unmirrored"],
    )
    bounds = ByKind(*(Bounds(*each) for each in record["bounds"]))
    return blank._replace(regularities=regularities, bounds=bounds)


def _rules_record(rules: RuleModel) -> Record:
    if isinstance(rules, Ensemble):
        return {"members": list(map(_rules_record, rules.members)), "scale": rules.scale}
    record = {
        "edge_type": rules.edge_type,
        "paths": pad_paths(rules.paths),
        "statistics": np.stack([rules.statistics.support, rules.statistics.reach]),
        "weights": rules.weights,
        "loops": rules.loops,
        "scale": rules.scale,
    }
    if isinstance(rules, SearchModel):
        return record | {"power": rules.power, "floor": rules.floor}
    assert isinstance(rules, PathModel)
    # Training leaves the weights rounded to half precision.
    weights = _weights(rules.scorer, _BINARY_SCORER if rules.is_binary else _SCORER, np.float16)
    return record | {
        "floor": rules.floor,
        "closed_walks": rules.closed_walks,
        "degree_types": rules.degree_types,
        "mean_reached": rules.mean_reached,
        "scorer": weights,
    }


def _rules_of(record: Record, search: TreeSearch | None, num_edge_types: int) -> Any:
    if "members" in record:
        members = [_rules_of(member, search, num_edge_types) for member in record["members"]]
        return replace(Ensemble.of(members), scale=record["scale"])
    padded, statistics = record["paths"], PathStatistics(*record["statistics"])
    used = np.r_[padded[padded >= 0], record.get("degree_types", []), record["edge_type"]]
    _check(len(statistics.support) == len(padded), used, num_edge_types)
    shared = record["edge_type"], unpad_paths(padded), statistics, record["weights"], record["loops"]
    if search is not None:
        return SearchModel(*shared, search, record["power"], record["floor"], scale=record["scale"])
    is_binary = "readout" not in record["scorer"]
    scorer = new_scorer(is_binary, len(padded), len(record["degree_types"]))
    _load(scorer, record["scorer"], _BINARY_SCORER if is_binary else _SCORER)
    own = record["floor"], record["closed_walks"], record["degree_types"], scorer, record["mean_reached"]
    return PathModel(*shared, *own, scale=record["scale"])


def _check(has_its_shape: bool, edge_types: np.ndarray, count: int) -> None:
    """The kernels do not check their indices."""
    if not has_its_shape or ((edge_types < 0) | (edge_types >= count)).any():
        raise ValueError("its parts do not fit its relations")


def _weights(module: torch.nn.Module, keys: tuple[str, ...], dtype: type = np.float32) -> Record:
    pairs = zip(keys, module.parameters(), strict=True)
    return {key: weight.detach().cpu().numpy().astype(dtype) for key, weight in pairs}


def _load(module: torch.nn.Module, arrays: Mapping[str, np.ndarray], keys: tuple[str, ...]) -> None:
    for key, weight in zip(keys, module.parameters(), strict=True):
        weight.detach().copy_(torch.from_numpy(arrays[key]).view(weight.shape))
