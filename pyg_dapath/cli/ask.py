"""The commands that answer questions: predict, explain and suggest."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import (
    Answering,
    Cluster,
    FactCount,
    Format,
    ModelFile,
    PathCount,
    Reading,
    Relations,
    Types,
    file_option,
)


def predict(
    model: ModelFile,
    *,
    head: Annotated[str | None, Option(metavar="NAME", help="Ask for this entity's tails.")] = None,
    relation: Annotated[
        str | None,
        Option("--relation", "-r", metavar="NAME", help="The relation. Without it, ask what joins the two."),
    ] = None,
    tail: Annotated[str | None, Option(metavar="NAME", help="Ask for this entity's heads.")] = None,
    queries: Annotated[
        Path | None,
        file_option(help="Many questions: rows of head, relation and tail, with ? for the unknown."),
    ] = None,
    k: Annotated[
        int, Option("--top", "-k", metavar="N", min=1, help="How many answers to each question.")
    ] = 10,
    types: Types = None,
    paths: PathCount = 3,
    include_known: Annotated[
        bool, Option("--include-known", help="Also rank the answers that the graph holds, as if hidden.")
    ] = False,
    answering: Answering,
    format: Format,
    reading: Reading,
) -> None:
    """Rank the answers to a question, each with its paths."""
    if queries is None and (head, relation, tail).count(None) != 1:
        raise ValueError("Give exactly two of --head, --relation and --tail, or give --queries.")
    if queries is not None and (head, relation, tail) != (None, None, None):
        raise ValueError("--queries takes the place of --head, --relation and --tail.")

    from pyg_dapath.agents import Answers
    from pyg_dapath.agents.progress import progress_bars
    from pyg_dapath.cli.answers import print_answers
    from pyg_dapath.cli.files import read_rows
    from pyg_dapath.cli.model import OpenModel
    from pyg_dapath.graph import QUERIES, queries_of

    opened = OpenModel(model, answering, reading)

    def ask(head: str | None, relation: str | None, tail: str | None) -> Answers:
        head, tail = (None if end is None else opened.entity(end) for end in (head, tail))
        if relation is None and types:
            raise ValueError("--type narrows entities, and here a relation is asked for.")
        relation = None if relation is None else opened.relation(relation)
        return opened.agent.predict(
            head, relation, tail, k, types=types or None, include_known=include_known, max_paths=paths
        )

    if queries is None:
        answers = ask(head, relation, tail)
        if not include_known and (count := opened.count_known(head, relation, tail)):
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


def _waypoint(how: str) -> Any:
    return Option(metavar="NAME", help=f"Only paths {how} this relation, type or entity. May be repeated.")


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
    chains: Annotated[int, Option(metavar="N", min=1, help="The most chains of facts for each path.")] = 1,
    via: Annotated[list[str] | None, _waypoint("through")] = None,
    avoid: Annotated[list[str] | None, _waypoint("clear of")] = None,
    plot: Annotated[Path | None, file_option(help="Also draw the paths, as .png, .svg or .pdf.")] = None,
    answering: Answering,
    format: Format,
    reading: Reading,
) -> None:
    """Show the paths behind one fact, known or not."""
    if chains > 1 and format.csv:
        raise ValueError("CSV has no room for --chains. Use --json.")

    from pyg_dapath.atomic import replacing
    from pyg_dapath.cli.answers import answer_record, print_answers
    from pyg_dapath.cli.files import check_output
    from pyg_dapath.cli.model import OpenModel
    from pyg_dapath.cli.output import print_json

    opened = OpenModel(model, answering, reading)
    if plot is not None:
        check_output(plot, opened.inputs)
        if not plot.suffix:
            raise ValueError(f"{plot} needs an extension that names its format, such as .png.")
    fact = opened.entity(head), opened.relation(relation), opened.entity(tail)
    answer = opened.agent.explain(
        *fact, side=side, max_paths=paths, via=opened.waypoints(via), avoid=opened.waypoints(avoid)
    )
    if plot is not None:
        with replacing(plot) as partial:
            answer.with_labels(opened.labels).plot().savefig(partial, dpi=150)
        say(f"Wrote {plot}.")
    if format.json:
        print_json(answer_record(answer, opened.labels, chains))
    else:
        print_answers([answer], opened.labels, format, chains=chains)


def suggest(
    model: ModelFile,
    *,
    relations: Relations = None,
    heads: Annotated[
        list[str] | None, Option("--head", metavar="NAME", help="Only this head. May be repeated.")
    ] = None,
    tails: Annotated[
        list[str] | None, Option("--tail", metavar="NAME", help="Only this tail. May be repeated.")
    ] = None,
    types: Types = None,
    min_probability: Annotated[
        float | None, Option(metavar="P", min=0, max=1, help="Leave out the facts below it.")
    ] = None,
    k: FactCount = 20,
    paths: Annotated[int, Option(metavar="N", min=1, max=5, help="The most paths for each fact.")] = 2,
    answering: Answering,
    cluster: Cluster = None,
    format: Format,
    reading: Reading,
) -> None:
    """List the likeliest missing facts of the whole graph."""
    from pyg_dapath.agents.answers import suggested_answers
    from pyg_dapath.cli.answers import print_answers
    from pyg_dapath.cli.model import OpenModel

    opened = OpenModel(model, answering, reading)
    table = opened.agent.suggest(
        opened.relations(relations),
        opened.entities(heads),
        k,
        opened.entities(tails),
        min_probability,
        types=types or None,
        cluster=cluster,
    )
    answers = [replace(answer, paths=answer.paths[:paths]) for answer in suggested_answers(table)]
    print_answers(answers, opened.labels, format)
