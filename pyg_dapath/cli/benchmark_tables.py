"""Print a benchmark's results beside the published ones."""

from typing import Any

import numpy as np
import pandas as pd

from pyg_dapath.cli import benchmark_published as published
from pyg_dapath.cli.benchmark_runs import Run
from pyg_dapath.cli.options import Format
from pyg_dapath.cli.output import print_table

_METRICS = {
    "map": "link MAP",
    "fact_map": "fact MAP",
    "mrr": "MRR",
    "hits_at_1": "Hits@1",
    "hits_at_3": "Hits@3",
    "hits_at_10": "Hits@10",
}


def print_results(results: dict[str, Any]) -> None:
    runs: dict[str, list[Run]] = {}
    for run in results["runs"]:
        runs.setdefault(run["without"], []).append(run)
    name, first = results["data"], next(iter(runs))
    seeds = ", ".join(str(run["seed"]) for run in runs[first])
    print(
        "{data}, {protocol}, {agent}, preset {preset}, seed {seeds}, {threads} threads".format(
            **results, seeds=seeds
        )
    )
    if results["nodes"]:
        print("With the node table" + (f", encoded by {results['encoder']}" if results["encoder"] else ""))
    if results["protocol"] == "ranking":
        _print_ranking(name, runs)
        _print_peers("Published MRR", published.PEERS.get(name))
        if results["nodes"]:
            _print_peers("Published MRR with text", published.TEXT_PEERS.get(name))
        return
    _print_tasks(name, runs[first], first)
    if results["agent"] == "mwalk" and name == "nell-995":
        _print_poster(runs)
    elif list(runs) != ["none"]:
        _print_ablations(name, runs)
    if name == "fb15k-237":
        print("\nThese test lists are a subset of the paper's, so the comparison is close but not exact.")


def _mean(rows: list[dict[str, float]], metric: str, digits: int = 3) -> str:
    """The mean over seeds, with the standard deviation where there are several."""
    values = [row[metric] for row in rows]
    return f"{np.mean(values):.{digits}f}" + (
        f" ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else ""
    )


def _printed(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _show(rows: list[dict[str, str]]) -> None:
    print()
    print_table(pd.DataFrame(rows), Format())


def _print_tasks(name: str, runs: list[Run], without: str) -> None:
    rows = []
    for task in runs[0]["tasks"]:
        ours = [run["tasks"][task] for run in runs]
        rows.append(
            {"task": task, "paper's link MAP": _printed(published.TASK_MAP.get(task))}
            | {title: _mean(ours, metric) for metric, title in _METRICS.items()}
            | {"paths": _mean(ours, "paths", 0), "seconds": _mean(ours, "seconds", 1)}
        )
    _show(rows)
    overall, paper = [run["overall"] for run in runs], published.OVERALL[name]
    label = f"ours, {len(rows)} tasks" + f", without {without}" * (without != "none")
    _show(
        [
            {"overall": "paper, all tasks"}
            | {title: _printed(paper[metric]) for metric, title in _METRICS.items()}
            | {"seconds": ""},
            {"overall": label}
            | {title: _mean(overall, metric) for metric, title in _METRICS.items()}
            | {"seconds": _mean(overall, "seconds", 0)},
        ]
    )


def _print_poster(runs: dict[str, list[Run]]) -> None:
    """Link MAP on those of the M-Walk poster's tasks that were run, beside its own."""
    rows = []
    for part, seeds in runs.items():
        method, poster = published.POSTER[part]
        tasks = [task for task in seeds[0]["tasks"] if task in published.POSTER_TASKS]
        if tasks:
            ours = [{"map": float(np.mean([run["tasks"][task]["map"] for task in tasks]))} for run in seeds]
            rows.append(
                {
                    "method": method,
                    "poster's link MAP, 10 tasks": _printed(poster),
                    f"link MAP, {len(tasks)} of them": _mean(ours, "map"),
                }
            )
    if rows:
        _show(rows)


def _print_ablations(name: str, runs: dict[str, list[Run]]) -> None:
    rows = []
    for part, seeds in runs.items():
        link, fact = (
            published.ABLATED[part] if name == "nell-995" and part in published.ABLATED else (None, None)
        )
        overall = [run["overall"] for run in seeds]
        rows.append(
            {
                "without": part,
                "paper's link MAP": _printed(link),
                "link MAP": _mean(overall, "map"),
                "paper's fact MAP": _printed(fact),
                "fact MAP": _mean(overall, "fact_map"),
            }
        )
    _show(rows)


def _print_ranking(name: str, runs: dict[str, list[Run]]) -> None:
    titles = {metric: title for metric, title in _METRICS.items() if "map" not in metric}
    for part, seeds in runs.items():
        if part != "none":
            print(f"\nWithout {part}:")
        _show(
            [
                {"side": side}
                | {
                    title: _mean([run["sides"][side] for run in seeds], metric)
                    for metric, title in titles.items()
                }
                for side in seeds[0]["sides"]
            ]
        )
        overall = [run["overall"] for run in seeds]
        print(
            f"\nFitted in {_mean(overall, 'seconds', 0)} s, tested in {_mean(overall, 'test_seconds', 0)} s."
        )
        if name in published.ACCURACY:
            ours, best = _mean(overall, "accuracy"), _printed(published.ACCURACY[name])
            print(f"Accuracy on hard negatives: {ours} (published: {best}).")


def _print_peers(title: str, peers: dict[str, float] | None) -> None:
    if peers:
        print(f"{title}: " + ", ".join(f"{peer} {mrr:.3f}" for peer, mrr in peers.items()))
