"""The sizes and shapes that a graph may have."""

from collections.abc import Iterable, Sized

from torch import Tensor

# The index counts edges in 32 bits, and sorts them by one 64-bit key.
MAX_FACTS = 2**30 - 1
MAX_ENTITIES, MAX_RELATIONS = 2**30, 2**20
MAX_ENTITIES_SQUARED_TIMES_RELATIONS = 2**62


def check_names(entities: Iterable[object], relations: Iterable[object]) -> None:
    for kind, names, most in (
        ("entities", entities, MAX_ENTITIES),
        ("relations", relations, MAX_RELATIONS),
    ):
        if isinstance(names, Sized) and len(names) > most:
            raise ValueError(f"A graph holds at most {most:,} {kind}, not {len(names):,}.")


def check_edges(edge_index: Tensor, edge_type: Tensor, num_entities: int, num_relations: int) -> None:
    if edge_type.dim() != 1 or edge_index.shape != (2, len(edge_type)):
        raise ValueError(
            "edge_index must have shape [2, n] and edge_type [n], "
            f"not {list(edge_index.shape)} and {list(edge_type.shape)}."
        )
    if len(edge_type) > MAX_FACTS:
        raise ValueError(f"A graph holds at most {MAX_FACTS:,} facts, not {len(edge_type):,}.")
    if num_entities**2 * num_relations > MAX_ENTITIES_SQUARED_TIMES_RELATIONS:
        raise ValueError("Too large a graph: entities squared times relations must not exceed 2**62.")
