import pytest

from pyg_dapath.graph import FormatError, read_deeppath_task, write_deeppath_paths


def task_folder(folder, graph, train, test):
    folder.mkdir()
    for name, text in {"graph.txt": graph, "train.pairs": train, "sort_test.pairs": test}.items():
        (folder / name).write_text(text)
    return folder


def test_task_holds_no_inverse_row_and_no_test_fact(tmp_path):
    task = read_deeppath_task(
        task_folder(
            tmp_path / "concept_worksfor",
            graph="a\tnear\t1.5,2.5\n1.5,2.5\tnear_inv\ta\nb\tnear_inv\tc\ny\tconcept:worksfor_inv\tb\n",
            train="thing$a,thing$x: -\nthing$a,thing$x: +\nthing$a,thing$1.5,2.5: -\nthing$b,thing$y: +\n",
            test="thing$b,thing$y: +\n\nthing$b,thing$new: -\n",
        )
    )
    works = "concept:worksfor"
    assert task.graph.triples() == [("a", "near", "1.5,2.5"), ("c", "near", "b"), ("a", works, "x")]
    assert task.train == [("a", works, "x", True), ("a", works, "1.5,2.5", False)]
    assert task.test == [("b", works, "y", True), ("b", works, "new", False)]
    assert "new" in task.graph.entities


def test_freebase_ids_in_pairs_match_the_graph(tmp_path):
    pairs = ["thing$m_0a_1,thing$m_0b: +\n", "thing$m_0b,thing$m_0a_1: +\n"]
    task = read_deeppath_task(task_folder(tmp_path / "film@film@country", "/m/0a_1 /x/y /m/0b\n", *pairs))
    assert task.train == [("/m/0a_1", "/film/film/country", "/m/0b", True)]
    assert task.graph.num_entities == 2


def test_a_broken_pair_is_not_skipped(tmp_path):
    folder = task_folder(tmp_path / "r", "a q b\n", "thing$a,thing$b: +\nthing$a,thing$c\n", "")
    with pytest.raises(FormatError, match=r"train\.pairs, line 2"):
        read_deeppath_task(folder)


def test_paths_are_written_one_a_line(tmp_path):
    file = tmp_path / "path_to_use.txt"
    write_deeppath_paths([[("leads", False)], [("manages", True), ("works_for", False)]], file)
    assert file.read_bytes() == b"leads\nmanages_inv -> works_for\n"
    with pytest.raises(ValueError, match="misread"):
        write_deeppath_paths([[("a -> b", False)]], file)
