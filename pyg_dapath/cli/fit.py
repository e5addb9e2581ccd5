"""The fit command."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import (
    AgentName,
    Cluster,
    Device,
    Format,
    Overrides,
    Preset,
    Reading,
    Relations,
    Seed,
    file_option,
    parse_overrides,
)

if TYPE_CHECKING:
    from pyg_dapath.graph import Example, KnowledgeGraph, Triple


def fit(
    facts: Annotated[
        list[Path],
        Argument(metavar="FACTS...", help="Files of facts, a folder of splits, or a DeepPath task."),
    ],
    *,
    output: Annotated[Path, file_option("--output", "-o", help="Where to write the model.")] = Path(
        "model.dapath"
    ),
    relations: Relations = None,
    valid: Annotated[
        Path | None, file_option(help="True facts outside FACTS, to check on. By default some are held out.")
    ] = None,
    examples: Annotated[
        Path | None, file_option(help="Rows of head, relation, tail and label (1 or 0) to learn from.")
    ] = None,
    review: Annotated[
        list[Path] | None, file_option(help="Decisions to apply to FACTS. May be repeated.")
    ] = None,
    use_names: Annotated[
        bool, Option("--use-names", help="Take each entity's name as its label, and learn from its words.")
    ] = False,
    encoder: Annotated[
        str | None, Option(metavar="MODEL", help="A sentence-transformers model or folder, to read the text.")
    ] = None,
    kind: AgentName = "dapath",
    preset: Preset = "default",
    settings: Overrides = None,
    seed: Seed = 0,
    device: Device = "cpu",
    cluster: Cluster = None,
    checkpoint: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Where finished work is kept, to resume from. By default beside the output.",
        ),
    ] = None,
    format: Format,
    reading: Reading,
) -> None:
    """Learn to complete a graph, and show which relations to trust."""
    from pyg_dapath.agents import AGENTS
    from pyg_dapath.cli.files import check_output
    from pyg_dapath.cli.quality import print_quality
    from pyg_dapath.cli.verdicts import reviewed

    agent = AGENTS[kind](preset, seed, device, **parse_overrides(kind, settings))
    graph, held_out, labelled, sources = _read(facts, valid, examples, reading)
    check_output(output, [*sources, valid, examples, *(review or []), *(reading.nodes or [])])
    if review:
        changed = reviewed(graph, review, reading.encoding, strict=False)
        graph = graph if changed is None else changed
        decided = {*graph.confirmed, *graph.rejected}
        held_out = [fact for fact in held_out if fact not in decided]
    if use_names:
        graph = graph.with_nodes()
    if encoder is not None:
        graph = graph.with_nodes(encoder=encoder)
    say(f"{len(graph):,} facts, {graph.num_entities:,} entities, {graph.num_relations:,} relations.")
    if graph.nodes is not None:
        say(f"Nodes: {', '.join(f'{name} ({column.kind})' for name, column in graph.nodes.columns.items())}.")
    checkpoint = checkpoint or output.with_name(f"{output.name}.checkpoint")
    if any(checkpoint.expanduser().glob("*.piece")):
        say(f"Resuming from {checkpoint}, if its work was for the same facts and settings.")
    try:
        agent.fit(
            graph, relations or None, held_out or None, labelled, checkpoint=checkpoint, cluster=cluster
        )
    except KeyboardInterrupt:
        say(f"Run the same command again to resume from {checkpoint}.")
        raise
    agent.save(output)
    say(f"Wrote {output}. Next: dapath report {shlex.quote(str(output))}")
    print_quality(agent.quality, format)


def _read(
    facts: list[Path], valid: Path | None, examples: Path | None, reading: Reading
) -> "tuple[KnowledgeGraph, list[Triple], list[Example] | None, list[Path]]":
    """The graph, the validation facts, the labelled examples, and the files that the facts came from."""
    from pyg_dapath.cli import files
    from pyg_dapath.graph import EXAMPLES, examples_of, read_deeppath_task, splits_of
    from pyg_dapath.graph.node_rows import with_node_rows

    rows = None if examples is None else files.read_rows(examples, EXAMPLES, reading)
    given = {} if valid is None else {"valid": files.read_facts(valid, reading)["train"]}
    if len(facts) == 1 and files.is_deeppath_task(facts[0]):
        task = read_deeppath_task(facts[0], encoding=reading.encoding)
        say(f"{facts[0]}: a DeepPath task, with {len(task.train):,} training pairs of {task.relation}.")
        graph = with_node_rows(task.graph, files.read_node_tables(reading))
        held_out = files.facts_in(given["valid"], graph) if given else []
        sources = [facts[0] / name for name in ("graph.txt", "train.pairs", "sort_test.pairs")]
        return graph, held_out, task.train if rows is None else examples_of(rows, graph), sources
    tables = files.read_facts(facts, reading)
    with files.advice_as_flags():
        graph, held_out, _ = splits_of(tables | given, files.read_node_tables(reading))
    sources = [Path(part.source) for table in tables.values() for part in table.parts or [table]]
    return graph, held_out, None if rows is None else examples_of(rows, graph), sources
