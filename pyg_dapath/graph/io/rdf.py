"""N-Triples and Turtle, through rdflib."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from pyg_dapath.graph.io.schema import FACTS
from pyg_dapath.graph.io.table import Table, frame_table
from pyg_dapath.graph.io.text import FormatError, error_at, extension, read_text

RDF_FORMATS = {".nt": "nt", ".ttl": "turtle"}


def read_rdf(path: Path, encoding: str = "utf-8") -> Table:
    """Every statement, in the file's order.

    An IRI's name is the whole IRI. A literal's keeps its quotes, language and type, so that ``"chat"@en``
    and ``"chat"@fr`` stay apart. Blank nodes are numbered, and belong to their file.
    """
    try:
        import rdflib
    except ImportError as error:
        raise ImportError("Reading RDF needs rdflib: pip install rdflib") from error

    rows: list[list[str]] = []
    blanks: dict[object, int] = {}

    def name(term: Any) -> str:
        if isinstance(term, rdflib.BNode):
            return f"_:{path.name.split('.')[0]}.{blanks.setdefault(term, len(blanks))}"
        return term.n3() if isinstance(term, rdflib.Literal) else str(term)

    class Recorder(rdflib.Graph):
        """rdflib's own store would cost memory and lose the order, and with it repeatable ids."""

        def add(self, triple: Any) -> Any:
            rows.append([name(term) for term in triple])
            return self

    def is_severe(record: logging.LogRecord) -> bool:
        return record.levelno > logging.WARNING

    text = read_text(path, encoding)
    syntax = RDF_FORMATS[extension(path)]
    # rdflib logs a traceback for each literal that does not fit its type; here a literal is only a name.
    logging.getLogger("rdflib.term").addFilter(is_severe)
    try:
        # A fixed base keeps the names of relative IRIs the same wherever the file is.
        Recorder().parse(data=text + "\n", format=syntax, publicID="file:///")
    except Exception as error:  # Cut-off Turtle raises IndexError and AssertionError, among others.
        if syntax == "nt":
            lines = enumerate(text.split("\n"), 1)
            statements = [number for number, line in lines if line.strip(" \t")[:1] not in ("", "#")]
            raise error_at(path, statements[len(rows)], "not an N-Triples statement.") from error
        last = text.rstrip().count("\n")
        cause = getattr(error, "_why", "a broken statement, here or above")
        raise error_at(path, min(getattr(error, "lines", last), last) + 1, f"not Turtle: {cause}.") from error
    finally:
        logging.getLogger("rdflib.term").removeFilter(is_severe)
    if not rows:
        raise FormatError(f"{path}: no statements.")
    return frame_table(pd.DataFrame(rows, columns=["subject", "predicate", "object"]), FACTS, {}, str(path))
