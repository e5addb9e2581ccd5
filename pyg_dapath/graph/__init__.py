"""Names, the CSR index, file readers and conversions."""

from pyg_dapath.graph.index import Index, build_index
from pyg_dapath.graph.io.decisions import Decisions, read_decisions
from pyg_dapath.graph.io.deeppath import read_deeppath_task, write_deeppath_paths
from pyg_dapath.graph.io.graphs import (
    ReadOptions,
    Splits,
    read_fact_tables,
    read_nodes,
    read_splits,
    splits_of,
)
from pyg_dapath.graph.io.reading import read_table
from pyg_dapath.graph.io.rows import Query, examples_of, labels_of, queries_of
from pyg_dapath.graph.io.schema import EXAMPLES, FACTS, LABELS, QUERIES
from pyg_dapath.graph.io.table import Table
from pyg_dapath.graph.io.text import FormatError
from pyg_dapath.graph.knowledge_graph import Facts, KnowledgeGraph, Triple, as_graph
from pyg_dapath.graph.names import Names, UnknownNameError
from pyg_dapath.graph.nodes import NodeTable
from pyg_dapath.graph.task import Example, Task

__all__ = [
    "EXAMPLES",
    "FACTS",
    "LABELS",
    "QUERIES",
    "Decisions",
    "Example",
    "Facts",
    "FormatError",
    "Index",
    "KnowledgeGraph",
    "Names",
    "NodeTable",
    "Query",
    "ReadOptions",
    "Splits",
    "Table",
    "Task",
    "Triple",
    "UnknownNameError",
    "as_graph",
    "build_index",
    "examples_of",
    "labels_of",
    "queries_of",
    "read_decisions",
    "read_deeppath_task",
    "read_fact_tables",
    "read_nodes",
    "read_splits",
    "read_table",
    "splits_of",
    "write_deeppath_paths",
]
