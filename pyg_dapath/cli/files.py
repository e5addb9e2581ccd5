"""The files that commands read and write."""

import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import Reading
from pyg_dapath.graph import FormatError, KnowledgeGraph, Table, Triple, read_fact_tables, read_table
from pyg_dapath.graph.io.schema import Schema

_ROLE = "(head|relation|tail|head_type|tail_type)"
# The readers name their keywords; here the user needs the flags.
_FLAGS = {
    "set the header option to false": "pass --no-header",
    "set the header option": "pass --header",
    f"the {_ROLE} option": r"--\1-column",
    "the (header|delimiter|encoding) option": r"--\1",
    "head_type and tail_type": "--head-type-column and --tail-type-column",
    "names or numbers as options": "numbers with --head-column, --relation-column and --tail-column",
    "_type-column": "-type-column",
}


@contextmanager
def advice_as_flags() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        message = str(error)
        for keyword, flag in _FLAGS.items():
            message = re.sub(keyword, flag, message)
        raise ValueError(message) from error


def read_facts(path: Path, reading: Reading) -> dict[str, Table]:
    """The table of each split that a file or a folder has. A file is the training split."""
    with advice_as_flags():
        tables = read_fact_tables(path, **reading.options())
    for table in tables.values():
        say(table.describe())
    return tables


def read_rows(path: Path, schema: Schema, reading: Reading) -> Table:
    """Queries, examples or labels. Of the reading options, only the encoding applies to them."""
    with advice_as_flags():
        try:
            table = read_table(path, schema, encoding=reading.encoding)
        except FormatError as error:
            sentences = re.split(r"(?<=\.) ", str(error))
            kept = [each for each in sentences if "encoding" in each or not re.search(r"options?\b", each)]
            if len(kept) == len(sentences) or not kept:
                raise
            raise FormatError(f"{' '.join(kept)} Use the header {','.join(schema.words)}.") from error
    say(table.describe())
    return table


def facts_in(table: Table, graph: KnowledgeGraph) -> list[Triple]:
    """A table's facts under the graph's names, which have a type in front where several types share one."""

    def names(role: str) -> list[str]:
        plain = table.columns[role].text()
        if f"{role}_type" not in table.columns:
            return list(plain)
        typed = table.columns[f"{role}_type"].text() + ":" + plain
        return [long if long in graph.entities else short for long, short in zip(typed, plain, strict=True)]

    return list(zip(names("head"), names("relation"), names("tail"), strict=True))


def is_deeppath_task(path: Path) -> bool:
    return (path / "train.pairs").exists()


def check_output(output: Path, inputs: Iterable[Path | str | None]) -> None:
    """Fail before the work is done if its result could not be written, or would replace an input."""
    output = output.expanduser()
    for path in (Path(given).expanduser() for given in inputs if given is not None):
        if output.exists() and path.exists() and output.samefile(path):
            raise ValueError(f"{output} is an input, and would be overwritten. Choose another output.")
    if output.exists() and not (output.is_file() and os.access(output, os.W_OK)):
        raise ValueError(f"Cannot write {output}: it is read-only or not a plain file.")
    try:
        tempfile.TemporaryFile(dir=output.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"Cannot write {output}: {error.strerror}.") from error
