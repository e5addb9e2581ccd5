"""A saved model, with the graph and the labels that the options choose."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from pyg_dapath.agents import load
from pyg_dapath.cli.files import advice_as_flags, read_facts, read_node_tables, read_rows
from pyg_dapath.cli.options import Answering, Reading
from pyg_dapath.cli.verdicts import with_verdicts_of
from pyg_dapath.graph import LABELS, KnowledgeGraph, Names, Table, Triple, labels_of, splits_of
from pyg_dapath.graph.io.spreadsheets import with_own_spelling
from pyg_dapath.graph.knowledge_graph import name_table
from pyg_dapath.graph.node_rows import with_node_rows
from pyg_dapath.graph.updates import with_names


class OpenModel:
    def __init__(self, model: Path, answering: Answering, reading: Reading) -> None:
        self.agent = load(model)
        own, graph, labels = self.agent.graph, answering.graph, answering.labels
        #: The files that an output must not replace.
        self.inputs = [model, graph, labels, *(reading.nodes or [])]
        if graph is not None or reading.nodes:
            with advice_as_flags():
                self.agent = self.agent.with_graph(_chosen_graph(own, graph, reading))
        given = {} if labels is None else labels_of(read_rows(labels, LABELS, reading))
        self.labels = own.labels | self.agent.graph.labels | given
        if answering.missing_share:
            self.agent.missing_share = self._shares(answering.missing_share, "--missing-share")
        if answering.error_share:
            self.agent.error_share = self._shares(answering.error_share, "--error-share")

    def entity(self, given: str) -> str:
        """The entity that has this name or, failing that, this label."""
        return self._name(given, self.agent.graph.entities)

    def relation(self, given: str) -> str:
        """The same for a relation. A learned one need not be in the graph."""
        return given if given in self.agent.relations else self._name(given, self.agent.graph.relations)

    def relations(self, given: list[str] | None) -> list[str]:
        """The given relations, or else all that were learned."""
        return list(dict.fromkeys(map(self.relation, given))) if given else self.agent.relations

    def entities(self, given: list[str] | None) -> list[str] | None:
        return list(map(self.entity, given)) if given else None

    def waypoints(self, given: list[str] | None) -> list[str]:
        """Entities, relations or types, with each label replaced by the names that have it."""
        graph = self.agent.graph
        known = graph.entities, graph.relations, set(graph.entity_types or ())
        return [
            name
            for each in given or []
            for name in ([each] if any(each in names for names in known) else self._owners.get(each, [each]))
        ]

    def facts(self, table: Table) -> list[Triple]:
        """A table's rows under the graph's names. A row that the model cannot judge is an error."""
        graph, learned, facts = self.agent.graph, set(self.agent.relations), []
        for row, (head, relation, tail) in enumerate(name_table(with_own_spelling(table, graph), graph)):
            try:
                relation = relation if relation in learned else self.relation(relation)
                facts.append((self.entity(head), relation, self.entity(tail)))
            except ValueError as error:
                raise table.error(row, str(error)) from error
            if relation not in learned:
                raise table.error(row, f"the model has not learned the relation {relation!r}.")
        return facts

    def count_known(self, head: str | None, relation: str | None, tail: str | None) -> int:
        """How many answers to a question the graph holds."""
        graph = self.agent.graph
        facts = graph.facts
        if relation is not None:
            facts = facts[facts[:, 1] == graph.relations.find([self.relation(relation)])[0]]
        for column, end in ((0, head), (2, tail)):
            if end is not None:
                facts = facts[facts[:, column] == graph.entities.id(self.entity(end))]
        return len(facts)

    def _shares(self, given: list[str], option: str) -> float | dict[str, float]:
        """A bare number is for every relation that is not named."""
        shares = {}
        for name, _, number in (each.rpartition("=") for each in given):
            try:
                shares[name] = float(number)
            except ValueError:
                raise ValueError(
                    f"{option} takes SHARE or RELATION=SHARE, such as 0.3, not {number!r}."
                ) from None
        named = {self.relation(name): share for name, share in shares.items() if name}
        if not named:
            return shares[""]
        return dict.fromkeys(self.agent.relations, shares[""]) | named if "" in shares else named

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        owners = defaultdict(list)
        for name, label in self.labels.items():
            owners[label].append(name)
        return owners

    def _name(self, given: str, names: Names) -> str:
        if given in names:
            return given
        owners = [name for name in self._owners.get(given, []) if name in names]
        if len(owners) > 1:
            raise ValueError(
                f"{given!r} is the label of {' and '.join(map(repr, owners))}. Give one of those."
            )
        if not owners:
            labels = [label for name, label in self.labels.items() if name in names]
            Names(dict.fromkeys(names + labels), names.kind).id(given)  # raises, with the nearest of both
        return owners[0]


def _chosen_graph(own: KnowledgeGraph, path: Path | None, reading: Reading) -> KnowledgeGraph:
    nodes = read_node_tables(reading)
    if path is None:
        return with_node_rows(own, nodes)
    graph = splits_of(read_facts(path, reading), nodes).graph
    if own.nodes is None or graph.nodes is not None:
        return with_verdicts_of(own, graph)
    # The model's node table stays in use, so that it need not be given again.
    both, facts = with_names(own, graph)
    both, rejected = with_names(both, graph.with_facts(graph.rejected_facts))
    return with_verdicts_of(own, both.with_facts(facts, rejected=rejected, confirmed=facts[:0]))
