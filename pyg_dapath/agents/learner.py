"""What every agent's ``fit`` takes, and the checks on it."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from pyg_dapath.agents.base import Agent
from pyg_dapath.agents.checkpoint import Checkpoint
from pyg_dapath.agents.fitting import Fit
from pyg_dapath.agents.inputs import Examples, listed_names, split_labels, whole_number
from pyg_dapath.agents.model import Event
from pyg_dapath.agents.progress import Callback, progress_bars
from pyg_dapath.agents.records import FilePath
from pyg_dapath.agents.settings import settings_of
from pyg_dapath.cluster import spread_over
from pyg_dapath.graph import Facts, KnowledgeGraph, as_graph
from pyg_dapath.graph.knowledge_graph import name_table
from pyg_dapath.training.embeddings import Embeddings
from pyg_dapath.training.lessons import plan_lessons
from pyg_dapath.training.twins import merge_twins

if TYPE_CHECKING:
    from torch_geometric.data import Data, HeteroData
    from torch_geometric.nn import KGEModel


class Learner(Agent):
    """An agent that can be fitted."""

    _fit: ClassVar[type[Fit]]

    def __init__(
        self,
        preset: str = "default",
        seed: int = 0,
        device: torch.device | str | None = None,
        **settings: Any,
    ) -> None:
        self.preset, self.seed, self.device = preset, whole_number(seed, "seed"), checked_device(device)
        self.settings = settings_of(self.kind, preset, settings)

    def fit(
        self,
        graph: "KnowledgeGraph | Data | HeteroData",
        relations: Iterable[object] | None = None,
        valid: "Facts | None" = None,
        examples: Examples | None = None,
        *,
        embeddings: "Tensor | KGEModel | Embeddings | None" = None,
        callback: Callback | None = None,
        progress: bool | None = None,
        checkpoint: FilePath | None = None,
        cluster: str | None = None,
    ) -> Self:
        """Learn to complete the graph.

        Args:
            graph: The known facts.
            relations: Those to learn, in both directions. By default all, or those of ``examples``.
            valid: True facts outside the graph, to calibrate on and to show what questions will look like.
                Those with a name that the graph lacks are passed over. Without any, a share of the graph is
                held out, and put back at the end.
            examples: (head, relation, tail, label) rows. The agent learns to rank these relations' tails.
            embeddings: ``[entities, width]`` vectors or a trained PyG model, for DAPath's policy to read in
                place of TransE's.
            callback: Gets a dictionary after each piece of work: its ``stage``, the work ``done`` of a
                ``total``, and figures such as ``loss``, ``success_rate`` and ``entropy``.
            progress: Whether to show progress on standard error; by default, only in a terminal or notebook.
            checkpoint: A folder for finished pieces of work. The same call resumes from them, and removes
                them when it ends.
            cluster: The address of a Ray cluster, such as ``"auto"``, to share the relations among.
        """
        graph = as_graph(graph)
        facts, labels = split_labels([] if examples is None else examples)
        graph = _with_relations_of(graph, facts)
        labelled = graph.ids(facts)
        steps = _steps_to_learn(graph, relations, labelled, labels, examples is not None)
        merged = merge_twins(graph) if self.settings.merge_twins else np.arange(2 * graph.num_relations)
        held_out = None if valid is None else _checked_valid(graph, valid)
        syllabus = plan_lessons(
            graph, merged, steps, labelled, labels, held_out, self.settings.holdout, self.seed
        )
        embeddings = None if embeddings is None else Embeddings.of(embeddings, graph)
        inputs = [
            self.settings,
            self.seed,
            graph.relations,
            graph.num_entities,
            graph.entity_types,
            graph.facts,
        ]
        inputs += [steps, labelled, labels, syllabus.held_out, *(x.cpu().numpy() for x in embeddings or ())]
        with (
            spread_over(cluster, self.device) as spread,
            progress_bars(progress) as draw,
            torch.inference_mode(False),
            torch.enable_grad(),
        ):

            def report(event: Event) -> None:
                draw(event)
                if callback is not None:
                    callback(dict(event))

            fit = self._fit(
                graph, merged, syllabus, embeddings, self.settings, self.seed, self.device, report
            )
            self._attach(fit.run(Checkpoint(checkpoint, inputs), spread), graph, fit.whole)
        return self

    def __repr__(self) -> str:
        fitted = f", {len(self.relations)} relations learned on {self.graph}" if self._fitted else ""
        return f"{type(self).__name__}(preset={self.preset!r}, seed={self.seed}{fitted})"


def checked_device(device: torch.device | str | None) -> torch.device:
    try:
        return torch.empty(0, device=device or "cpu").device
    except (AssertionError, RuntimeError) as error:
        raise ValueError(f"Cannot use the device {str(device)!r}: {str(error).splitlines()[0]}") from None


def _with_relations_of(graph: KnowledgeGraph, facts: Facts) -> KnowledgeGraph:
    """Examples may be of a relation that has no fact in the graph."""
    names = [] if isinstance(facts, Tensor) else dict.fromkeys(name_table(facts)[:, 1])
    new = [name for name in names if name not in graph.relations]
    if not new:
        return graph
    return KnowledgeGraph(
        graph.edge_index, graph.edge_type, graph.entities, graph.relations + new, graph.entity_types
    )


def _steps_to_learn(
    graph: KnowledgeGraph, relations: object, examples: np.ndarray, labels: np.ndarray, has_examples: bool
) -> list[int]:
    stored, taught = set(np.unique(graph.facts[:, 1]).tolist()), set(examples[labels, 1].tolist())
    if relations is None:
        wanted = set(examples[:, 1].tolist()) if has_examples else stored
    elif isinstance(relations, Tensor):
        wanted = set(graph.relations.checked(relations.flatten()).tolist())
    else:
        wanted = set(graph.relations.ids(listed_names(relations)).tolist())
    if not wanted:
        raise ValueError("There is nothing to learn: no facts, relations or examples were given.")
    for relation in sorted((wanted | set(examples[:, 1].tolist())) - stored - taught):
        raise ValueError(f"The relation {graph.relations[relation]!r} has no true fact to learn from.")
    both = wanted & stored if relations is not None or not has_examples else set()
    return sorted({2 * relation for relation in wanted | taught} | {2 * relation + 1 for relation in both})


def _checked_valid(graph: KnowledgeGraph, valid: Facts) -> np.ndarray | None:
    given = graph.ids(valid, strict=False)
    facts = np.unique(given[(given >= 0).all(axis=1)], axis=0)
    if len(given) and not len(facts):
        graph.ids(valid)  # names the first unknown entity or relation
    leaked = facts[graph.contains(facts)]
    if len(leaked):
        raise ValueError(
            f"{len(leaked)} validation facts are in the graph, such as {graph.names(leaked[:1])[0]}. "
            "Validation facts must be outside it."
        )
    return facts if len(facts) else None
