"""WN18RR, UMLS and Kinship, as MINERVA's repository publishes them."""

from typing import ClassVar

import pandas as pd

from pyg_dapath.datasets.base import Benchmark
from pyg_dapath.datasets.download import KG_BERT, MINERVA
from pyg_dapath.datasets.formats import read_entity_text, read_tabbed
from pyg_dapath.graph import Splits


class _MinervaBenchmark(Benchmark):
    _folder: ClassVar[str]

    @property
    def raw_file_names(self) -> list[str]:
        return [f"{MINERVA}/{self._folder}/{split}.txt" for split in ("train", "dev", "test")]

    def _read_splits(self) -> Splits:
        return read_tabbed(*map(self._path, self.raw_file_names))


class WN18RR(_MinervaBenchmark):
    """WordNet's synsets: 40,943 entities and 11 relations (Dettmers et al. 2018)."""

    _folder = "WN18RR"

    def _read_nodes(self) -> pd.DataFrame:
        return read_entity_text(self._fetched(f"{KG_BERT}/WN18RR/entity2text.txt"), ", ")


class UMLS(_MinervaBenchmark):
    """Biomedical concepts: 135 entities and 46 relations (Kok and Domingos 2007)."""

    _folder = "umls"


class Kinship(_MinervaBenchmark):
    """Kinship terms between 104 people: 25 relations (Kok and Domingos 2007)."""

    _folder = "kinship"
