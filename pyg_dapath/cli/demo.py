"""The demo command."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import AgentName, Format, Seed

if TYPE_CHECKING:
    from pyg_dapath.agents import answers

_PEOPLE_FOR_EACH_SUGGESTION = 10
_RELATIONS_SHOWN = 6
_PATHS_SHOWN = 2
_SAVED = ("facts.csv", "hidden.csv", "nodes.csv", "model.dapath")


def demo(
    people: Annotated[int, Option(metavar="N", min=50, help="The size of the generated world.")] = 1000,
    seed: Seed = 0,
    kind: AgentName = "dapath",
    save: Annotated[
        Path | None,
        Option(metavar="FOLDER", file_okay=False, help="Keep the facts, nodes and model here."),
    ] = None,
) -> None:
    """Hide facts of a generated graph, and find them again."""
    import pandas as pd

    from pyg_dapath.agents import AGENTS, Answer
    from pyg_dapath.agents.answers import suggested_answers
    from pyg_dapath.atomic import replacing
    from pyg_dapath.cli.answers import print_answers
    from pyg_dapath.datasets import demo_graph

    if save is not None:
        save = save.expanduser()
        for name in _SAVED:
            if (save / name).exists():
                raise ValueError(f"{save / name} exists, and would be overwritten. Choose another folder.")
        save.mkdir(parents=True, exist_ok=True)
    world = demo_graph(people, seed=seed)
    hidden = set(world.hidden)
    say(f"Learning from {len(world.graph):,} facts about {people:,} people. {len(hidden):,} more are hidden.")
    # No rule of this world takes more than three hops.
    agent = AGENTS[kind]("fast", seed, max_hops=3).fit(world.graph.with_nodes(world.nodes))
    suggestions = suggested_answers(agent.suggest(k=len(hidden)))
    recovered = [
        replace(answer, paths=answer.paths[:_PATHS_SHOWN])
        for answer in suggestions
        if answer.triple in hidden
    ]

    best: dict[str, Answer] = {}
    for answer in recovered:
        if not any(path.links for path in answer.paths):
            best.setdefault(answer.relation, answer)
    print("Some hidden facts that were recovered:\n")
    print_answers(list(best.values())[:_RELATIONS_SHOWN], {}, Format())
    if by_text := [answer for answer in recovered if answer.paths and _reads_description(answer.paths[0])]:
        answer = max(by_text, key=lambda answer: answer.paths[0].weight)
        description = world.nodes.set_index("id")["description"][answer.head]
        print(f'\nText decides this one. The description of {answer.head} is "{description}"\n')
        print_answers([answer], {}, Format())
    first = suggestions[: people // _PEOPLE_FOR_EACH_SUGGESTION]
    right = sum(answer.triple in hidden for answer in first)
    print(f"\n{right:,} of the first {len(first):,} suggestions are hidden facts.")
    print(f"The first {len(suggestions):,} recover {len(recovered):,} of the {len(hidden):,} hidden facts.")

    if save is None:
        say("Next, on your own facts: dapath fit facts.csv")
        return
    facts = [
        pd.DataFrame(each, columns=["head", "relation", "tail"])
        for each in (world.graph.triples(), world.hidden)
    ]
    for name, table in zip(_SAVED, [*facts, world.nodes], strict=False):
        with replacing(save / name) as partial:
            table.to_csv(partial, index=False)
    agent.save(save / _SAVED[-1])
    say(f"Wrote {', '.join(_SAVED)} to {save}.")


def _reads_description(path: "answers.Path") -> bool:
    """Whether it goes from the head's own description straight to the answer's name."""
    return not path.triples and len(path.steps) == 2 and "mentions" in path.steps[0].relation
