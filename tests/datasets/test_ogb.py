import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import torch

from pyg_dapath.datasets import OGB, evaluate_ogb
from pyg_dapath.datasets.ogb import import_ogb
from pyg_dapath.graph import FormatError

TRAIN = {"head": [0, 1], "relation": [0, 0], "tail": [1, 2]}
HELD_OUT = {
    "head": [2, 0],
    "relation": [0, 0],
    "tail": [0, 2],
    "head_neg": [[0, 1], [1, 2]],
    "tail_neg": [[1, 2], [0, 1]],
}


def write(folder, tables, split, types):
    for name, rows in tables.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame(rows).to_csv(folder / f"{name}.csv.gz", index=False, header=isinstance(rows, dict))
    (folder / "RELEASE_v1.txt").touch()
    (folder / "processed").mkdir()
    (folder / "split" / split).mkdir(parents=True)
    for name, lists in {"train": TRAIN, "valid": HELD_OUT, "test": HELD_OUT}.items():
        arrays = {key: np.array(values) for key, values in lists.items()}
        torch.save(
            arrays | types, folder / "split" / split / f"{name}.pt", _use_new_zipfile_serialization=False
        )


def edge_tables(folder):
    return {
        f"{folder}/edge": [[0, 1], [1, 2]],
        f"{folder}/edge_reltype": [0, 0],
        f"{folder}/num-edge-list": [2],
    }


@pytest.fixture
def root(tmp_path):
    biokg = {
        "raw/num-node-dict": {"drug": [3], "disease": [3]},
        "raw/triplet-type-list": [["drug", "drug-disease", "disease"]],
        "mapping/drug_entidx2name": {"ent idx": [0, 1, 2], "ent name": ["007", "NA", "C1"]},
        "mapping/disease_entidx2name": {"ent idx": [2, 1, 0], "ent name": ["C3", "C2", "C1"]},
        "mapping/relidx2relname": {"rel idx": [0], "rel name": ["drug-disease"]},
    }
    types = {"head_type": ["drug"] * 2, "tail_type": list(np.array(["disease"] * 2))}
    write(
        tmp_path / "ogbl_biokg",
        biokg | edge_tables("raw/relations/drug___drug-disease___disease"),
        "random",
        types,
    )
    wikikg = {
        "raw/num-node-list": [3],
        "mapping/nodeidx2entityid": {"node idx": [0, 1, 2], "entity id": ["Q1", "Q2", "Q3"]},
        "mapping/reltype2relid": {"reltype": [0], "rel id": ["P31"]},
    }
    write(tmp_path / "ogbl_wikikg2", wikikg | edge_tables("raw"), "time", {})
    return tmp_path


class Scorer:
    def __init__(self, score):
        self.score_candidates = lambda facts, candidates, side: score(candidates)


@pytest.mark.parametrize("name", ["ogbl-biokg", "ogbl-wikikg2"])
def test_ogb_reads_the_same_folder_and_starts_no_version_check(root, name):
    import_ogb()
    from ogb import version
    from ogb.linkproppred import LinkPropPredDataset

    assert version.check_outdated is None and "outdated" not in sys.modules
    theirs, ours = LinkPropPredDataset(name, str(root))[0], OGB(name, root).graph
    if name == "ogbl-biokg":
        (local,) = theirs["edge_index_dict"].values()
        assert np.array_equal(local + np.array([[theirs["num_nodes_dict"]["disease"]], [0]]), ours.edge_index)
    else:
        assert np.array_equal(theirs["edge_index"], ours.edge_index)


def test_biokg_ids_become_global(root):
    dataset = OGB("ogbl-biokg", root)
    assert dataset.graph.triples() == [("007", "drug-disease", "C2"), ("NA", "drug-disease", "C3")]
    assert dataset.graph.names(dataset.test)[0] == ("drug:C1", "drug-disease", "disease:C1")
    assert dataset.graph.entity_types == ["disease"] * 3 + ["drug"] * 3
    _, negatives = dataset.candidates("valid")
    assert (negatives["head"].tolist(), negatives["tail"].tolist()) == ([[3, 4], [4, 5]], [[1, 2], [0, 1]])


@pytest.mark.parametrize("name", ["ogbl-biokg", "ogbl-wikikg2"])
def test_metrics(root, name):
    dataset = OGB(name, root)
    # Ranking by id puts the answers first, last, last and first of three.
    metrics = evaluate_ogb(Scorer(torch.Tensor.float), dataset, batch_size=1)
    assert metrics == pytest.approx({"mrr": 2 / 3, "hits@1": 0.5, "hits@3": 1, "hits@10": 1})
    assert evaluate_ogb(Scorer(torch.zeros_like), dataset, "valid")["mrr"] == 0.5
    with pytest.raises(ValueError, match="NaN"):
        evaluate_ogb(Scorer(lambda candidates: candidates * torch.nan), dataset)


def test_a_split_may_hold_nothing_but_arrays(root):
    torch.save({"head": Fraction(1, 2)}, root / "ogbl_wikikg2" / "split" / "time" / "train.pt")
    with pytest.raises(FormatError, match="more than arrays"):
        OGB("ogbl-wikikg2", root)


def test_splits_written_by_numpy_1(root):
    path = root / "ogbl_wikikg2" / "split" / "time" / "train.pt"
    path.write_bytes(path.read_bytes().replace(b"numpy._core.", b"numpy.core."))
    assert OGB("ogbl-wikikg2", root).graph.triples() == [("Q1", "P31", "Q2"), ("Q2", "P31", "Q3")]
