"""OGB's two knowledge graphs, and its evaluator."""

import pickle
import sys
from collections import defaultdict
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from pyg_dapath.datasets.download import fetch_zipped_folder
from pyg_dapath.graph import FormatError, KnowledgeGraph
from pyg_dapath.graph.encoder import default_cache
from pyg_dapath.graph.io.text import FilePath
from pyg_dapath.graph.numbering import qualify

URL = "https://snap.stanford.edu/ogb/data/linkproppred"
# Each one's archive, and the folder of its split.
_DATASETS = {"ogbl-biokg": ("biokg", "random"), "ogbl-wikikg2": ("wikikg-v2", "time")}


class CandidateScorer(Protocol):
    def score_candidates(self, facts: Tensor, candidates: Tensor, side: Literal["head", "tail"]) -> Tensor:
        """``[n, k]`` scores of ``[n, 3]`` facts, with each of ``[n, k]`` candidates as their ``side``."""


class OGB:
    """``"ogbl-biokg"`` or ``"ogbl-wikikg2"`` (Hu et al. 2020), in the folder layout of the ogb package.

    Args:
        root: The folder that holds ``ogbl_biokg`` or ``ogbl_wikikg2``, which is downloaded if it is missing.

    Attributes:
        graph: The training facts. In biokg each node type's ids follow those of the types before it in the
            alphabet.
    """

    def __init__(self, name: str, root: FilePath | None = None) -> None:
        if name not in _DATASETS:
            raise ValueError(f"Unknown OGB graph {name!r}. Choose from {', '.join(_DATASETS)}.")
        self.name = name
        self.folder = Path(root or default_cache()).expanduser() / name.replace("-", "_")
        if not self.folder.is_dir():
            fetch_zipped_folder(f"{URL}/{_DATASETS[name][0]}.zip", self.folder)
        self._offsets: dict[str, int] = {}
        entities: list[str] = []
        types: list[str] = []
        if name == "ogbl-biokg":
            for kind in sorted(pd.read_csv(self.folder / "raw" / "num-node-dict.csv.gz").columns):
                self._offsets[kind] = len(entities)
                entities += self._names(f"{kind}_entidx2name")
                types += [kind] * (len(entities) - len(types))
            entities, relations = qualify(entities, types), self._names("relidx2relname")
        else:
            entities, relations = self._names("nodeidx2entityid"), self._names("reltype2relid")
        facts = self._facts(self._read_split("train"))
        self.graph = KnowledgeGraph(facts[:, [0, 2]].T, facts[:, 1], entities, relations, types or None)

    @cached_property
    def valid(self) -> Tensor:
        """The validation facts, as ``[n, 3]`` ids."""
        return self._facts(self._read_split("valid"))

    @cached_property
    def test(self) -> Tensor:
        """The test facts, as ``[n, 3]`` ids."""
        return self._facts(self._read_split("test"))

    def candidates(self, split: Literal["valid", "test"]) -> tuple[Tensor, dict[str, Tensor]]:
        """A split's ``[n, 3]`` facts, and their ``[n, k]`` negatives for ``"head"`` and for ``"tail"``."""
        if split not in ("valid", "test"):
            raise ValueError(f"The split must be 'valid' or 'test', not {split!r}.")
        arrays = self._read_split(split)
        return self._facts(arrays), {
            side: torch.from_numpy(arrays[f"{side}_neg"]) for side in ("head", "tail")
        }

    def _names(self, mapping: str) -> list[str]:
        frame = pd.read_csv(self.folder / "mapping" / f"{mapping}.csv.gz", dtype=str, na_filter=False)
        return frame.iloc[np.argsort(frame.iloc[:, 0].astype(int)), 1].tolist()

    def _read_split(self, split: str) -> dict[str, Any]:
        arrays = _load_arrays(self.folder / "split" / _DATASETS[self.name][1] / f"{split}.pt")
        for side in ("head", "tail") if self._offsets else ():
            # biokg's ids, the negatives' too, are local to each node type.
            offsets = np.array([self._offsets[kind] for kind in arrays[f"{side}_type"]], dtype=np.int64)
            arrays[side] = arrays[side] + offsets
            if f"{side}_neg" in arrays:
                arrays[f"{side}_neg"] = arrays[f"{side}_neg"] + offsets[:, None]
        return arrays

    @staticmethod
    def _facts(arrays: dict[str, Any]) -> Tensor:
        return torch.from_numpy(np.stack([arrays["head"], arrays["relation"], arrays["tail"]], axis=1)).long()

    def __repr__(self) -> str:
        return f"OGB({self.name!r})"


def _load_arrays(path: Path) -> dict[str, Any]:
    """Load a split with torch's restricted reader, which may build NumPy arrays and run nothing else."""
    builders = {"_reconstruct": np.empty(0).__reduce__()[0], "scalar": np.int64(0).__reduce__()[0]}
    allowed: list[Any] = [np.ndarray, np.dtype, *(type(np.dtype(code)) for code in ("i4", "i8", "U"))]
    # The files were written before NumPy renamed its core module.
    allowed += [
        (build, f"numpy.{core}.multiarray.{name}")
        for name, build in builders.items()
        for core in ("core", "_core")
    ]
    try:
        with torch.serialization.safe_globals(allowed):
            return torch.load(path, weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise FormatError(f"{path}: cut off, or holds more than arrays, so it was not loaded.") from error


def import_ogb() -> None:
    """Import ogb without ``outdated``, through which it would start threads that query PyPI."""
    outdated = sys.modules.get("outdated")
    sys.modules["outdated"] = None  # type: ignore[assignment]
    try:
        import ogb  # noqa: F401
    except ImportError as error:
        raise ImportError("OGB's evaluator needs ogb: pip install ogb") from error
    finally:
        del sys.modules["outdated"]
        if outdated is not None:
            sys.modules["outdated"] = outdated


@torch.no_grad()
def evaluate_ogb(
    model: CandidateScorer, dataset: OGB, split: Literal["valid", "test"] = "test", batch_size: int = 4096
) -> dict[str, float]:
    """MRR and Hits@1, 3 and 10 over heads and tails, against OGB's negatives and by OGB's evaluator."""
    import_ogb()
    from ogb.linkproppred import Evaluator

    evaluator = Evaluator(dataset.name)
    facts, negatives = dataset.candidates(split)
    results = defaultdict(list)
    sides: dict[Literal["head", "tail"], int] = {"head": 0, "tail": 2}
    for side, column in sides.items():
        for batch, wrong in zip(facts.split(batch_size), negatives[side].split(batch_size), strict=True):
            candidates = torch.cat([batch[:, column, None], wrong], dim=1)
            scores = model.score_candidates(batch, candidates, side).cpu()
            if scores.shape != candidates.shape:
                raise ValueError(f"Got scores of shape {list(scores.shape)} for {list(candidates.shape)}.")
            if scores.isnan().any():
                raise ValueError("The model gave a NaN score, which OGB's evaluator would rank first.")
            ranked = evaluator.eval({"y_pred_pos": scores[:, 0], "y_pred_neg": scores[:, 1:]})
            for metric, values in ranked.items():
                results[metric.removesuffix("_list")].append(values)
    return {metric: torch.cat(values).double().mean().item() for metric, values in results.items()}
