"""FB15k-237, its 20 tasks and its entities' readable names."""

import re
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from pyg_dapath.datasets.base import TaskBenchmark
from pyg_dapath.datasets.download import ASTARNET, KB_REASONING, MMKB, OPENKE, STAR
from pyg_dapath.datasets.formats import (
    OPENKE_FILES,
    read_candidate_lists,
    read_entity_text,
    read_fields,
    read_openke,
)
from pyg_dapath.graph import Splits
from pyg_dapath.graph.task import Example

_GRAPH = f"{OPENKE}/FB15K237"
_PAIRS = [f"{KB_REASONING}/FB15k-237/{file}" for file in ("whole_train_pos_neg.txt", "whole_sort_test.txt")]
_LABELS = f"{ASTARNET}/fb15k237/entity.txt"
_TEXT = f"{STAR}/FB15k-237/fb-entity2text-new.txt"
_NUMBERS = f"{MMKB}/FB15K/FB15K_NumericalTriples.txt"
# The attributes that are dates, published as decimal years.
_DATES = re.compile(
    r"[._](date|year|start|started|end|began|ended|from|to|founded|established|opened|introduced|released"
    r"|ceased)(_|$)"
)


class FB15k237(TaskBenchmark):
    """Freebase: 14,541 entities, 237 relations (Toutanova et al. 2015), 20 tasks (Xiong et al. 2017)."""

    task_relations: ClassVar[dict[str, str]] = {
        "organizationFounded": "/organization/organization_founder/organizations_founded",
        "birthPlace": "/people/person/place_of_birth",
        "personNationality": "/people/person/nationality",
        "filmDirector": "/film/director/film",
        "filmWrittenBy": "/film/film/written_by",
        "filmLanguage": "/film/film/language",
        "tvLanguage": "/tv/tv_program/languages",
        "capitalOf": "/location/capital_of_administrative_division/capital_of."
        "/location/administrative_division_capital_relationship/administrative_division",
        "teamSports": "/sports/sports_team/sport",
        "musicianOrigin": "/music/artist/origin",
        "filmCountry": "/film/film/country",
        "filmMusic": "/film/film/music",
        "ethnicityLanguage": "/people/ethnicity/languages_spoken",
        "eventLocation": "/time/event/locations",
        "tvCountry": "/tv/tv_program/country_of_origin",
        "tvGenre": "/tv/tv_program/genre",
        "orgHeadquarters": "/organization/organization/headquarters./location/mailing_address/citytown",
        "serviceLocation": "/base/schemastaging/organization_extra/phone_number."
        "/base/schemastaging/phone_sandbox/service_location",
        "orgMemberOf": "/organization/organization_member/member_of."
        "/organization/organization_membership/organization",
        "specializationOf": "/people/profession/specialization_of",
    }

    @property
    def raw_file_names(self) -> list[str]:
        return [*(f"{_GRAPH}/{file}" for file in OPENKE_FILES), *_PAIRS, _LABELS]

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each entity's name on Wikidata, or its id where it has none. Two entities may share a name."""
        # Lines of any other form hold a bare Wikidata id, or repeat the label of the line above.
        return {
            entity: match[1] if (match := re.fullmatch(r"(.+) \(Q\d+\)", label)) else entity
            for entity, label in read_fields(self._path(_LABELS))
        }

    def _read_splits(self) -> Splits:
        return read_openke(self._path(_GRAPH))

    def _read_nodes(self) -> pd.DataFrame:
        cells = pd.read_csv(self._fetched(_NUMBERS), sep="\t", names=["id", "attribute", "value"])
        cells = cells[cells["id"].isin(self.graph.entities)]
        cells["attribute"] = cells["attribute"].str.extract(r"/ns/(.+)>", expand=False)
        numbers = cells.pivot(index="id", columns="attribute", values="value")
        columns = {
            name: _dates(years) if _DATES.search(str(name)) else years for name, years in numbers.items()
        }
        return pd.concat([read_entity_text(self._fetched(_TEXT), " -- "), pd.DataFrame(columns)], axis=1)

    def _read_examples(self) -> tuple[dict[str, list[Example]], dict[str, list[Example]]]:
        train, test = (read_candidate_lists(self._path(file)) for file in _PAIRS)
        return train, test


def _dates(years: pd.Series) -> pd.Series:
    """Dates from year + month / 12. A whole number is read as that year's January."""
    years = years.dropna()
    whole, share = np.divmod(years.to_numpy(), 1)
    months = np.datetime64("0000-01") + (12 * whole + np.maximum(np.rint(12 * share) - 1, 0)).astype(np.int64)
    return pd.Series(months.astype("datetime64[s]"), years.index)
