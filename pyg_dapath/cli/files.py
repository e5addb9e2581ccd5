"""The files that commands read and write."""

import os
import re
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from pyg_dapath.atomic import replacing
from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import Reading
from pyg_dapath.graph import KnowledgeGraph, Table, Triple, read_fact_tables, read_nodes, read_table
from pyg_dapath.graph.io.formats import require
from pyg_dapath.graph.io.schema import Schema, without_options
from pyg_dapath.graph.knowledge_graph import name_table

# The readers name their keywords; here the user needs the flags.
_FLAGS = {
    "set the header option to false": "pass --no-header",
    "set the (header|wide) option": r"pass --\1",
    "the (head|relation|tail|label) option": r"--\1-column",
    "the (head|tail)_type option": r"--\1-type-column",
    "the (header|delimiter|encoding|wide|sheet|nodes) option": r"--\1",
    "the relation_name option": "--relation-name",
    "the column_types option": "--column-type",
    "head_type and tail_type": "--head-type-column and --tail-type-column",
    "names or numbers as options": "numbers with --head-column, --relation-column and --tail-column",
}


def _with_flags(message: object) -> str:
    text = str(message)
    for keyword, flag in _FLAGS.items():
        text = re.sub(keyword, flag, text)
    return text


@contextmanager
def advice_as_flags() -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"Warning: {_with_flags(message)}")  # type: ignore[assignment]
            yield
    except ValueError as error:
        raise ValueError(_with_flags(error)) from error


def read_facts(paths: Path | list[Path], reading: Reading) -> dict[str, Table]:
    """The table of each split that files or folders have. A file is the training split."""
    with advice_as_flags():
        tables = read_fact_tables(paths, **reading.options())
    for table in tables.values():
        for part in table.parts or [table]:
            say(part.describe())
    return tables


def read_listed_facts(path: Path, reading: Reading) -> Table:
    """Every row of a file of facts, whether or not it is marked as false."""
    with advice_as_flags():
        table = replace(read_fact_tables(path, **reading.options())["train"], is_false=None)
    say(table.describe())
    return table


def read_node_tables(reading: Reading) -> list[Table]:
    with advice_as_flags():
        tables = read_nodes(reading.nodes or [], reading.encoding, reading.options()["column_types"])
    for table in tables:
        say(table.describe())
    return tables


def read_rows(path: Path, schema: Schema, reading: Reading) -> Table:
    """Queries, examples or labels. Of the reading options, only the encoding applies to them."""
    with advice_as_flags(), without_options(f"Use the header {','.join(schema.words)}."):
        table = read_table(path, schema, encoding=reading.encoding)
    say(table.describe())
    return table


def facts_in(table: Table, graph: KnowledgeGraph) -> list[Triple]:
    """A table's true facts under the graph's names."""
    return list(map(tuple, name_table(table.true_rows(), graph).tolist()))


def is_deeppath_task(path: Path) -> bool:
    return (path / "train.pairs").exists()


def facts_writer(path: Path) -> Callable[[KnowledgeGraph], None]:
    """What writes a graph's facts and types there, with exact names. A bad extension fails at once."""
    kind = path.suffix.lower()
    if kind not in (".csv", ".tsv", ".parquet"):
        raise ValueError(f"{path} needs the extension .csv, .tsv or .parquet.")
    if kind == ".parquet":
        require("pyarrow", "Parquet")

    def write(graph: KnowledgeGraph) -> None:
        frame = graph.to_pandas()[["head", "relation", "tail"]]
        if graph.entity_types is not None:
            frame[["head_type", "tail_type"]] = np.array(graph.entity_types, object)[graph.facts[:, ::2]]
        with replacing(path) as partial:
            if kind == ".parquet":
                frame.to_parquet(partial, index=False)
            else:
                frame.to_csv(partial, sep="," if kind == ".csv" else "\t", index=False)

    return write


def check_output(output: Path, inputs: Iterable[Path | str | None]) -> None:
    """Fail before the work is done if its result could not be written, or would replace an input."""
    output = output.expanduser()
    for path in (Path(given).expanduser() for given in inputs if given is not None):
        if output.samefile(path) if output.exists() and path.exists() else output.resolve() == path.resolve():
            raise ValueError(f"{output} is an input, and would be overwritten. Choose another output.")
    if output.exists() and not (output.is_file() and os.access(output, os.W_OK)):
        raise ValueError(f"Cannot write {output}: it is read-only or not a plain file.")
    try:
        tempfile.TemporaryFile(dir=output.resolve().parent).close()
    except OSError as error:
        raise ValueError(f"Cannot write {output}: {error.strerror}.") from error
