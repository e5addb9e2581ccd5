"""The words that tools put in headers. Each role has lists of them, the surest first."""

import re
from collections.abc import Sequence

# Neo4j's admin import: name:KEYWORD(id space){options}, or name:type for a property.
_NEO4J = re.compile(r"[^:]*:(ID|START_ID|END_ID|TYPE|LABEL|IGNORE)(?:\((.+?)\))?(?:\{.*\})?", re.IGNORECASE)
_NEO4J_PROPERTY = re.compile(
    r":(string|char|boolean|byte|short|int|long|float|double|point|duration|(local)?(date|time|datetime))"
    r"(\[\])?(\{.*\})?$",
    re.IGNORECASE,
)
_APOC = {"_id": ":id", "_labels": ":label", "_start": ":start_id", "_end": ":end_id", "_type": ":type"}


def fold(cell: str) -> str:
    """A header as the lists below spell it. Neo4j's keywords keep a colon in front."""
    keyword = _NEO4J.fullmatch(cell)
    # rdfs:label and dc:type are ordinary words.
    if keyword and (keyword[1].isupper() or keyword[2] or cell.startswith(":")):
        return f":{keyword[1].lower()}"
    return _APOC.get(cell.lower()) or re.sub(r"[\W_]", "", attribute_name(cell).casefold())


def attribute_name(cell: str) -> str:
    return _NEO4J_PROPERTY.sub("", cell)


def id_space(cell: str) -> str:
    """``Book`` in ``:END_ID(Book)``, or else nothing."""
    keyword = _NEO4J.fullmatch(cell)
    return keyword[2] or "" if keyword else ""


def is_index(cell: str) -> bool:
    """Whether this is how pandas heads its row numbers."""
    return cell == "" or cell.startswith("Unnamed: ")


def is_numbered(header: Sequence[str]) -> bool:
    """Whether these are default names, such as pandas' 0, 1, 2 or Spark's _c0, _c1, _c2."""
    named = [cell for cell in header if not is_index(cell)]
    firsts = [("", 0), ("_c", 0), ("col", 1), ("column", 1), ("TextColumn", 1), ("V", 1)]
    runs = ([f"{prefix}{first + at}" for at in range(len(named))] for prefix, first in firsts)
    # V1 and V2 alone could be an edge.
    return len(named) > 1 and named in runs and named != ["V1", "V2"]


def is_relation(cell: str) -> bool:
    return any(fold(cell) in words for words in RELATION)


def _tiers(words: str) -> list[list[str]]:
    return [tier.split("/") for tier in words.split()]


_PAIRS = _tiers(
    "head/tail subject/object source/target source/destination from/to src/dst start/end "
    "entity1/entity2 node1/node2 e1/e2 subj/obj h/t s/o"
)
ENDS = [(h + end, t + end) for h, t in _PAIRS for end in ("", "id", "name", "entity", "node", "nodeid")]
HEAD = [[":start_id"], [head for head, _ in ENDS]]
TAIL = [[":end_id"], [tail for _, tail in ENDS]]
HEAD_TYPE, TAIL_TYPE = ([[pair[end] + "type" for pair in _PAIRS]] for end in (0, 1))

_RELATIONS = [
    word + end
    for word in ("relation", "predicate", "relationship", "rel")
    for end in ("", "id", "name", "type")
]
RELATION = [[":type"], _RELATIONS, *_tiers("edgetype/property/pred/edge/interaction/metaedge/r/p type/label")]
#: These are never the relation merely for being the last column left.
(EDGE_ATTRIBUTES,) = _tiers("weight/score/confidence/value/count/date/time/year/note/comment/evidence/color")
TRUTH = _tiers("label truth/istrue/correct y")
VERDICT = [*_tiers("verdict/decision review/accept/accepted"), *TRUTH]
# KGX's column, and HPO's.
NEGATED = _tiers("negated/isnegated/negative/isnegative qualifier")

ENTITY = _tiers(":id id/entityid/nodeid entity/node key/code/iri/uri name")
LABEL = _tiers("label/entitylabel name/entityname title")
DESCRIPTION = _tiers("description definition comment")
TYPE = _tiers(":label entitytype/nodetype type kind category labels")

#: One of these is enough to make a row a header.
SURE_WORDS = [*_RELATIONS, "id", ":id", ":start_id", ":end_id"]
