"""RDF, through pyoxigraph, which never fetches anything."""

import re
import zlib
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from pyg_dapath.graph.io.formats import require
from pyg_dapath.graph.io.schema import FACTS, NODES
from pyg_dapath.graph.io.table import Table, frame_table
from pyg_dapath.graph.io.text import FormatError, error_at, extension, read_text

_SYNTAXES = {
    "N_TRIPLES": ".nt .ntriples",
    "N_QUADS": ".nq .nquads",
    "TURTLE": ".ttl .turtle",
    "TRIG": ".trig",
    "N3": ".n3",
    "RDF_XML": ".rdf .owl",
    "JSON_LD": ".jsonld",
}
RDF_FORMATS = {suffix: syntax for syntax, suffixes in _SYNTAXES.items() for suffix in suffixes.split()}

# By the last part of a predicate's IRI, the best first. IAO_0000115 is OBO's definition.
_TEXTS = {
    "label": ["prefLabel", "label", "name", "title"],
    "description": ["definition", "IAO_0000115", "description", "comment", "abstract"],
}
_QUANTITY = re.compile(
    r"http://www\.w3\.org/2001/XMLSchema#"
    r"(decimal|double|float|date|dateTime|dateTimeStamp|gYear|gYearMonth|\w*(integer|int|long|short|byte))",
    re.IGNORECASE,
)


def read_rdf(path: Path, encoding: str = "utf-8") -> Table:
    """The statements in the file's order, with labels, comments, numbers and dates as a table of nodes.

    An IRI's name is the whole IRI. Any other literal's keeps its quotes, language and type, so that
    ``"chat"@en`` and ``"chat"@fr`` stay apart. Blank nodes are numbered, and belong to their file.
    """
    rows, literals = _statements(path, encoding)
    cells = _cells(rows, literals)
    moved = {row for column in cells.values() for listed in column.values() for row in listed}
    facts = [fact for row, fact in enumerate(rows) if row not in moved]
    table = frame_table(pd.DataFrame(facts, columns=["subject", "predicate", "object"]), FACTS, {}, str(path))

    def preference(row: int) -> tuple[bool, int]:
        words, word = [word for words in _TEXTS.values() for word in words], _last_part(rows[row][1])
        is_foreign = (literals[row].language or "en").split("-")[0] != "en"
        return is_foreign, words.index(word) if word in words else 0

    frame = pd.DataFrame(
        {
            name: {subject: literals[min(listed, key=preference)].value for subject, listed in column.items()}
            for name, column in cells.items()
        }
    )
    # A predicate's own label does not make it an entity.
    ends = {end for fact in facts for end in fact[::2]}
    frame = frame.drop(index=list({fact[1] for fact in rows} - ends), errors="ignore")
    if frame.empty:
        return table
    frame.insert(0, ":ID", frame.index)
    return replace(table, nodes=[frame_table(frame, NODES, {}, str(path))])


def _statements(path: Path, encoding: str) -> tuple[list[tuple[str, str, str]], dict[int, Any]]:
    """Each statement's names, and the literal of each that has one."""
    rdf = require("pyoxigraph", "RDF")
    text, name = read_text(path, encoding), RDF_FORMATS[extension(path)]
    # Ontologies are published under one extension in either syntax.
    name = "TURTLE" if name == "RDF_XML" and not re.match(r"\s*<([?!]|[\w:]+\s)", text) else name
    syntax, digest = getattr(rdf.RdfFormat, name), zlib.crc32(text.encode())
    blanks: dict[object, int] = {}

    def name_of(term: Any) -> str:
        if isinstance(term, rdf.BlankNode):
            return f"_:{digest:08x}.{blanks.setdefault(term, len(blanks))}"
        return term.value if isinstance(term, rdf.NamedNode) else str(term)

    rows: list[tuple[str, str, str]] = []
    literals = {}
    try:
        # A fixed base keeps the names of relative IRIs the same wherever the file is.
        for subject, predicate, value, graph in rdf.parse(text, syntax, base_iri="file:///", lenient=True):
            # N3 quotes the statements of a formula without asserting them.
            if name != "N3" or isinstance(graph, rdf.DefaultGraph):
                if isinstance(value, rdf.Literal):
                    literals[len(rows)] = value
                rows.append((name_of(subject), name_of(predicate), name_of(value)))
    except SyntaxError as error:
        cause = f"not {syntax.name}: {re.sub('^Parser error .*?: ', '', error.msg)}."
        if "remote context" in error.msg:
            cause = "its @context is a URL, and reading never uses the network. Put the context in the file."
        raise (
            error_at(path, error.lineno, cause) if error.lineno else FormatError(f"{path}: {cause}")
        ) from error
    if not rows:
        raise FormatError(f"{path}: no statements.")
    return rows, literals


def _cells(rows: list[tuple[str, str, str]], literals: dict[int, Any]) -> dict[str, dict[str, list[int]]]:
    """For each column of the node table and each subject, the statements that give its value."""
    cells: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    column_of = {word: name for name, words in _TEXTS.items() for word in words}
    for row, literal in literals.items():
        subject, predicate, _ = rows[row]
        is_quantity = _QUANTITY.fullmatch(literal.datatype.value)
        if name := column_of.get(_last_part(predicate), predicate if is_quantity else None):
            cells[name][subject].append(row)
    short = Counter(map(_last_part, cells))
    return {
        _last_part(name) if short[_last_part(name)] == 1 else name: column
        for name, column in cells.items()
        # A cell holds one number, so a predicate that mostly has several stays a relation.
        if name in _TEXTS
        or 2 * sum(len({rows[row] for row in each}) > 1 for each in column.values()) <= len(column)
    }


def _last_part(iri: str) -> str:
    return re.split("[/#:]", iri)[-1] or iri
