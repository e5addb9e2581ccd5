"""Drivers that time peer systems. Install them by hand and put them on ``PYTHONPATH``.

    pyclause     github.com/symbolic-kg/PyClause, which holds AnyBURL and needs Java
    pykeen       PyKEEN 1.11
    multihopkg   a checkout of github.com/salesforce/MultiHopKG, unmodified

Times are by the wall clock, since a peer may use several threads.
"""

import os
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch

from pyg_dapath.datasets import Benchmark

MODULES = {"pyclause": "clause", "pykeen": "pykeen.models", "multihopkg": "src.rl.graph_search.pg"}
# Between WN18RR's mean degree, 4, and FB15k-237's, 37.
DENSE_DEGREE = 10
PYKEEN_FACTS = 500
PYKEEN_TRIAL_FACTS = 64
PYKEEN_BATCH_SIZES = (1, 2, 4, 16, 64)
WALKER_SECONDS = 10


@contextmanager
def running_peer(threads: int) -> Iterator[None]:
    """Set torch's threads, hide our arguments, and drop all that is written to stdout."""
    sys.stdout.flush()
    stdout, our_threads = os.dup(1), torch.get_num_threads()
    # MultiHopKG parses the command line on import, and PyClause's C++ writes past sys.stdout.
    with open(os.devnull, "w") as null, redirect_stdout(null), patch.object(sys, "argv", ["peer"]):
        os.dup2(null.fileno(), 1)
        try:
            torch.set_num_threads(threads)
            yield
        finally:
            torch.set_num_threads(our_threads)
            os.dup2(stdout, 1)
            os.close(stdout)


def installed() -> list[str]:
    """The peers that can be imported."""
    found = []
    for peer, module in MODULES.items():
        with running_peer(torch.get_num_threads()), suppress(ImportError):
            import_module(module)
            found.append(peer)
    return found


def splits(data: Benchmark) -> list[np.ndarray]:
    """The training, validation and test facts, as ids."""
    return [data.graph.facts, data.graph.ids(data.valid), data.graph.ids(data.test)]


def write_facts(path: Path, facts: np.ndarray, line: str = "e{0}\tr{1}\te{2}\n") -> str:
    # Ids stand in for names, since the peers' parsers split on spaces, commas and brackets.
    path.write_text("".join(line.format(*fact) for fact in facts.tolist()))
    return str(path)


def anyburl(data: Benchmark, threads: int, seconds: int = 100) -> dict[str, float]:
    """Learn rules for ``seconds``, then time the filtered top 100 for both ends of every test fact."""
    with running_peer(threads), TemporaryDirectory() as folder:
        from c_clause import Loader, RankingHandler
        from clause import Learner, Options, Ranking, TripleSet

        train, valid, test = (write_facts(Path(folder, f"{i}.txt"), f) for i, f in enumerate(splits(data)))
        is_dense = 2 * len(data.graph) / data.graph.num_entities >= DENSE_DEGREE
        options = Options()
        options.set("learner.mode", "anyburl")
        options.set("learner.anyburl.time", seconds)
        options.set("learner.anyburl.raw.MAX_LENGTH_CYCLIC", 3 if is_dense else 5)
        options.set("learner.anyburl.raw.WORKER_THREADS", threads)
        options.set("ranking_handler.num_threads", threads)
        rules = str(Path(folder, "rules"))
        try:
            Learner(options.get("learner")).learn_rules(train, rules)
        except SystemExit as error:
            # PyClause exits with status 0 when Java fails, which would pass for a finished benchmark.
            raise RuntimeError("AnyBURL failed: is java on PATH, with enough memory?") from error

        loader = Loader(options.get("loader"))
        loader.load_data(data=train, filter=valid, target=test)
        loader.load_rules(rules)
        ranker = RankingHandler(options.get("ranking_handler"))
        start = time.perf_counter()
        ranker.calculate_ranking(loader)
        elapsed = time.perf_counter() - start

        # Writing the ranking is what filters it by the other test facts.
        ranker.write_ranking(str(Path(folder, "ranking")), loader)
        ranking = Ranking(str(Path(folder, "ranking")))
        ranking.compute_scores(TripleSet(test).triples)
        return {"mrr": ranking.hits.get_mrr(), "queries_a_second": 2 * len(data.test) / elapsed}


def pykeen_evaluation(data: Benchmark, threads: int) -> dict[str, float]:
    """Time filtered ranking of a sample of the test facts by TransE, whose speed needs no training."""
    with running_peer(threads):
        from pykeen.evaluation import RankBasedEvaluator
        from pykeen.models import TransE
        from pykeen.triples import CoreTriplesFactory

        known = [torch.tensor(facts, dtype=torch.long) for facts in splits(data)]
        factory = CoreTriplesFactory.create(known[0], data.graph.num_entities, data.graph.num_relations)
        model = TransE(triples_factory=factory, random_seed=0)
        sample = known[2][np.random.default_rng(0).permutation(len(known[2]))[:PYKEEN_FACTS]]

        def rate(facts: torch.Tensor, batch_size: int) -> float:
            # Only the batches are timed: the fixed costs around them would weigh too much on a sample.
            ticks: list[float] = []
            evaluator = RankBasedEvaluator(filtered=True)

            def predict(*arguments: object, **options: object) -> torch.Tensor:
                ticks.append(time.perf_counter())
                return TransE.predict(model, *arguments, **options)

            with (
                patch.object(model, "predict", predict),
                patch.object(evaluator, "finalize", lambda: ticks.append(time.perf_counter())),
            ):
                evaluator.evaluate(
                    model, facts, batch_size=batch_size, additional_filter_triples=known, use_tqdm=False
                )
            return 2 * len(facts) / (ticks[-1] - ticks[0])

        best = max(PYKEEN_BATCH_SIZES, key=lambda size: rate(sample[:PYKEEN_TRIAL_FACTS], size))
        return {"queries_a_second": rate(sample, best)}


def multihopkg_flags(config: Path) -> Iterator[str]:
    """One of MultiHopKG's shell configurations, as the flags that its launcher would pass."""
    for setting in shlex.split(config.read_text(), comments=True):
        name, value = setting.split("=")
        if value != "False":
            yield f"--{name}" if value == "True" else f"--{name}={value}"


def multihopkg_walker(data: Benchmark, threads: int) -> dict[str, float]:
    """Time training by policy gradient with the shipped WN18RR settings. A step is one hop of one rollout.

    A batch needs about 5 GB on WN18RR, and its memory grows with the graph's degrees.
    """
    with (
        running_peer(threads),
        TemporaryDirectory() as folder,
        patch.object(torch.Tensor, "cuda", lambda tensor: tensor),
    ):
        from src import data_utils, parse_args
        from src.knowledge_graph import KnowledgeGraph
        from src.rl.graph_search.pg import PolicyGradient
        from src.rl.graph_search.pn import GraphSearchPolicy

        flags = multihopkg_flags(Path(parse_args.__file__).parents[1] / "configs" / "wn18rr.sh")
        settings = parse_args.parser.parse_args([*flags, "--train", f"--data_dir={folder}"])
        names = ["raw.kb", "train.triples", "dev.triples", "test.triples"]
        paths = [
            write_facts(Path(folder, name), facts, "e{0}\te{2}\tr{1}\n")
            for name, facts in zip(names, [data.graph.facts, *splits(data)], strict=True)
        ]
        data_utils.prepare_kb_envrioment(*paths, test_mode=False)
        # Degree stands in for PageRank, which only picks the edges to keep at the largest hubs.
        degrees = np.bincount(data.graph.facts[:, [0, 2]].ravel())
        Path(folder, "raw.pgrk").write_text("".join(f"e{e}:{n}\n" for e, n in enumerate(degrees) if n))
        facts = data_utils.load_triples(paths[1], f"{folder}/entity2id.txt", f"{folder}/relation2id.txt")
        agent = PolicyGradient(settings, KnowledgeGraph(settings), GraphSearchPolicy(settings)).train()
        optimizer = torch.optim.Adam(agent.parameters(), lr=settings.learning_rate)
        rng = np.random.default_rng(0)

        def train_batch() -> int:
            batch = [facts[i] for i in rng.integers(len(facts), size=settings.train_batch_size)]
            optimizer.zero_grad()
            agent.loss(batch)["model_loss"].backward()
            optimizer.step()
            return len(batch) * settings.num_rollouts * settings.num_rollout_steps

        train_batch()  # The first one allocates Adam's state.
        steps, start = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - start) < WALKER_SECONDS:
            steps += train_batch()
        return {"steps_a_second": steps / elapsed}
