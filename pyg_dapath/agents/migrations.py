"""Bring the record of an older model file up to the current format, one version at a time."""

import numpy as np

from pyg_dapath.records import Record

_DROPPED_SETTINGS = ("episodes_per_fact", "update_episodes", "learning_rate")


def migrated(record: Record, version: int) -> Record:
    for migrate in (_from_version_1, _from_version_2, _from_version_3, _from_version_4)[
        max(version, 1) - 1 :
    ]:
        migrate(record)
    return record


def _from_version_1(record: Record) -> None:
    """It had one agent, no limit on hops, and degree features with a spare vector and twice the gate."""
    record["kind"], record["model"]["searcher"] = "dapath", None
    record["settings"]["max_hops"] = min(record["settings"]["max_hops"], 32)
    for scorer in (skill["ranker"]["scorer"] for skill in record["model"]["skills"]):
        if "profile_weight" in scorer:
            scorer["profile_weight"] = 2 * scorer["profile_weight"][:, :2].astype(np.float32)


def _from_version_2(record: Record) -> None:
    """It had other keys, a dense missingness prior, and no nodes, verdicts or second look."""
    model = record["model"]
    record["links"] = None
    if record["settings"]["missing_share"] == 0.1:  # the default then, and so not the user's own figure
        record["settings"]["missing_share"] = None
    record["graph"] |= {
        "nodes": None,
        "rejected": np.empty((0, 3), np.int32),
        "confirmed": np.empty((0, 3), np.int32),
    }
    model |= {
        "link_types": [],
        "num_entities": len(record["graph"]["entities"]),
        "second_look": None,
        "entity_types": sorted(set(record["graph"]["entity_types"] or ()) - {""}),
        "merged_type": model["merged"],
        "search": model["searcher"],
        "relation_models": model["skills"],
    }
    for skill in model["skills"]:
        for rules in skill["ranker"].get("members", [skill["ranker"]]):
            rules |= {"edge_type": rules["step"], "degree_types": rules.get("profile_steps", [])}
        table = skill["hazard"]["table"]
        kept = np.flatnonzero(table[:-1, 0])
        skill["rules"] = skill["ranker"]
        skill["prior"] = skill["hazard"] | {"edge_types": kept, "rates": table[np.append(kept, -1)]}
        skill["quality"] = {
            "held_out": skill["held_out"],
            "model": skill["reciprocal_ranks"],
            "frequency": skill["baseline_reciprocal_ranks"],
        }


def _from_version_3(record: Record) -> None:
    """Its scorers were twice as wide. Each is exactly the mean of two narrow ones."""
    record["settings"]["neighbours"] = 0
    for model in record["model"]["relation_models"]:
        members = model["rules"].get("members", [model["rules"]])
        if "readout" in members[0].get("scorer", ()):
            halves = [
                member | {"scorer": _half(member["scorer"], lanes), "scale": 1.0}
                for member in members
                for lanes in (slice(16), slice(16, 32))
            ]
            model["rules"] = {"members": halves, "scale": model["rules"]["scale"]}


def _half(scorer: Record, lanes: slice) -> Record:
    readout = 2 * np.stack([scorer["readout"], np.arange(32) == 0]).astype(np.float32)
    tables = {key: scorer[key] for key in ("path_weight", "profile_weight", "vote_weight")} | {
        "readout": readout
    }
    return {key: table[..., lanes].copy() for key, table in tables.items()} | {"bias": scorer["bias"]}


def _from_version_4(record: Record) -> None:
    """It had no fact model, no closed walks and more settings. It did not tell verdicts from added facts."""
    model, settings = record["model"], record["settings"]
    model["fact_model"] = None
    record["graph"]["reviewed"] = np.empty((0, 4), np.int32)
    settings["merge_equivalent"] = settings.pop("merge_twins")
    if model["second_look"] is None:
        settings["shortlist"] = 0
    for name in _DROPPED_SETTINGS:
        settings.pop(name, None)
    for rules in (each["rules"] for each in model["relation_models"]):
        for member in rules.get("members", [rules]):
            member["closed_walks"] = False
