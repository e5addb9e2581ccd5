"""Splits that are tested on a second graph, whose entities are all new."""

from os import PathLike

from pyg_dapath.datasets.base import Benchmark, Transform
from pyg_dapath.datasets.download import GRAIL
from pyg_dapath.datasets.formats import read_tabbed
from pyg_dapath.graph import Splits

_FOLDERS = {"wn18rr": "WN18RR_v1", "fb15k-237": "fb237_v1", "nell-995": "nell_v1"}


class Inductive(Benchmark):
    """Version 1 of the inductive splits of Teru et al. 2020.

    Train on ``graph`` and make choices on ``valid``. Then answer ``inference_test`` over ``inference_graph``.

    Args:
        name: ``"wn18rr"``, ``"fb15k-237"`` or ``"nell-995"``.

    Attributes:
        inference_graph: Facts about other entities. Its relations match ``graph``'s by name, not by id.
        inference_test: That graph's validation and test facts together.
    """

    def __init__(
        self,
        name: str,
        root: str | PathLike[str] | None = None,
        transform: Transform | None = None,
        pre_transform: Transform | None = None,
        force_reload: bool = False,
    ) -> None:
        self.name = name.lower()
        if self.name not in _FOLDERS:
            raise ValueError(f"Unknown inductive split {name!r}. Choose from {', '.join(_FOLDERS)}.")
        super().__init__(root, transform, pre_transform, force_reload)
        self.inference_graph, valid, test = read_tabbed(*map(self._path, self._files("_ind")))
        self.inference_test = valid + test

    @property
    def raw_file_names(self) -> list[str]:
        return self._files() + self._files("_ind")

    def _files(self, suffix: str = "") -> list[str]:
        return [f"{GRAIL}/{_FOLDERS[self.name]}{suffix}/{split}.txt" for split in ("train", "valid", "test")]

    def _read_splits(self) -> Splits:
        return read_tabbed(*map(self._path, self._files()))

    def __repr__(self) -> str:
        return f"Inductive({self.name!r})"
