"""DeepPath's task folders, and its lists of paths."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from pyg_dapath.atomic import replacing
from pyg_dapath.graph.io.cells import clean
from pyg_dapath.graph.io.reading import read_table
from pyg_dapath.graph.io.text import FilePath, FormatError, error_at, read_text
from pyg_dapath.graph.knowledge_graph import KnowledgeGraph
from pyg_dapath.graph.task import Example, Task, clean_training, positives

_PAIR = re.compile(r"thing\$(.+?)\s*,\s*thing\$(.+?)\s*:\s*([+-])")
_INVERSE = "_inv"


def read_deeppath_task(folder: FilePath, relation: str | None = None, encoding: str = "utf-8") -> Task:
    """Read ``graph.txt``, ``train.pairs`` and ``sort_test.pairs``.

    An ``_inv`` row becomes the fact that it mirrors. Of the task's relation, the graph holds the training
    positives only. By default the folder's name gives the relation, as :func:`task_relation` reads it.
    """
    folder = Path(folder).expanduser()
    name = folder.resolve().name
    relation = task_relation(name) if relation is None else relation
    columns = read_table(folder / "graph.txt", header=False, encoding=encoding).columns
    rows = zip(*(columns[role].text() for role in ("head", "relation", "tail")), strict=True)
    facts = [(t, r.removesuffix(_INVERSE), h) if r.endswith(_INVERSE) else (h, r, t) for h, r, t in rows]
    train, test = (
        read_pairs(folder / file, relation, encoding) for file in ("train.pairs", "sort_test.pairs")
    )
    if facts[0][0].startswith("/m/"):
        # Pairs spell Freebase's /m/027rn as m_027rn.
        train, test = (
            [(re.sub("^m_", "/m/", h), r, re.sub("^m_", "/m/", t), label) for h, r, t, label in pairs]
            for pairs in (train, test)
        )
    train = clean_training(train, test)
    facts = [fact for fact in facts if fact[1] != relation] + positives(train)
    whole = KnowledgeGraph.from_triples(facts + [example[:3] for example in train + test])
    return Task(name, relation, whole.with_facts(whole.ids(facts)), train, test)


def task_relation(task: str) -> str:
    """``concept_worksfor`` is ``concept:worksfor``, and ``film@film@country`` is ``/film/film/country``."""
    return "/" + task.replace("@", "/") if "@" in task else re.sub("^concept_", "concept:", task)


def read_pairs(path: Path, relation: str, encoding: str = "utf-8") -> list[Example]:
    """The labelled pairs of a ``.pairs`` file."""
    examples = []
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        if match := _PAIR.fullmatch(line.strip()):
            examples.append((clean(match[1]), relation, clean(match[2]), match[3] == "+"))
        elif line.strip():
            raise error_at(path, number, "expected 'thing$HEAD,thing$TAIL: +' or the same with '-'.")
    if not examples:
        raise FormatError(f"{path}: no pairs.")
    return examples


def write_deeppath_paths(paths: Iterable[Sequence[tuple[str, bool]]], file: FilePath) -> None:
    """Write paths, each a sequence of (relation, is_inverse), in the form of ``path_to_use.txt``."""
    lines = []
    for path in paths:
        steps = [relation + _INVERSE * is_inverse for relation, is_inverse in path]
        if not steps:
            raise ValueError("A path needs at least one step.")
        for relation, _ in path:
            if " -> " in relation or "\n" in relation or relation.endswith(_INVERSE):
                raise ValueError(f"DeepPath's format would misread the relation {relation!r}.")
        lines.append(" -> ".join(steps) + "\n")
    with replacing(Path(file).expanduser()) as temporary:
        temporary.write_text("".join(lines), encoding="utf-8", newline="\n")
