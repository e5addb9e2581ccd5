"""Pure M-Walk beside its ablations on WN18RR, on one thread: rewards in training, and each way of decoding.

python benchmarks/mwalk.py
"""

import time
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from pyg_dapath import MWalkAgent, evaluate
from pyg_dapath.datasets import WN18RR, Benchmark

METHODS: dict[str, dict[str, Any]] = {
    "M-Walk": {},
    "Q-Walk": {"method": "q-walk"},
    "PG-Walk": {"method": "pg-walk"},
    "PG-Walk, distance-aware": {"method": "pg-walk", "distance_reward": True},
}
SIMULATIONS = (4, 16, 64, 256)
# The rates are means over the batches between these shares of the training.
MOMENTS = (0, 0.02, 0.1, 0.3, 0.6, 1)


def test(agent: MWalkAgent, data: Benchmark, **decoding: Any) -> None:
    search = agent._predictor.model.search
    search.settings = replace(agent.settings, **decoding)
    start = time.perf_counter()
    result = evaluate(agent.with_graph(data.graph), data.test, data.valid)
    figures = f"MRR {result.mrr:.3f}, Hits@1 {result.hits_at_1:.3f}, Hits@3 {result.hits_at_3:.3f}"
    print(
        f"  {decoding}: {figures}, {result.count / (time.perf_counter() - start):,.0f} queries/s", flush=True
    )


def main() -> None:
    torch.set_num_threads(1)
    data = WN18RR()
    for name, settings in METHODS.items():
        start = time.perf_counter()
        agent = MWalkAgent("paper", **settings).fit(data.graph, valid=data.valid)
        print(f"{name}: fitted in {time.perf_counter() - start:.0f} s")
        events = [event for event in agent.history if event["stage"] == "search"]
        for rate in ("success_rate", "reach_rate"):
            parts = np.split(
                [event[rate] for event in events], [round(x * len(events)) for x in MOMENTS[1:-1]]
            )
            print(f"  {rate} up to each of {MOMENTS[1:]}:", *(f"{part.mean():.1%}" for part in parts))
        test(agent, data, decoding="beam")
        if settings.get("method") != "pg-walk":  # which learns no Q for a search to back up
            test(agent, data, decoding="search")
        for simulations in () if settings else SIMULATIONS:
            test(agent, data, simulations=simulations)


if __name__ == "__main__":
    main()
