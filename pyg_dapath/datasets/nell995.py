"""NELL-995 and its 12 tasks."""

from typing import ClassVar

from pyg_dapath.datasets.base import Benchmark, TaskBenchmark
from pyg_dapath.datasets.download import KB_REASONING, MINERVA, OPENKE, RED_GNN
from pyg_dapath.datasets.formats import OPENKE_FILES, read_candidate_lists, read_fields, read_openke
from pyg_dapath.graph import KnowledgeGraph, Splits
from pyg_dapath.graph.io.deeppath import read_pairs
from pyg_dapath.graph.task import Example

_GRAPH = f"{OPENKE}/NELL-995"
_GRAPH_FILES = [f"{_GRAPH}/{file}" for file in OPENKE_FILES]
_RANKING_FILES = [f"{RED_GNN}/nell/{file}" for file in ("entities.txt", "test.txt")]
_TRAINING_PAIRS = f"{KB_REASONING}/NELL-995/whole_train_pos_neg.txt"


class NELL995(TaskBenchmark):
    """Facts that NELL read from the web: 75,492 entities, 200 relations, 12 tasks (Xiong et al. 2017)."""

    task_relations: ClassVar[dict[str, str]] = {
        "athletePlaysForTeam": "concept:athleteplaysforteam",
        "athletePlaysInLeague": "concept:athleteplaysinleague",
        "athleteHomeStadium": "concept:athletehomestadium",
        "athletePlaysSport": "concept:athleteplayssport",
        "teamPlaySports": "concept:teamplayssport",
        "orgHeadquaterCity": "concept:organizationheadquarteredincity",
        "worksFor": "concept:worksfor",
        "bornLocation": "concept:personborninlocation",
        "personLeadsOrg": "concept:personleadsorganization",
        "orgHiredPerson": "concept:organizationhiredperson",
        "agentBelongsToOrganization": "concept:agentbelongstoorganization",
        "teamPlaysInLeague": "concept:teamplaysinleague",
    }

    @property
    def raw_file_names(self) -> list[str]:
        return [*_GRAPH_FILES, _TRAINING_PAIRS, *map(_test_pairs, self.task_relations.values())]

    def _read_splits(self) -> Splits:
        return read_openke(self._path(_GRAPH))

    def _read_examples(self) -> tuple[dict[str, list[Example]], dict[str, list[Example]]]:
        train = read_candidate_lists(self._path(_TRAINING_PAIRS))
        return train, {
            relation: read_pairs(self._path(_test_pairs(relation)), relation) for relation in train
        }


class NELL995Ranking(Benchmark):
    """NELL-995 as published figures rank it: 74,536 entities and 2,818 test facts (Zhang and Yao 2022)."""

    @property
    def raw_file_names(self) -> list[str]:
        return _GRAPH_FILES + _RANKING_FILES

    def _read_splits(self) -> Splits:
        whole = read_openke(self._path(_GRAPH))
        entities, test = (read_fields(self._path(file)) for file in _RANKING_FILES)
        graph = KnowledgeGraph.from_triples(whole.graph.triples(), [name for (name,) in entities])
        return Splits(graph, whole.valid, graph.names(graph.ids(test)))


def _test_pairs(relation: str) -> str:
    return f"{MINERVA}/{relation.removeprefix('concept:')}/sort_test.pairs"
