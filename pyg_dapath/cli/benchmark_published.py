"""Published figures to print beside ours. DAPath's are from Tables 2, 3, 6 and 7 of Tiwari et al. (2021)."""

#: Link MAP of the tasks that the paper lists.
TASK_MAP = {
    "athletePlaysForTeam": 0.762,
    "athletePlaysInLeague": 0.965,
    "athleteHomeStadium": 0.887,
    "athletePlaysSport": 0.965,
    "teamPlaySports": 0.789,
    "orgHeadquaterCity": 0.793,
    "worksFor": 0.728,
    "bornLocation": 0.768,
    "personLeadsOrg": 0.795,
    "orgHiredPerson": 0.745,
    "organizationFounded": 0.475,
    "birthPlace": 0.519,
    "personNationality": 0.841,
    "filmDirector": 0.447,
    "filmWrittenBy": 0.579,
    "filmLanguage": 0.696,
    "tvLanguage": 0.962,
    "capitalOf": 0.829,
    "teamSports": 0.903,
    "musicianOrigin": 0.446,
}

OVERALL = {
    "nell-995": {
        "map": 0.806,
        "fact_map": 0.528,
        "mrr": 0.851,
        "hits_at_1": 0.737,
        "hits_at_3": 0.837,
        "hits_at_10": 0.976,
    },
    "fb15k-237": {
        "map": 0.586,
        "fact_map": 0.328,
        "mrr": 0.647,
        "hits_at_1": 0.480,
        "hits_at_3": 0.663,
        "hits_at_10": 0.950,
    },
}

#: Link and fact MAP on NELL-995 without each part.
ABLATED = {
    "none": (0.806, 0.528),
    "gru": (0.796, 0.508),
    "gsa": (0.799, 0.511),
    "da": (0.794, 0.502),
    "gru+gsa": (0.792, 0.499),
    "gru+gsa+da": (0.789, 0.491),
}

#: The M-Walk poster's NELL-995 tasks (Shen et al., 2018), and its link MAP on them without each part.
POSTER_TASKS = list(TASK_MAP)[:10]
POSTER = {"none": ("M-Walk", 0.899), "search": ("Q-Walk", 0.878), "q": ("PG-Walk", 0.889)}

#: Full-ranking MRR.
PEERS = {
    "wn18rr": {"M-Walk": 0.437, "AnyBURL": 0.494, "RED-GNN": 0.533, "NBFNet": 0.551, "AdaProp": 0.562},
    "fb15k-237": {"AnyBURL": 0.355, "RED-GNN": 0.374, "NBFNet": 0.415, "AdaProp": 0.417},
    "nell-995": {"AdaProp": 0.554, "KnowFormer": 0.566, "MoKGR": 0.584},
    "codex-s": {"ComplEx-RP": 0.473},
    "codex-m": {"ComplEx-RP": 0.352, "ULTRA": 0.372},
    "wn18rr-v1": {"RED-GNN": 0.701},
    "fb15k-237-v1": {"RED-GNN": 0.369, "A*Net": 0.457},
    "nell-995-v1": {"RED-GNN": 0.637},
}

#: Full-ranking MRR of models that read text.
TEXT_PEERS = {
    "wn18rr": {"SimKGC": 0.666, "MoCoKGC": 0.742, "SememeLP": 0.751},
    "fb15k-237": {"MoCoKGC": 0.391, "SSQR": 0.459, "ReaLM": 0.467},
    "codex-m": {"FtG": 0.395},
}

#: The best accuracy on hard negatives in Safavi and Koutra (2020).
ACCURACY = {"codex-s": 0.843, "codex-m": 0.826}
