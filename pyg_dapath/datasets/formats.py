"""The formats that the benchmarks are published in. Checksums vouch for the files, so these trust them."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from pyg_dapath.graph import KnowledgeGraph, Splits, read_table, splits_of
from pyg_dapath.graph.io.deeppath import task_relation
from pyg_dapath.graph.task import Example

OPENKE_FILES = ("entity2id.txt", "relation2id.txt", "train2id.txt", "valid2id.txt", "test2id.txt")


def read_fields(path: Path, separator: str = "\t") -> list[list[str]]:
    """The fields of each line."""
    return [line.split(separator) for line in path.read_text(encoding="utf-8").splitlines()]


def read_entity_text(path: Path, separator: str) -> pd.DataFrame:
    """Lines of an entity, a tab, its label, the separator and its description."""
    text = pd.Series(dict(read_fields(path))).str.replace("\\n", " ").str.replace("\\", "")
    return text.str.partition(separator)[[0, 2]].set_axis(["label", "description"], axis=1)


def read_openke(
    folder: Path,
) -> Splits:
    """OpenKE's files: each starts with a count, and facts are ids in the order head, tail, relation."""
    entities, relations = (
        [name for name, _ in sorted(read_fields(folder / file)[1:], key=lambda row: int(row[1]))]
        for file in OPENKE_FILES[:2]
    )
    train, valid, test = (np.loadtxt(folder / file, dtype=np.int64, skiprows=1) for file in OPENKE_FILES[2:])
    graph = KnowledgeGraph(
        torch.from_numpy(train[:, :2].T), torch.from_numpy(train[:, 2]), entities, relations
    )
    return Splits(graph, graph.names(valid[:, [0, 2, 1]]), graph.names(test[:, [0, 2, 1]]))


def read_candidate_lists(path: Path) -> dict[str, list[Example]]:
    """Each relation's pairs, from lines of ``TASK#HEAD#CANDIDATE:1#CANDIDATE:-1``."""
    examples = defaultdict(list)
    for task, head, *candidates in read_fields(path, "#"):
        relation = task_relation(task)
        for candidate in candidates:
            tail, label = candidate.rsplit(":", 1)
            examples[relation].append((head, relation, tail, label == "1"))
    return examples


def read_tabbed(train: Path, valid: Path, test: Path) -> Splits:
    """Files of head, relation and tail, separated by tabs."""
    files = {"train": train, "valid": valid, "test": test}
    return splits_of({split: read_table(file, header=False) for split, file in files.items()})
