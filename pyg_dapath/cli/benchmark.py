"""``dapath benchmark``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pyg_dapath.cli.options import AgentName, Device, Overrides, Preset, file_option


class Protocol(StrEnum):
    tasks = "tasks"
    ranking = "ranking"


def benchmark(
    name: Annotated[
        str,
        Argument(
            metavar="DATA",
            help="nell-995, fb15k-237, wn18rr, codex-s, codex-m, umls, kinship, "
            "or the inductive wn18rr-v1, fb15k-237-v1, nell-995-v1.",
        ),
    ],
    protocol: Annotated[
        Protocol | None, Option(help="The paper's tasks, where the data has them, or else full ranking.")
    ] = None,
    kind: AgentName = "dapath",
    preset: Preset = "default",
    settings: Overrides = None,
    tasks: Annotated[
        list[str] | None, Option("--task", metavar="NAME", help="Only this task. May be repeated.")
    ] = None,
    seeds: Annotated[
        list[int] | None, Option("--seed", metavar="N", min=0, help="0 if not given. May be repeated.")
    ] = None,
    ablations: Annotated[
        list[str] | None,
        Option(
            "--without",
            metavar="PARTS",
            help="none, gru, gsa, da, gru+gsa, gru+gsa+da, policy, or table7 for all. "
            "For mwalk: none, search (Q-Walk) or q (PG-Walk). May be repeated.",
        ),
    ] = None,
    nodes: Annotated[
        bool, Option("--nodes", help="Also use the data set's names, descriptions, classes and numbers.")
    ] = False,
    encoder: Annotated[
        str | None,
        Option(metavar="MODEL", help="A sentence-transformers model that reads the text. Implies --nodes."),
    ] = None,
    device: Device = "cpu",
    json: Annotated[
        Path | None, file_option("--json", help="Also write the settings, versions, times and results here.")
    ] = None,
) -> None:
    """Train and test on a public benchmark, and print the published figures beside ours."""
    from pyg_dapath.cli.benchmark_runs import Plan, run_plan
    from pyg_dapath.cli.benchmark_tables import print_results
    from pyg_dapath.cli.files import check_output
    from pyg_dapath.cli.options import parse_overrides

    if json is not None:
        check_output(json, [])
    overrides = parse_overrides(kind, settings)
    seeds, ablations, nodes = seeds or [0], ablations or ["none"], nodes or encoder is not None
    plan = Plan(name, protocol, kind, preset, overrides, tasks, seeds, ablations, device, nodes, encoder)
    print_results(run_plan(plan, json))
