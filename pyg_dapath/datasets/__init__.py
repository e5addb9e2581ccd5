"""The benchmarks, which download on first use, and a generated graph that needs no download."""

from pyg_dapath.datasets.base import Benchmark, TaskBenchmark
from pyg_dapath.datasets.codex import CoDEx, classification_accuracy
from pyg_dapath.datasets.demo import Demo, demo_graph
from pyg_dapath.datasets.download import DownloadError
from pyg_dapath.datasets.fb15k237 import FB15k237
from pyg_dapath.datasets.inductive import Inductive
from pyg_dapath.datasets.minerva import UMLS, WN18RR, Kinship
from pyg_dapath.datasets.nell995 import NELL995, NELL995Ranking
from pyg_dapath.datasets.ogb import OGB, evaluate_ogb
from pyg_dapath.graph.task import Task

__all__ = [
    "NELL995",
    "OGB",
    "UMLS",
    "WN18RR",
    "Benchmark",
    "CoDEx",
    "Demo",
    "DownloadError",
    "FB15k237",
    "Inductive",
    "Kinship",
    "NELL995Ranking",
    "Task",
    "TaskBenchmark",
    "classification_accuracy",
    "demo_graph",
    "evaluate_ogb",
]
