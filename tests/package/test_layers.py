import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pyg_dapath

ROOT = Path(pyg_dapath.__file__).parent
LAYERS = "graph datasets kernels nn walk rules inference training evaluation agents report cli".split()  # noqa: SIM905


def imports(nodes):
    found = (node.module or "" for node in nodes if isinstance(node, ast.ImportFrom))
    return {name.removeprefix("pyg_dapath.") for name in found if name.startswith("pyg_dapath.")}


TREES = {
    ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): ast.parse(
        file.read_text("utf-8")
    )
    for file in ROOT.rglob("*.py")
}


def test_imports_point_one_way():
    def layer(name):
        return LAYERS.index(top) if (top := name.split(".")[0]) in LAYERS else -1

    wrong = {
        (name, other)
        for name, tree in TREES.items()
        for other in imports(ast.walk(tree))
        if layer(other) > layer(name) >= 0
    }
    # Answer.plot loads its drawing code when it is called; that code needs no agent.
    assert wrong <= {("agents.answers", "report.evidence")}
    assert list(TopologicalSorter({name: imports(tree.body) for name, tree in TREES.items()}).static_order())


def test_the_cache_key_covers_all_that_kernels_can_inline():
    for name, tree in TREES.items():
        used = imports(ast.walk(tree))
        if name.startswith("kernels"):
            assert {other for other in used if not other.startswith("kernels.")} <= {
                "graph.index",
                "arrays",
            }, name
        else:
            assert "@kernel" not in ast.unparse(tree), name
