"""The frozen entity and relation vectors that a policy reads."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.nn.seeding import seeded

if TYPE_CHECKING:
    from torch_geometric.nn import KGEModel

BATCH_FACTS = 2048
LEARNING_RATE = 0.03
MOST_FACTS_READ = 20_000_000
# Relation vectors are averaged over this many facts at a time, so that memory does not grow with the graph.
CHUNK_FACTS = 2**16


class Embeddings(NamedTuple):
    """Vectors such that ``entity[head] + relation[r]`` is near ``entity[tail]``."""

    entity: Tensor  # [entities, d]
    relation: Tensor  # [relations, d]

    @classmethod
    def of(cls, given: Tensor | KGEModel | Embeddings, graph: KnowledgeGraph) -> Embeddings:
        """Whichever form the user has them in."""
        if isinstance(given, Embeddings):
            return given
        return (
            cls.from_model(given, graph)
            if isinstance(given, torch.nn.Module)
            else cls.from_entities(given, graph)
        )

    @classmethod
    def from_entities(cls, entity: Tensor, graph: KnowledgeGraph) -> Embeddings:
        """Take ``[entities, d]`` vectors in the order of ids. A relation's is its mean tail minus head."""
        entity = _checked(entity, graph.num_entities, "entity")
        total = entity.new_zeros(graph.num_relations, entity.size(1))
        for facts in torch.from_numpy(graph.facts).split(CHUNK_FACTS):
            head, relation, tail = facts.unbind(1)
            total.index_add_(0, relation, entity[tail] - entity[head])
        count = torch.bincount(graph.edge_type, minlength=graph.num_relations)
        return cls(entity, total / count.clamp(min=1).unsqueeze(1))

    @classmethod
    def from_model(cls, model: KGEModel, graph: KnowledgeGraph) -> Embeddings:
        """Take the vectors of a PyG model that was trained with the graph's ids.

        Only TransE's relations are translations; those of other models are derived from their entities.
        """
        from torch_geometric.nn import TransE

        entity = model.node_emb.weight.detach()
        if isinstance(model, TransE):
            entity = _checked(F.normalize(entity, p=model.p_norm, dim=1), graph.num_entities, "entity")
            return cls(entity, _checked(model.rel_emb.weight, graph.num_relations, "relation"))
        if hasattr(model, "node_emb_im"):
            entity = torch.cat([entity, model.node_emb_im.weight], dim=1)
        return cls.from_entities(entity, graph)


def train_embeddings(
    graph: KnowledgeGraph,
    width: int = 32,
    epochs: int = 20,
    *,
    max_facts: int = MOST_FACTS_READ,
    seed: int = 0,
    device: torch.device | str = "cpu",
    report: Callable[[dict[str, float]], None] | None = None,
) -> Embeddings:
    """Train PyG's TransE on the graph, and return its vectors on the CPU.

    Args:
        graph: The facts.
        width: The length of a vector.
        epochs: How many times each fact is read.
        max_facts: The most facts read over all the epochs, which bounds the time on a huge graph.
        seed: Decides every random draw.
        device: Where to train.
        report: Gets ``done`` and ``total``, in facts read, and the ``loss``, after each epoch.
    """
    from torch_geometric.nn import TransE

    if width < 1 or epochs < 0:
        raise ValueError(
            f"Embeddings need a width of at least 1 and 0 or more epochs, not {width} and {epochs}."
        )
    device = torch.device(device)
    facts = torch.from_numpy(graph.facts).to(device)
    total = min(epochs * len(facts), max_facts)
    with seeded(seed, device), torch.enable_grad():
        model = TransE(graph.num_entities, graph.num_relations, width, p_norm=2.0, sparse=True).to(
            device, torch.float32
        )
        optimizer = torch.optim.SparseAdam(list(model.parameters()), lr=LEARNING_RATE)
        done = 0
        while done < total:
            order = torch.randperm(len(facts), device=device)[: total - done]
            losses = []
            for rows in order.split(BATCH_FACTS):
                optimizer.zero_grad()
                loss = model.loss(*facts[rows].unbind(1))
                loss.backward()
                optimizer.step()
                losses.append(loss.detach())
            done += len(order)
            if report is not None:
                report({"done": done, "total": total, "loss": float(torch.stack(losses).mean())})
    return Embeddings.from_model(model, graph)


def _checked(vectors: Tensor, rows: int, kind: str) -> Tensor:
    vectors = torch.as_tensor(vectors).detach().to("cpu", torch.float32, copy=True)
    if vectors.dim() != 2 or len(vectors) != rows or not vectors.size(1):
        raise ValueError(
            f"Expected one embedding for each {kind} of the graph, of shape [{rows}, width], "
            f"not {list(vectors.shape)}."
        )
    broken = (~vectors.isfinite().all(dim=1)).nonzero()
    if len(broken):
        raise ValueError(f"The embedding of {kind} {int(broken[0])} holds NaN or infinity.")
    return vectors
