"""One relation to learn, with labelled candidates to train and test on."""

from dataclasses import dataclass, field
from typing import TypeAlias

from pyg_dapath.graph.knowledge_graph import KnowledgeGraph, Triple

#: (head, relation, tail) names, and whether the fact is true.
Example: TypeAlias = tuple[str, str, str, bool]


@dataclass(frozen=True)
class Task:
    """A relation's labelled pairs. Of that relation, ``graph`` holds the training positives only."""

    name: str
    relation: str
    graph: KnowledgeGraph
    train: list[Example] = field(repr=False)
    test: list[Example] = field(repr=False)


def positives(examples: list[Example]) -> list[Triple]:
    """The true facts among labelled pairs."""
    return [(head, relation, tail) for head, relation, tail, label in examples if label]


def clean_training(train: list[Example], test: list[Example]) -> list[Example]:
    """Each training pair once. A positive wins over a negative, and is dropped if it is a test positive.

    A negative that is a test positive stays, because removing it would use a test label to learn.
    """
    true = set(positives(train))
    leaked = true.intersection(positives(test))
    pairs = dict.fromkeys(example[:3] for example in train)
    return [(*pair, pair in true) for pair in pairs if pair not in leaked]
