"""Names, the CSR index, file readers and conversions."""

from pyg_dapath.graph.index import Index, build_index
from pyg_dapath.graph.knowledge_graph import Facts, KnowledgeGraph
from pyg_dapath.graph.names import Names, UnknownNameError
from pyg_dapath.graph.pyg import as_graph
from pyg_dapath.graph.task import Example, Task

__all__ = [
    "Example",
    "Facts",
    "Index",
    "KnowledgeGraph",
    "Names",
    "Task",
    "UnknownNameError",
    "as_graph",
    "build_index",
]
