"""CoDEx-S and CoDEx-M, and accuracy on their hard negatives."""

import json
from collections.abc import Callable
from os import PathLike
from zipfile import ZipFile

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from pyg_dapath.datasets.base import Benchmark, Transform
from pyg_dapath.datasets.download import CASCADER, CODEX
from pyg_dapath.datasets.formats import read_fields, read_tabbed
from pyg_dapath.graph import Splits, Triple

_SIZES = ("s", "m")
_SPLITS = ("train", "valid", "test")
_NEGATIVES = ("valid_negatives", "test_negatives")


class CoDEx(Benchmark):
    """Wikidata facts, with false ones that look true (Safavi and Koutra 2020).

    Args:
        size: ``"s"`` or ``"m"``.

    Attributes:
        valid_negatives: A false fact for each validation fact, as names.
        test_negatives: A false fact for each test fact, as names.
    """

    def __init__(
        self,
        size: str,
        root: str | PathLike[str] | None = None,
        transform: Transform | None = None,
        pre_transform: Transform | None = None,
        force_reload: bool = False,
    ) -> None:
        self.name = str(size).lower()
        if self.name not in _SIZES:
            raise ValueError(f"Unknown CoDEx size {size!r}. Choose from {', '.join(_SIZES)}.")
        super().__init__(root, transform, pre_transform, force_reload)
        self.valid_negatives, self.test_negatives = (
            [(head, relation, tail) for head, relation, tail in read_fields(self._path(file))]
            for file in self._files(_NEGATIVES)
        )

    @property
    def raw_file_names(self) -> list[str]:
        return self._files(_SPLITS + _NEGATIVES)

    def _files(self, parts: tuple[str, ...]) -> list[str]:
        return [f"{CODEX}/triples/codex-{self.name}/{part}.txt" for part in parts]

    def _read_splits(self) -> Splits:
        return read_tabbed(*map(self._path, self._files(_SPLITS)))

    def _read_nodes(self) -> pd.DataFrame:
        classes, about = (
            json.loads(self._fetched(f"{CODEX}/types/{file}.json").read_bytes())
            for file in ("entity2types", "en/types")
        )
        names = {
            entity: [about[kind]["label"] or kind for kind in kinds] for entity, kinds in classes.items()
        }
        nodes = pd.Series(names).to_frame("classes")
        if self.name != "s":
            return nodes
        with ZipFile(self._fetched(f"{CASCADER}/codex-s.zip")) as archive:
            text = pd.read_csv(archive.open("codex-s/entity_text.tsv"), sep="\t", index_col="qid")
        return text.rename(columns={"name": "label"})[["label", "description", "extract"]].join(nodes)

    def __repr__(self) -> str:
        return f"CoDEx({self.name!r})"


def classification_accuracy(score: Callable[[list[Triple]], ArrayLike], dataset: CoDEx) -> float:
    """The share of test facts and negatives told apart by a threshold for each relation.

    Args:
        score: Gives a number for each fact, higher for true ones, such as
            ``lambda facts: agent.check(facts)["probability"]``.
        dataset: Its validation facts and negatives choose the thresholds.
    """
    valid = _scored(score, dataset.valid, dataset.valid_negatives)
    test = _scored(score, dataset.test, dataset.test_negatives)
    thresholds = {relation: _best_threshold(rows) for relation, rows in valid.groupby("relation")}
    threshold = test["relation"].map(thresholds).fillna(_best_threshold(valid))
    return float(((test["score"] >= threshold) == test["is_true"]).mean())


def _scored(
    score: Callable[[list[Triple]], ArrayLike], true: list[Triple], false: list[Triple]
) -> pd.DataFrame:
    facts = true + false
    scores = np.asarray(score(facts), dtype=np.float64)
    if scores.shape != (len(facts),) or np.isnan(scores).any():
        raise ValueError(
            f"Expected one score, not NaN, for each of {len(facts)} facts; got {list(scores.shape)}."
        )
    relations = [relation for _, relation, _ in facts]
    return pd.DataFrame(
        {"relation": relations, "score": scores, "is_true": np.arange(len(facts)) < len(true)}
    )


def _best_threshold(rows: pd.DataFrame) -> float:
    """The lowest of the most accurate thresholds. It is one of the scores, or above them all."""
    # Raising the threshold past a score wins its false facts and loses its true ones.
    gains = (1 - 2 * rows["is_true"]).groupby(rows["score"]).sum()
    return float(np.append(gains.index, np.inf)[np.append(0, gains.cumsum()).argmax()])
