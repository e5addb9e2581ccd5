"""What the benchmarks share: three splits, and for some a set of tasks."""

from collections.abc import Callable
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import ClassVar, TypeAlias

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data, InMemoryDataset

from pyg_dapath.datasets.download import fetch
from pyg_dapath.graph import KnowledgeGraph, Names, Splits
from pyg_dapath.graph.encoder import default_cache
from pyg_dapath.graph.task import Example, Task, clean_training, positives

Transform: TypeAlias = Callable[[Data], Data]


class Benchmark(InMemoryDataset):
    """A graph split into training, validation and test facts.

    ``dataset[0]`` is a ``Data`` of the training edges and the names. The other splits are beside them, as in
    PyG's ``RelLinkPredDataset``: ``valid_edge_index``, ``valid_edge_type``, ``test_edge_index`` and
    ``test_edge_type``.

    Args:
        root: Where downloads are kept: by default ``PYG_DAPATH_CACHE``, or else the user's cache.
        transform: Applied to the ``Data`` on every access.
        pre_transform: Applied to the ``Data`` once. Neither transform changes the attributes below.
        force_reload: As in PyG. Nothing processed is kept on disk, so every load is a reload.

    Attributes:
        graph: The training facts, with every entity of all three splits.
        valid: The validation facts, as names.
        test: The test facts, as names.
    """

    def __init__(
        self,
        root: str | PathLike[str] | None = None,
        transform: Transform | None = None,
        pre_transform: Transform | None = None,
        force_reload: bool = False,
    ) -> None:
        super().__init__(str(root or default_cache()), transform, pre_transform, force_reload=force_reload)
        # PyG takes any file that exists for a good one; this checks each against its checksum.
        self.download()
        self.graph, self.valid, self.test = self._read_splits()
        data = self.graph.to_pyg()
        for split, triples in (("valid", self.valid), ("test", self.test)):
            facts = torch.from_numpy(self.graph.ids(triples))
            data[f"{split}_edge_index"] = facts[:, [0, 2]].T.contiguous()
            data[f"{split}_edge_type"] = facts[:, 1].contiguous()
        self.data = data if pre_transform is None else pre_transform(data)

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """A node table for ``graph.with_nodes``, with a row for each entity. It downloads on first use."""
        return self._read_nodes().reindex(pd.Index(self.graph.entities, name="id")).reset_index()

    def download(self) -> None:
        for file in self.raw_file_names:
            fetch(file, Path(self.raw_dir))

    def _path(self, file: str) -> Path:
        return Path(self.raw_dir, file)

    def _fetched(self, file: str) -> Path:
        fetch(file, Path(self.raw_dir))
        return self._path(file)

    def _read_splits(self) -> Splits:
        raise NotImplementedError

    def _read_nodes(self) -> pd.DataFrame:
        """The published attributes, indexed by entity."""
        raise ValueError(f"{type(self).__name__} has no node table. WN18RR, FB15k-237 and CoDEx have one.")


class TaskBenchmark(Benchmark):
    """A benchmark with tasks: single relations, each with labelled candidates to rank."""

    #: Each task's relation.
    task_relations: ClassVar[dict[str, str]]

    @property
    def tasks(self) -> list[str]:
        """The tasks' names, spelt as in the DAPath paper's tables."""
        return list(self.task_relations)

    def task(self, name: str) -> Task:
        """A task. Its graph is its training positives and every fact of the other relations, of all splits.

        That graph holds the other tasks' test facts: train whatever tasks share on :attr:`shared_graph`.
        """
        Names(self.tasks, "task").id(name)
        relation = self.task_relations[name]
        train, test = self._examples[relation]
        return Task(name, relation, self._graph_for([relation]), list(train), list(test))

    @cached_property
    def shared_graph(self) -> KnowledgeGraph:
        """The facts that every task may see, with the same ids as each task's graph."""
        return self._graph_for(list(self.task_relations.values()))

    def _graph_for(self, relations: list[str]) -> KnowledgeGraph:
        is_learned = np.isin(self._all_facts[:, 1], self.graph.relations.ids(relations))
        training = [self.graph.ids(positives(self._examples[relation][0])) for relation in relations]
        return self.graph.with_facts(np.concatenate([self._all_facts[~is_learned], *training]))

    @cached_property
    def _all_facts(self) -> np.ndarray:
        return np.concatenate([self.graph.facts, self.graph.ids(self.valid + self.test)])

    @cached_property
    def _examples(self) -> dict[str, tuple[list[Example], list[Example]]]:
        train, test = self._read_examples()
        return {
            relation: (clean_training(train[relation], test[relation]), test[relation]) for relation in train
        }

    def _read_examples(self) -> tuple[dict[str, list[Example]], dict[str, list[Example]]]:
        """The training pairs and the test pairs of each relation, as published."""
        raise NotImplementedError
