"""A graph with a person's verdicts."""

from itertools import compress
from pathlib import Path

import numpy as np

from pyg_dapath.cli.files import advice_as_flags
from pyg_dapath.cli.messages import say
from pyg_dapath.graph import KnowledgeGraph
from pyg_dapath.graph.directions import as_edges
from pyg_dapath.graph.io.decisions import read_decisions
from pyg_dapath.rules.equivalence import Overlaps


def reviewed(graph: KnowledgeGraph, files: list[Path], encoding: str, strict: bool) -> KnowledgeGraph | None:
    """The graph with the files' decisions, or ``None`` if it has them all. Says what changed."""
    with advice_as_flags():
        accepted, rejected, undecided = read_decisions(files, graph, strict=strict, encoding=encoding)
    say(f"Decisions: {len(accepted):,} accepted, {len(rejected):,} rejected, {undecided:,} undecided.")
    were_true, were_false = set(graph.confirmed), set(graph.rejected)
    if were_true.issuperset(accepted) and were_false.issuperset(rejected):
        say("None of them is new, so nothing changes.")
        return None
    if overturned := [*filter(were_false.__contains__, accepted), *filter(were_true.__contains__, rejected)]:
        say(f"Earlier verdicts that they reverse: {len(overturned):,}, such as that on {overturned[0]}.")
    added, removed = (~graph.contains(graph.ids(accepted))).sum(), graph.contains(graph.ids(rejected)).sum()
    say(f"Facts: {added:,} added, {removed:,} removed.")
    earlier = graph.reviewed
    graph = graph.updated(accept=accepted, reject=rejected)
    # Facts that were exported after the review no longer show which verdicts were on suggestions.
    if not strict and accepted and rejected and not added + removed:
        say("The facts may have been corrected by these decisions already, so the rates do not rest on them.")
        graph = graph.with_facts(graph.facts, reviewed=earlier)
    is_mirrored = Overlaps.of(graph.index).is_mirrored(graph.index, as_edges(graph.ids(rejected)))
    if left := list(compress(rejected, is_mirrored)):
        say(f"Rejected facts that the graph still holds in mirrored form: {len(left):,}, such as {left[0]}.")
    return graph


def with_verdicts_of(own: KnowledgeGraph, graph: KnowledgeGraph) -> KnowledgeGraph:
    """The graph with those of another's verdicts that its facts agree with."""
    rejected, confirmed = (graph.ids(facts, strict=False) for facts in (own.rejected, own.confirmed))
    rejected, confirmed = (facts[(facts >= 0).all(axis=1)] for facts in (rejected, confirmed))
    if not len(rejected) + len(confirmed):
        return graph
    rejected = rejected[~graph.contains(rejected)]
    confirmed = confirmed[graph.contains(confirmed)]
    reviewed = np.c_[graph.ids(own.names(own.reviewed[:, :3]), strict=False), own.reviewed[:, 3]]
    reviewed = reviewed[(reviewed >= 0).all(axis=1)]
    # The verdicts that happen to agree with a file are no fair sample, so the rates rest on all or on none.
    is_whole = np.isin(graph.keys(reviewed), graph.keys(np.r_[rejected, confirmed])).all()
    return graph.with_facts(
        graph.facts,
        rejected=np.r_[graph.rejected_facts, rejected],
        confirmed=confirmed,
        reviewed=reviewed if is_whole else reviewed[:0],
    )
