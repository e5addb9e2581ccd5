"""The commands that answer questions: predict, explain and suggest."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import (
    Cluster,
    Format,
    GraphFile,
    LabelsFile,
    ModelFile,
    PathCount,
    Reading,
    Relations,
    file_option,
)


def predict(
    model: ModelFile,
    *,
    head: Annotated[str | None, Option(metavar="NAME", help="Ask for this entity's tails.")] = None,
    relation: Annotated[str | None, Option("--relation", "-r", metavar="NAME", help="The relation.")] = None,
    tail: Annotated[str | None, Option(metavar="NAME", help="Ask for this entity's heads.")] = None,
    queries: Annotated[
        Path | None,
        file_option(help="Many questions: rows of head, relation and tail, with ? for the unknown."),
    ] = None,
    k: Annotated[
        int, Option("--top", "-k", metavar="N", min=1, help="How many answers to each question.")
    ] = 10,
    paths: PathCount = 3,
    include_known: Annotated[
        bool, Option("--include-known", help="Also rank the answers that the graph holds, as if hidden.")
    ] = False,
    graph: GraphFile = None,
    labels: LabelsFile = None,
    format: Format,
    reading: Reading,
) -> None:
    """Rank the answers to a question, each with its paths."""
    if queries is None and (relation is None or (head is None) == (tail is None)):
        raise ValueError("Give --relation and exactly one of --head and --tail, or give --queries.")
    if queries is not None and (head, relation, tail) != (None, None, None):
        raise ValueError("--queries takes the place of --head, --relation and --tail.")

    from pyg_dapath.agents import Answers
    from pyg_dapath.agents.progress import progress_bars
    from pyg_dapath.cli.files import read_rows
    from pyg_dapath.cli.model import OpenModel
    from pyg_dapath.cli.output import print_answers
    from pyg_dapath.graph import QUERIES, queries_of

    opened = OpenModel(model, graph, labels, reading)

    def ask(head: str | None, relation: str, tail: str | None) -> Answers:
        head, tail = (None if end is None else opened.entity(end) for end in (head, tail))
        relation = opened.relation(relation)
        return opened.agent.predict(head, relation, tail, k, include_known=include_known, max_paths=paths)

    if queries is None:
        answers = ask(head, str(relation), tail)
        if not include_known and (count := opened.count_known(head, str(relation), tail)):
            say(f"The graph already answers this ({count:,} known). --include-known ranks those answers too.")
        print_answers(answers, opened.labels, format)
        return
    table = read_rows(queries, QUERIES, reading)
    found = []
    with progress_bars() as draw:
        for row, query in enumerate(queries_of(table, opened.agent.graph)):
            try:
                found.append(ask(*query))
            except ValueError as error:
                raise table.error(row, str(error)) from error
            draw({"stage": "questions", "done": row + 1, "total": len(table.lines)})
    leading = {
        "query": [row for row, answers in enumerate(found) for _ in answers],
        "rank": [rank for answers in found for rank in range(1, len(answers) + 1)],
    }
    print_answers([answer for answers in found for answer in answers], opened.labels, format, leading)


def explain(
    model: ModelFile,
    head: Annotated[str, Argument(metavar="HEAD")],
    relation: Annotated[str, Argument(metavar="RELATION")],
    tail: Annotated[str, Argument(metavar="TAIL")],
    *,
    side: Annotated[
        Literal["head", "tail"], Option(help="The end of the fact to take as the answer.")
    ] = "tail",
    paths: PathCount = 10,
    plot: Annotated[Path | None, file_option(help="Also draw the paths, as .png, .svg or .pdf.")] = None,
    graph: GraphFile = None,
    labels: LabelsFile = None,
    format: Format,
    reading: Reading,
) -> None:
    """Show the paths behind one fact, known or not."""
    from pyg_dapath.cli.files import check_output
    from pyg_dapath.cli.model import OpenModel
    from pyg_dapath.cli.output import answer_record, print_answers, print_json

    if plot is not None:
        check_output(plot, [model, graph, labels, *(reading.nodes or [])])
        if not plot.suffix:
            raise ValueError(f"{plot} needs an extension that names its format, such as .png.")
    opened = OpenModel(model, graph, labels, reading)
    fact = opened.entity(head), opened.relation(relation), opened.entity(tail)
    answer = opened.agent.explain(*fact, side=side, max_paths=paths)
    if plot is not None:
        answer.with_labels(opened.labels).plot().savefig(plot.expanduser(), dpi=150)
        say(f"Wrote {plot}.")
    if format.json:
        print_json(answer_record(answer, opened.labels))
    else:
        print_answers([answer], opened.labels, format)


def suggest(
    model: ModelFile,
    *,
    relations: Relations = None,
    heads: Annotated[
        list[str] | None, Option("--head", metavar="NAME", help="Only this head. May be repeated.")
    ] = None,
    k: Annotated[int, Option("--top", "-k", metavar="N", min=1, help="How many facts.")] = 20,
    paths: Annotated[int, Option(metavar="N", min=1, max=5, help="The most paths for each fact.")] = 2,
    graph: GraphFile = None,
    labels: LabelsFile = None,
    cluster: Cluster = None,
    format: Format,
    reading: Reading,
) -> None:
    """List the likeliest missing facts of the whole graph."""
    from pyg_dapath.agents.answers import suggested_answers
    from pyg_dapath.cli.model import OpenModel
    from pyg_dapath.cli.output import print_answers

    opened = OpenModel(model, graph, labels, reading)
    table = opened.agent.suggest(
        opened.relations(relations), list(map(opened.entity, heads)) if heads else None, k, cluster=cluster
    )
    answers = [replace(answer, paths=answer.paths[:paths]) for answer in suggested_answers(table)]
    print_answers(answers, opened.labels, format)
