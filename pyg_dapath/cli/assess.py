"""The commands that look a model over: rules, rates, evaluate and report."""

import math
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import (
    Answering,
    Cluster,
    Format,
    GraphFile,
    LabelsFile,
    ModelFile,
    Reading,
    Relations,
    Types,
    file_option,
)

if TYPE_CHECKING:
    from pyg_dapath.graph import KnowledgeGraph, Triple


def rules(
    model: ModelFile,
    *,
    relations: Relations = None,
    side: Annotated[Literal["head", "tail"], Option(help="The end that the paths lead to.")] = "tail",
    k: Annotated[
        int | None,
        Option(
            "--top", "-k", metavar="N", min=1, help="How many for each relation: 10, or all for --deeppath."
        ),
    ] = None,
    deeppath: Annotated[
        Path | None, file_option(help="Also write one relation's paths as DeepPath's path_to_use.txt.")
    ] = None,
    labels: LabelsFile = None,
    format: Format,
) -> None:
    """List the learned relation paths, the most useful first."""
    import pandas as pd

    from pyg_dapath.cli.files import check_output
    from pyg_dapath.cli.model import OpenModel
    from pyg_dapath.cli.output import print_table
    from pyg_dapath.graph import write_deeppath_paths

    opened = OpenModel(model, Answering(labels=labels), Reading())
    tables = {name: opened.agent.rules(name, side) for name in opened.relations(relations)}
    if deeppath is not None:
        if len(tables) > 1:
            raise ValueError("--deeppath writes the paths of one relation. Choose it with --relation.")
        check_output(deeppath, opened.inputs)
        paths = next(iter(tables.values()))["steps"][:k]
        write_deeppath_paths(paths, deeppath)
        say(f"Wrote {len(paths):,} paths to {deeppath}.")
    table = pd.concat({name: table[: k or 10] for name, table in tables.items()}, names=["relation"])
    table = table.reset_index("relation")
    table["path"] = [
        " ".join(str(step.with_labels(opened.labels)) for step in steps) for steps in table["steps"]
    ]
    if not (format.json or format.csv):
        table["relation"] = [opened.labels.get(name, name) for name in table["relation"]]
    steps = [[step._asdict() for step in steps] for steps in table.pop("steps")]
    print_table(table.assign(steps=pd.Series(steps, table.index, object)) if format.json else table, format)


def rates(model: ModelFile, *, answering: Answering, format: Format, reading: Reading) -> None:
    """Show how much of each relation is missing and wrong, and what that rests on."""
    from pyg_dapath.cli.model import OpenModel
    from pyg_dapath.cli.output import print_table

    opened = OpenModel(model, answering, reading)
    table = opened.agent.rates.reset_index()
    if not (format.json or format.csv):
        table["relation"] = [opened.labels.get(name, name) for name in table["relation"]]
        for kind in ("missing", "wrong"):
            ranges = zip(table.pop(f"{kind}_low"), table.pop(f"{kind}_high"), strict=True)
            table[kind] = [f"{low:.1%} to {high:.1%}" for low, high in ranges]
    print_table(table, format)


def evaluate(
    model: ModelFile,
    test: Annotated[
        Path,
        Argument(
            metavar="TEST",
            help="A file of facts that the graph lacks, a folder of splits, or a DeepPath task.",
        ),
    ],
    *,
    known: Annotated[
        list[Path] | None,
        file_option(help="More true facts, not to count as wrong answers. May be repeated."),
    ] = None,
    side: Annotated[Literal["head", "tail", "both"], Option(help="The end of each fact to rank.")] = "both",
    per_relation: Annotated[
        bool, Option("--per-relation", help="A row for each relation in place of one for each side.")
    ] = False,
    labelled: Annotated[
        bool, Option("--labelled", help="TEST has a label (1 or 0) in each row: rank only the listed tails.")
    ] = False,
    types: Types = None,
    graph: GraphFile = None,
    cluster: Cluster = None,
    format: Format,
    reading: Reading,
) -> None:
    """Measure filtered MRR, Hits@k and MAP on test facts."""
    import pandas as pd

    from pyg_dapath import agents
    from pyg_dapath.cli.files import facts_in, is_deeppath_task, read_facts
    from pyg_dapath.cli.model import OpenModel
    from pyg_dapath.cli.output import print_table
    from pyg_dapath.cli.quality import say_mirrored
    from pyg_dapath.evaluation import Evaluation

    if (labelled or is_deeppath_task(test)) and (known or per_relation or types or side == "head"):
        raise ValueError("--known, --per-relation, --type and --side do not apply to labelled candidates.")
    agent = OpenModel(model, Answering(graph), reading).agent
    rows, true = _read_test(test, labelled, agent.graph, reading)
    for path in known or []:
        true += facts_in(read_facts(path, reading)["train"], agent.graph)
    learned = set(agent.relations)
    kept = [row for row in rows if row[1] in learned]
    if not kept:
        raise ValueError(
            f"{test} has no fact of a relation that the model has learned. "
            "If it has no column of relations, give --relation-name."
        )
    if len(kept) < len(rows):
        say(f"Left out {len(rows) - len(kept):,} of {len(rows):,} rows, whose relations were not learned.")
    result = agents.evaluate(agent, kept, true, side=side, types=types or None, cluster=cluster)
    if isinstance(result, Evaluation):
        if result.mirrored:
            ranked = _count_ranked(agent.graph, kept, side, types)
            without = math.nan if result.without_mirrored is None else result.without_mirrored.mrr
            say_mirrored(result.mirrored, ranked, "test", result.mrr, without)
        table = result.per_relation if per_relation else result.to_pandas()
        print_table(table.reset_index().astype({"count": int}), format)
    else:
        print_table(pd.DataFrame([vars(result)]).rename(columns={"map": "link_map"}), format)


def _count_ranked(graph: "KnowledgeGraph", test: "list[Triple]", side: str, types: list[str] | None) -> int:
    """How many test facts have an answer of the types."""
    if not types:
        return len(set(test))
    wanted = {
        name for name, kind in zip(graph.entities, graph.entity_types or (), strict=True) if kind in types
    }
    return sum(
        (side != "tail" and head in wanted) or (side != "head" and tail in wanted)
        for head, _, tail in set(test)
    )


def _read_test(
    test: Path, labelled: bool, graph: "KnowledgeGraph", reading: Reading
) -> "tuple[list[Any], list[Triple]]":
    """The test's facts or labelled rows, and the true facts of the splits beside it."""
    from pyg_dapath.cli.files import facts_in, is_deeppath_task, read_facts, read_rows
    from pyg_dapath.graph import EXAMPLES, examples_of, read_deeppath_task

    if is_deeppath_task(test):
        return read_deeppath_task(test, encoding=reading.encoding).test, []
    if labelled:
        return examples_of(read_rows(test, EXAMPLES, reading), graph), []
    splits = {split: facts_in(table, graph) for split, table in read_facts(test, reading).items()}
    rows = splits.pop("test" if test.expanduser().is_dir() else "train", None)
    if rows is None:
        raise ValueError(f"{test}: no test file, such as test.txt or test.csv.")
    return rows, [fact for facts in splits.values() for fact in facts]


def report(
    model: ModelFile,
    *,
    output: Annotated[Path, file_option("--output", "-o", help="Where to write the page.")] = Path(
        "report.html"
    ),
    relations: Relations = None,
    k: Annotated[int, Option("--top", "-k", metavar="N", min=1, help="How many suggestions.")] = 200,
    doubts: Annotated[
        int, Option(metavar="N", min=0, help="The most doubtful facts to list; 0 skips the audit.")
    ] = 50,
    title: Annotated[str | None, Option(metavar="TEXT", help="By default, the model file's name.")] = None,
    answering: Answering,
    reading: Reading,
) -> None:
    """Write one offline page on which to accept and reject facts."""
    from pyg_dapath.cli.files import check_output
    from pyg_dapath.cli.model import OpenModel
    from pyg_dapath.report.page import write_report

    opened = OpenModel(model, answering, reading)
    check_output(output, opened.inputs)
    write_report(
        opened.agent,
        output,
        relations=opened.relations(relations),
        k=k,
        doubts=doubts,
        labels=opened.labels,
        title=title or model.name,
    )
    say(f"Wrote {output}. Open it in a browser, decide, and download the decisions.")
    say(f"Then: dapath review {shlex.quote(str(model))} decisions.csv")
