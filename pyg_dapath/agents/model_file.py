"""Model files: a model, its settings and its graph as one record."""

from dataclasses import asdict
from typing import NamedTuple

import numpy as np
import torch

from pyg_dapath.agents.migrations import migrated
from pyg_dapath.agents.settings import KINDS
from pyg_dapath.atomic import FilePath
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.nodes import NodeTable
from pyg_dapath.inference.model import Model
from pyg_dapath.inference.schema import model_of, model_record
from pyg_dapath.records import ModelFileError, Record, read_record, write_record
from pyg_dapath.rules.links import Links
from pyg_dapath.rules.path_graph import NO_LINKS
from pyg_dapath.training.settings import SharedSettings


class Saved(NamedTuple):
    kind: str
    preset: str
    seed: int
    settings: SharedSettings
    graph: KnowledgeGraph
    links: Links
    model: Model
    has_fact_model: bool = True  # older files have none


def write_model(path: FilePath, saved: Saved) -> None:
    record = {
        "kind": saved.kind,
        "preset": saved.preset,
        "seed": saved.seed,
        "settings": asdict(saved.settings),  # by their public names
        "graph": _graph_record(saved.graph),
        "links": {"values": saved.links.values, "edges": saved.links.edges},
        "model": model_record(saved.model),
    }
    write_record(path, record)


def read_model(path: FilePath, device: torch.device) -> Saved:
    stored = read_record(path)
    try:
        record = migrated(*stored)
        settings = KINDS[record["kind"]][0](**record["settings"])
        graph, model = _graph_of(record["graph"]), model_of(record["model"], settings, device)
        return Saved(
            record["kind"],
            record["preset"],
            record["seed"],
            settings,
            graph,
            _links_of(record["links"], model, graph),
            model,
            record["model"]["fact_model"] is not None,
        )
    except (LookupError, AttributeError, TypeError, ValueError, RuntimeError) as error:
        raise ModelFileError(f"{path} is damaged or is not a whole model ({error}).") from error


def _graph_record(graph: KnowledgeGraph) -> Record:
    return {
        "facts": graph.facts.astype(np.int32),
        "entities": graph.entities,
        "relations": graph.relations,
        "entity_types": graph.entity_types,
        "nodes": None if graph.nodes is None else graph.nodes.to_record(),
        "rejected": graph.rejected_facts.astype(np.int32),
        "confirmed": graph.confirmed_facts.astype(np.int32),
        "reviewed": graph.reviewed.astype(np.int32),
    }


def _graph_of(record: Record) -> KnowledgeGraph:
    facts, names = (
        torch.from_numpy(record["facts"]),
        (record[key] for key in ("entities", "relations", "entity_types")),
    )
    return KnowledgeGraph(
        facts[:, [0, 2]].T,
        facts[:, 1],
        *names,
        nodes=None if record["nodes"] is None else NodeTable.from_record(record["nodes"]),
        rejected_facts=record["rejected"],
        confirmed_facts=record["confirmed"],
        reviewed=record["reviewed"],
    )


def _links_of(record: Record | None, model: Model, graph: KnowledgeGraph) -> Links:
    """They are kept, so that a model opens at once, and answers alike in every later release."""
    if record is None:
        return NO_LINKS
    limits = graph.num_entities, len(model.link_types), graph.num_entities + len(record["values"])
    if ((record["edges"] < 0) | (record["edges"] >= limits)).any():
        raise ValueError("its links do not fit its entities")
    return Links(model.link_types, [()] * len(model.link_types), record["values"], record["edges"])
