"""The arithmetic of directions, on numbers, arrays and tensors alike.

An *edge type* is a relation with a direction. Relation ``r`` is type ``2 * r`` from head to tail, and type
``2 * r + 1`` from tail to head.
"""

from typing import Any, Literal, TypeVar

import numpy as np

Side = Literal["head", "tail"]
Ids = TypeVar("Ids", bound=Any)


def edge_type_of(relation: Ids, inverse: Any = False) -> Ids:
    return 2 * relation + inverse


def relation_of(edge_type: Ids) -> Ids:
    return edge_type // 2


def is_inverse(edge_type: Any) -> Any:
    return edge_type % 2 == 1


def opposite(edge_type: Ids) -> Ids:
    return edge_type ^ 1


def side_of(edge_type: int) -> Side:
    """The end of a fact that the type leads to."""
    return "head" if is_inverse(edge_type) else "tail"


def all_edge_types(num_relations: int) -> np.ndarray:
    return np.arange(2 * num_relations, dtype=np.int64)


def as_edges(facts: np.ndarray, inverse: bool = False) -> np.ndarray:
    """``[n, 3]`` facts as (source, edge type, target) rows."""
    head, relation, tail = facts.astype(np.int64, copy=False).T
    ends = (tail, head) if inverse else (head, tail)
    return np.column_stack([ends[0], edge_type_of(relation, inverse), ends[1]])


def edges_from(source: Any, edge_type: Any, target: Any) -> np.ndarray:
    return np.column_stack(np.broadcast_arrays(source, edge_type, target)).astype(np.int64)


def as_facts(source: Any, edge_type: Any, target: Any) -> np.ndarray:
    """The ``[n, 3]`` facts behind edges."""
    source, edge_type, target = edges_from(source, edge_type, target).T
    back = is_inverse(edge_type)
    return np.column_stack(
        [np.where(back, target, source), relation_of(edge_type), np.where(back, source, target)]
    )


def oriented(facts: np.ndarray, edge_type: int) -> np.ndarray:
    """The facts of one relation as ``[n, 2]`` (source, target) pairs of one of its types."""
    return facts[:, [2, 0]] if is_inverse(edge_type) else facts[:, [0, 2]]
