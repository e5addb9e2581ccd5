"""Learn each edge type's paths and scorer, on any core of any machine."""

from collections import Counter, defaultdict
from contextlib import closing
from typing import NamedTuple

import numpy as np

from pyg_dapath.arrays import split_by
from pyg_dapath.graph.directions import relation_of, side_of
from pyg_dapath.inference import schema
from pyg_dapath.inference.missingness import MissingnessPrior
from pyg_dapath.inference.model import RelationModel
from pyg_dapath.kernels.trie import unpad_paths
from pyg_dapath.parallel import Spread
from pyg_dapath.records import Record
from pyg_dapath.training.checkpoint import Checkpoint
from pyg_dapath.training.context import Callback, FitContext
from pyg_dapath.training.new_entities import Copies, NewPairs
from pyg_dapath.training.path_model import train_path_model
from pyg_dapath.training.search_model import describe_search
from pyg_dapath.training.settings import SharedSettings
from pyg_dapath.training.split import DataSplit, RelationData
from pyg_dapath.training.walks import Walked
from pyg_dapath.walk.tree_search import TreeSearch

# Mining a fact's paths takes about as long as training on this many facts.
_MINING_EFFORT = 3


class Job(NamedTuple):
    data: RelationData
    walked: np.ndarray  # [n, hops] the walker's paths, once for each pair that they joined
    new: NewPairs

    @property
    def name(self) -> str:
        return f"type{self.data.edge_type}-{self.data.fold}"


def train_relation_models(
    context: FitContext,
    split: DataSplit,
    copies: Copies,
    walked: Walked,
    checkpoint: Checkpoint,
    spread: Spread,
    report: Callback,
) -> dict[int, dict[int, RelationModel]]:
    """By fold, then by edge type. Fold 0 has the models that are kept."""
    paths = split_by(walked.paths[:, 0], walked.paths[:, 1:])
    jobs = [
        Job(data, paths.get(data.edge_type, walked.paths[:0]), copies.pairs(data))
        for data in split.relations + split.folds
    ]
    jobs.sort(key=lambda job: -len(job.data.true))  # so that no core is left with a long one at the end
    effort = np.cumsum([_effort(job.data, context.settings) for job in jobs]).tolist()
    stored = {job.name: piece for job in jobs if (piece := checkpoint.get(job.name))}
    unfinished = [job for job in jobs if job.name not in stored]
    num_edge_types = len(context.graph.merged_type)
    models: dict[int, dict[int, RelationModel]] = defaultdict(dict)
    report({"stage": "scorers", "done": 0, "total": effort[-1]})
    # Closed even if the callback raises, or the workers would work on.
    with closing(spread(_train, (context, walked.search), unfinished)) as trained:
        for job, done in zip(jobs, effort, strict=True):
            piece = stored.pop(job.name, None) or checkpoint.put(job.name, next(trained))
            edge_type = job.data.edge_type
            models[job.data.fold][edge_type] = schema.relation_model_of(
                piece["model"], walked.search, num_edge_types
            )
            about = {"relation": split.graph.relations[relation_of(edge_type)], "side": side_of(edge_type)}
            report({"stage": "scorers", "done": done, "total": effort[-1], "loss": piece["loss"], **about})
    return {fold: dict(sorted(own.items())) for fold, own in models.items()}


def _train(shared: tuple[FitContext, TreeSearch | None], job: Job) -> Record:
    context, search = shared
    data = job.data
    rng = np.random.default_rng([context.seed, data.edge_type])
    if search is None:
        rules, loss = train_path_model(context, data, job.new, Counter(unpad_paths(job.walked)), rng)
    else:
        rules, loss = describe_search(context, data, search, rng)
    prior = MissingnessPrior.counted(context.graph, data.edge_type, data.true[:, 0])
    answer_types = context.types.among(np.r_[data.true[:, 1], data.held_out[:, 1]])
    return {"model": schema.relation_model_record(RelationModel(rules, prior, answer_types)), "loss": loss}


def _effort(data: RelationData, settings: SharedSettings) -> int:
    count = len(data.true)
    return min(count, settings.training_facts) + _MINING_EFFORT * min(count, settings.mined_facts)
