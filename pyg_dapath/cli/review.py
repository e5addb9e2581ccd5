"""The commands that judge facts: check, audit and review."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import (
    Answering,
    Cluster,
    Encoding,
    FactCount,
    Format,
    ModelFile,
    Reading,
    Relations,
    file_option,
)


def check(
    model: ModelFile,
    facts: Annotated[Path, Argument(metavar="FACTS", dir_okay=False, help="A file of facts, known or not.")],
    *,
    reasons: Annotated[
        bool, Option("--reasons/--no-reasons", help="Without reasons it is several times quicker.")
    ] = True,
    answering: Answering,
    cluster: Cluster = None,
    format: Format,
    reading: Reading,
) -> None:
    """Give each fact of a file its probability."""
    from pyg_dapath.cli.answers import print_checks
    from pyg_dapath.cli.files import read_listed_facts
    from pyg_dapath.cli.model import OpenModel

    opened = OpenModel(model, answering, reading)
    agent, labels = opened.agent, opened.labels
    listed = opened.facts(read_listed_facts(facts, reading))
    table = agent.check(listed, reasons=reasons, cluster=cluster)
    if reasons:
        shown = zip(table.pop("paths"), table["reason"], strict=True)
        table["reason"] = [str(paths[0].with_labels(labels)) if paths else reason for paths, reason in shown]
    print_checks(table, labels, format)


def audit(
    model: ModelFile,
    *,
    relations: Relations = None,
    k: FactCount = 20,
    answering: Answering,
    cluster: Cluster = None,
    format: Format,
    reading: Reading,
) -> None:
    """List the facts of the graph that are likeliest to be wrong."""
    from pyg_dapath.agents.doubts import sentence
    from pyg_dapath.cli.answers import print_doubts
    from pyg_dapath.cli.model import OpenModel

    opened = OpenModel(model, answering, reading)
    table = opened.agent.audit(opened.relations(relations) if relations else None, k, cluster=cluster)
    table["reason"] = [sentence(case, opened.labels) for case in table["case"]]
    print_doubts(table, opened.labels, format)


def review(
    model: ModelFile,
    decisions: Annotated[
        list[Path],
        Argument(metavar="DECISIONS...", help="Rows of head, relation, tail and verdict (accept or reject)."),
    ],
    *,
    output: Annotated[
        Path | None, file_option("--output", "-o", help="Where to write the model. By default over MODEL.")
    ] = None,
    facts: Annotated[
        Path | None, file_option(help="Also write the corrected facts, as .csv, .tsv or .parquet.")
    ] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Apply a person's decisions to a model, with no refit."""
    from pyg_dapath.agents import load
    from pyg_dapath.cli.files import check_output, facts_writer
    from pyg_dapath.cli.verdicts import reviewed

    target = output or model
    agent = load(model)
    check_output(target, [*decisions])
    if facts is not None:
        check_output(facts, [model, target, *decisions])
    write_facts = None if facts is None else facts_writer(facts)
    changed = reviewed(agent.graph, decisions, encoding, strict=True)
    graph = agent.graph if changed is None else changed
    if changed is not None or output is not None:
        agent.with_graph(graph).save(target)
        say(f"Wrote {target}.")
    if write_facts is not None:
        write_facts(graph)
        say(f"Wrote {len(graph):,} facts to {facts}.")
