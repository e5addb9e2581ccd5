"""Conversion to and from pandas."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pyg_dapath.graph.io.checks import warn_of_unused_columns
from pyg_dapath.graph.io.graphs import Nodes, read_nodes, splits_of
from pyg_dapath.graph.io.reading import read_table
from pyg_dapath.graph.io.schema import FACTS
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph


def from_pandas(frame: pd.DataFrame, nodes: Nodes, **options: Any) -> KnowledgeGraph:
    # Here a number is a column's label, not its place.
    roles = [role for role in (*FACTS.words, *FACTS.optional) if options.get(role) is not None]
    options.update({role: str(options[role]) for role in roles})
    table = read_table(frame, **options)
    warn_of_unused_columns([table], options)
    # The columns of to_pandas list every name in the order of its id, even a name with no fact.
    table = replace(table, order=(_categories(frame, "head", "tail"), _categories(frame, "relation")))
    return splits_of({"train": table}, read_nodes(nodes, column_types=options.get("column_types"))).graph


def _categories(frame: pd.DataFrame, *labels: str) -> list[str]:
    dtypes = (dtype for label, dtype in frame.dtypes.items() if label in labels)
    lists = (dtype.categories for dtype in dtypes if isinstance(dtype, pd.CategoricalDtype))
    return list(dict.fromkeys(str(name) for names in lists for name in names))


def to_pandas(graph: KnowledgeGraph) -> pd.DataFrame:
    head, relation, tail = graph.facts.T
    entities, relations = pd.CategoricalDtype(graph.entities), pd.CategoricalDtype(graph.relations)
    frame = pd.DataFrame(
        {
            "head": pd.Categorical.from_codes(head, dtype=entities),
            "relation": pd.Categorical.from_codes(relation, dtype=relations),
            "tail": pd.Categorical.from_codes(tail, dtype=entities),
        }
    )
    if graph.entity_types is not None:
        types = np.array(graph.entity_types, dtype=object)
        frame["head_type"], frame["tail_type"] = types[head], types[tail]
    return frame
