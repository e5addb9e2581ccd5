"""Read the relation path of a walk."""

import torch
from torch import Tensor


def cut_loops(entities: Tensor, edge_types: Tensor) -> Tensor:
    """The edge types of each walk, less every stretch that comes back to an entity.

    Args:
        entities: ``[walks, depth + 1]`` padded with -1.
        edge_types: ``[walks, depth]`` padded with -1, as the result is.
    """
    depth = edge_types.size(1)
    positions = torch.arange(depth + 1, device=edge_types.device)
    leaving = torch.nn.functional.pad(edge_types, (0, 1), value=-1)
    path = torch.full_like(edge_types, -1)
    position = edge_types.new_zeros(len(edge_types), 1)
    for hop in range(depth):
        last_visit = ((entities == entities.gather(1, position)) * positions).amax(dim=1, keepdim=True)
        path[:, hop] = leaving.gather(1, last_visit).squeeze(1)
        position = (last_visit + 1).clamp(max=depth)
    return path
