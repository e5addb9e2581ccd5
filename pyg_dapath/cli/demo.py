"""The demo command."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pyg_dapath.cli.messages import say
from pyg_dapath.cli.options import AgentName, Format, Seed

if TYPE_CHECKING:
    from pyg_dapath.agents import Agent
    from pyg_dapath.datasets.demo import Demo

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
    recovered = [answer for answer in suggestions if answer.triple in hidden]

    best: dict[str, Answer] = {}
    for answer in recovered:
        best.setdefault(answer.relation, replace(answer, paths=answer.paths[:_PATHS_SHOWN]))
    print("Some hidden facts that were recovered:\n")
    print_answers(list(best.values())[:_RELATIONS_SHOWN], {}, Format())
    _show_what_text_decides(agent, world)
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


def _show_what_text_decides(agent: "Agent", world: "Demo") -> None:
    """A hidden fact that is the first answer with its head's description, and is not without it."""
    from pyg_dapath.cli.answers import print_answers

    text = world.nodes.set_index("id")["description"]
    told = [(head, relation, tail) for head, relation, tail in world.hidden if tail in text[head]]
    is_blanked = world.nodes["id"].isin([head for head, _, _ in told])
    blanked = world.nodes.assign(description=world.nodes["description"].mask(is_blanked, ""))
    blind = agent.with_graph(world.graph.with_nodes(blanked))
    found = []
    for head, relation, tail in told:
        answer, guess = (
            each.predict(head, relation, k=1, max_paths=_PATHS_SHOWN)[0] for each in (agent, blind)
        )
        if answer.tail == tail != guess.tail and any(path.links for path in answer.paths):
            found.append((answer, guess))
    if found:
        answer, guess = max(found, key=lambda pair: pair[0].probability)
        print(f'\nText decides this one. {answer.head} has the description "{text[answer.head]}"')
        print(f"Without it, the first answer would be {guess.tail}.\n")
        print_answers([answer], {}, Format())
