"""The demo command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import AgentName, Format, Seed

_PEOPLE_FOR_EACH_SUGGESTION = 10
_RELATIONS_SHOWN = 6
_PATHS_SHOWN = 2


def demo(
    people: Annotated[int, Option(metavar="N", min=50, help="The size of the generated world.")] = 1000,
    seed: Seed = 0,
    kind: AgentName = "dapath",
    save: Annotated[
        Path | None,
        Option(metavar="FOLDER", file_okay=False, help="Keep facts.csv, hidden.csv and model.dapath here."),
    ] = None,
) -> None:
    """Hide facts of a generated graph, and find them again."""
    import pandas as pd

    from pyg_dapath.agents import AGENTS, Answer
    from pyg_dapath.agents.answers import suggested_answers
    from pyg_dapath.cli.output import print_answers
    from pyg_dapath.datasets import demo_graph

    if save is not None:
        save = save.expanduser()
        for name in ("facts.csv", "hidden.csv", "model.dapath"):
            if (save / name).exists():
                raise ValueError(f"{save / name} exists, and would be overwritten. Choose another folder.")
        save.mkdir(parents=True, exist_ok=True)
    world = demo_graph(people, seed=seed)
    hidden = set(world.hidden)
    say(f"Learning from {len(world.graph):,} facts about {people:,} people. {len(hidden):,} more are hidden.")
    # No rule of this world takes more than three hops.
    agent = AGENTS[kind]("fast", seed, max_hops=3).fit(world.graph)
    suggestions = suggested_answers(agent.suggest(k=len(hidden)))
    recovered = [answer for answer in suggestions if answer.triple in hidden]

    best: dict[str, Answer] = {}
    for answer in recovered:
        best.setdefault(answer.relation, replace(answer, paths=answer.paths[:_PATHS_SHOWN]))
    print("Some hidden facts that were recovered:\n")
    print_answers(list(best.values())[:_RELATIONS_SHOWN], {}, Format())
    first = suggestions[: people // _PEOPLE_FOR_EACH_SUGGESTION]
    right = sum(answer.triple in hidden for answer in first)
    print(f"\n{right:,} of the first {len(first):,} suggestions are hidden facts.")
    print(f"The first {len(suggestions):,} recover {len(recovered):,} of the {len(hidden):,} hidden facts.")

    if save is None:
        say("Next, on your own facts: dapath fit facts.csv")
        return
    for name, facts in (("facts.csv", world.graph.triples()), ("hidden.csv", world.hidden)):
        pd.DataFrame(facts, columns=["head", "relation", "tail"]).to_csv(save / name, index=False)
    agent.save(save / "model.dapath")
    say(f"Wrote facts.csv, hidden.csv and model.dapath to {save}.")
