"""Names, the CSR index, file readers and conversions."""

from pyg_dapath.graph.index import Index, build_index
from pyg_dapath.graph.knowledge_graph import Facts, KnowledgeGraph
from pyg_dapath.graph.names import Names, UnknownNameError

__all__ = ["Facts", "Index", "KnowledgeGraph", "Names", "UnknownNameError", "build_index"]
