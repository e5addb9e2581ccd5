import random
import threading
from collections import Counter

import numpy as np
import pytest
import torch
from awkward_world import AWKWARD_GRAPHS
from torch_geometric.nn import TransE

from pyg_dapath import DAPathAgent, KnowledgeGraph, evaluate
from pyg_dapath.agents import NotLearnedError
from pyg_dapath.arrays import take
from pyg_dapath.datasets import demo_graph
from pyg_dapath.kernels.queries import Candidates, open_queries

TINY_POLICY = {"walks": 256, "policy_width": 16, "embedding_epochs": 1}


def noise(entities=200, relations=3, facts=1500):
    ids = np.random.default_rng(0).integers(0, [entities, relations, entities], (facts, 3))
    return list(dict.fromkeys((f"e{h}", f"r{r}", f"e{t}") for h, r, t in ids if h != t))


def with_negatives(facts, tails):
    rng = random.Random(0)
    return [(h, r, e, e == t) for h, r, t in facts for e in dict.fromkeys([t, *rng.sample(tails, 4)])]


def test_noise_scores_at_chance():
    facts = noise()
    agent = DAPathAgent("fast").fit(KnowledgeGraph.from_triples(facts[:-300]))
    assert evaluate(agent, facts[-300:]).mrr == pytest.approx(np.mean(1 / np.arange(1, 200)), abs=0.02)
    assert agent.quality["mrr"].mean() == pytest.approx(np.mean(1 / np.arange(1, 200)), abs=0.025)
    assert agent.predict_many([fact[:2] for fact in facts[:200]], k=1)["probability"].mean() < 0.03


@pytest.mark.parametrize("preset", ["paper", "default"])
@pytest.mark.parametrize("in_graph", [True, False])
def test_examples_teach_one_direction(demo, preset, in_graph):
    facts = demo.graph.triples()
    true = [fact for fact in facts if fact[1] == "nationality"]
    countries = sorted({tail for *_, tail in true})
    graph = demo.graph if in_graph else KnowledgeGraph.from_triples(sorted(set(facts) - set(true)))
    agent = DAPathAgent(preset, **TINY_POLICY | {"walks": 2000, "depth": 3, "max_paths": 100})
    agent.fit(graph, examples=with_negatives(true, countries))
    test = with_negatives([fact for fact in demo.hidden if fact[1] == "nationality"], countries)
    assert evaluate(agent, test).link_map > 0.85
    with pytest.raises(NotLearnedError, match="heads"):
        agent.predict(tail=countries[0], relation="nationality")
    with pytest.raises(NotLearnedError, match="speaks"):
        agent.predict(true[0][0], "speaks")
    if preset == "paper":
        assert not agent.rules("nationality")["path"].str.contains("nationality").any()


def test_labels_in_any_form_agree_and_a_positive_wins(demo):
    true = [fact for fact in demo.graph.triples() if fact[1] == "nationality"]
    rows = with_negatives(true, sorted({tail for *_, tail in true}))
    signed = [(*row[:3], 1 if row[3] else -1) for row in rows] + [(*true[0], 0)]
    one, other = (DAPathAgent("fast").fit(demo.graph, examples=examples) for examples in (rows, signed))
    assert torch.equal(one.score(true), other.score(true))
    with pytest.raises(ValueError, match="label 2"):
        DAPathAgent("fast").fit(demo.graph, examples=[(*true[0], 2)])


def test_a_weight_is_the_score_lost_without_the_path(dapath, demo):
    agent = dapath
    head, relation, tail = next(fact for fact in demo.hidden if fact[1] == "works_for")
    predictor, (start, end) = agent._predictor, agent.graph.entities.ids([head, tail])
    step = agent._names.edge_type(relation)
    model, query, listed = (
        predictor.of(step).rules,
        open_queries(step, start[None]),
        Candidates.table(end[None, None]),
    )
    matches = model.gather(predictor.graph, query, listed, extra=0)
    _, paths, weights = model.path_weights(predictor.graph, query, listed)
    assert len(paths) > 1
    for run in range(len(paths)):
        columns = ("path", "support", "precision", "peak", "row", "strength")
        lacking = {name: np.delete(getattr(matches, name), run, axis=0) for name in columns}
        score = model.score(
            predictor.graph, query, matches._replace(entry_ptr=matches.entry_ptr[:-1], **lacking)
        )
        assert model.score(predictor.graph, query, matches)[0] - score[0] == pytest.approx(
            weights[run], abs=1e-3
        )
    assert agent.explain(head, relation, tail).paths[0].weight in weights.tolist()


def test_a_committee_averages_its_members_scores_and_weights(fitted, demo):
    predictor = fitted("committee")._predictor
    step, graph = fitted("committee")._names.edge_type("works_for"), predictor.graph
    committee = predictor.of(step).rules
    queries = open_queries(
        step, demo.graph.ids([fact for fact in demo.hidden if fact[1] == "works_for"])[:5, 0]
    )
    everyone = Candidates.table(np.tile(np.arange(demo.graph.num_entities), (5, 1)))
    found, *own = (model.candidates(graph, queries, everyone) for model in (committee, *committee.members))
    mean = np.mean([each.score[each.listed_row].reshape(5, -1) for each in own], axis=0)
    assert found.score[found.listed_row] == pytest.approx(committee.scale * mean.ravel(), abs=1e-4)
    assert committee.members[0].paths != committee.members[1].paths

    query, listed, lost = take(queries, slice(1)), Candidates.table(mean[:1].argmax(axis=1)[None]), Counter()
    for member in committee.members:
        for _, path, weight in zip(*member.path_weights(graph, query, listed), strict=True):
            lost[member.paths[path]] += committee.scale * weight / 2
    weights = sorted(committee.support(graph, query, listed, 3, 1).weight)
    assert weights == pytest.approx(sorted(lost.values())[-3:], abs=1e-5)


@pytest.mark.parametrize("people", [1000, 400])
def test_a_mirror_changes_neither_quality_nor_recovery(people):
    demo = demo_graph(people)
    facts, agent = demo.graph.triples(), DAPathAgent("fast").fit(demo.graph)
    mirrored = DAPathAgent("fast").fit(
        KnowledgeGraph.from_triples(facts + [(t, f"{r}_of", h) for h, r, t in facts]),
        relations=demo.graph.relations,
    )
    assert evaluate(mirrored, demo.hidden).mrr == pytest.approx(evaluate(agent, demo.hidden).mrr, abs=0.02)
    reported = [
        np.average(q["mrr"].fillna(0), weights=q["held_out"]) for q in (agent.quality, mirrored.quality)
    ]
    assert reported[1] == pytest.approx(reported[0], abs=0.02)
    head, relation, tail = next(fact for fact in facts if fact[1] == "born_in")
    twin_only = mirrored.with_graph(
        KnowledgeGraph.from_triples(set(mirrored.graph.triples()) - {(head, relation, tail)})
    )
    best = twin_only.predict(head, relation)[0]
    assert (best.entity, best.paths[0].triples) == (tail, [(tail, "born_in_of", head)])


def test_the_seed_decides_the_model_and_global_state_is_left_alone(demo):
    def state():
        return (
            torch.get_rng_state().tolist(),
            np.random.get_state()[1].tolist(),
            random.getstate(),
            torch.get_num_threads(),
        )

    def fit(seed):
        return DAPathAgent("fast", seed, **TINY_POLICY).fit(demo.graph, ["speaks"]).score(test)

    test, before = [fact for fact in demo.hidden if fact[1] == "speaks"], state()
    first = fit(1)
    assert state() == before
    with torch.no_grad():
        assert torch.equal(fit(1), first)
    assert not torch.equal(fit(2), first)


def test_an_interrupted_fit_resumes_to_the_same_model(demo, tmp_path):
    def fit(**options):
        return DAPathAgent("fast", **TINY_POLICY).fit(demo.graph, ["speaks", "works_for"], **options)

    def interrupt(event):
        if event["stage"] == "scorers" and event["done"]:
            raise KeyboardInterrupt

    folder, events = tmp_path / "pieces", []
    with pytest.raises(KeyboardInterrupt) as raised:
        fit(callback=interrupt, checkpoint=folder)
    assert raised.traceback  # which keeps the fit's frames alive, as a notebook does
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("ThreadPoolExecutor")]
    resumed, whole = fit(callback=events.append, checkpoint=folder), fit()
    assert not {event["stage"] for event in events} & {"embeddings", "policy"}
    assert resumed.history == whole.history
    assert resumed.suggest().drop(columns="paths").equals(whole.suggest().drop(columns="paths"))
    with pytest.raises(OSError, match="nowhere"):
        resumed.save(tmp_path / "nowhere" / "model.dapath")
    assert list(folder.iterdir())
    resumed.save(tmp_path / "model.dapath")
    assert not folder.exists()
    assert {"loss", "success_rate", "entropy"} <= next(
        e for e in whole.history if e["stage"] == "policy"
    ).keys()


def test_own_embeddings_replace_transe(demo):
    graph = demo.graph
    model, vectors = TransE(graph.num_entities, graph.num_relations, 6), torch.eye(graph.num_entities, 5)
    losses = []
    for embeddings in (vectors, vectors, vectors.flip(0), model):
        agent = DAPathAgent("fast", **TINY_POLICY).fit(graph.to_pyg(), ["speaks"], embeddings=embeddings)
        assert "embeddings" not in {event["stage"] for event in agent.history}
        losses.append(next(event["loss"] for event in agent.history if event["stage"] == "policy"))
    assert losses[0] == losses[1]
    assert len(set(losses)) == 3


def test_answers_are_of_the_right_type():
    facts = KnowledgeGraph.from_triples([(f"p{i}", "in", f"c{i % 3}") for i in range(30)])
    types = ["person" if name[0] == "p" else "city" for name in facts.entities]
    agent = DAPathAgent("fast").fit(
        KnowledgeGraph(facts.edge_index, facts.edge_type, facts.entities, facts.relations, types)
    )
    assert sorted(answer.entity for answer in agent.predict("p0", "in", k=100)) == ["c1", "c2"]
    assert agent.explain("p0", "in", "p1").probability == 0
    assert set(agent.suggest(k=1000)["head"].str[0]) == {"p"}
    assert (
        evaluate(
            agent.with_graph(agent.graph.with_facts(facts.facts[1:])), [("p0", "in", "c0")], side="tail"
        ).mrr
        >= 1 / 3
    )


@pytest.mark.parametrize("name", AWKWARD_GRAPHS)
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_awkward_graphs_work(name, preset):
    graph = KnowledgeGraph.from_triples(AWKWARD_GRAPHS[name], entities=["isolated"])
    agent = DAPathAgent(preset, **TINY_POLICY, training_facts=100).fit(graph)
    head, relation, tail = graph.triples()[0]
    answers = [
        agent.explain(head, relation, tail),
        *agent.predict(head, relation),
        *agent.predict(None, relation, tail),
    ]
    assert all(0 <= answer.probability <= 1 and 0 <= answer.share <= 1 for answer in answers)
    assert agent.score_all(relation, heads=["isolated", head]).isfinite().all()
    assert agent.suggest(heads=[head, tail], k=3)["probability"].between(0, 1).all()


def test_bad_input_is_refused(demo):
    with pytest.raises(ValueError, match="preset"):
        DAPathAgent("quick")
    with pytest.raises(ValueError, match="Nearest names: 'max_paths'"):
        DAPathAgent(max_path=3)
    with pytest.raises(ValueError, match="max_paths must be"):
        DAPathAgent(max_paths=0)
    with pytest.raises(ValueError, match="nothing to learn"):
        DAPathAgent().fit(KnowledgeGraph.from_triples([]))
    with pytest.raises(ValueError, match="validation facts are in the graph"):
        DAPathAgent().fit(demo.graph, valid=demo.graph.triples()[:1])


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_a_fit_on_cuda_is_as_good(dapath, demo):
    on_gpu = DAPathAgent("fast", device="cuda", **TINY_POLICY).fit(demo.graph)
    assert evaluate(on_gpu, demo.hidden).mrr == pytest.approx(evaluate(dapath, demo.hidden).mrr, abs=0.03)
