"""Conversion to and from pandas."""

import numpy as np
import pandas as pd

from pyg_dapath.graph.io.schema import FACTS
from pyg_dapath.graph.io.table import frame_table
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph
from pyg_dapath.graph.numbering import empty_graph, number_tables


def from_pandas(frame: pd.DataFrame, **columns: object) -> KnowledgeGraph:
    chosen = {role: str(label) for role, label in FACTS.chosen(columns).items()}
    (graph,) = number_tables([frame_table(frame, FACTS, chosen, "DataFrame")])
    entities, relations = _categories(frame, "head", "tail"), _categories(frame, "relation")
    if not (set(graph.entities) <= set(entities) and set(graph.relations) <= set(relations)):
        return graph
    # The columns of to_pandas list every name in the order of its id, even a name with no fact.
    types = None
    if graph.entity_types is not None:
        type_of = dict(zip(graph.entities, graph.entity_types, strict=True))
        types = [type_of.get(name, "unknown") for name in entities]
    listed = empty_graph(entities, relations, types)
    entity_ids, relation_ids = listed.entities.ids(graph.entities), listed.relations.ids(graph.relations)
    head, relation, tail = graph.facts.T
    return listed.with_facts(np.stack([entity_ids[head], relation_ids[relation], entity_ids[tail]], axis=1))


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
