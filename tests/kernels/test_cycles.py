import networkx as nx
import numpy as np
from hypothesis import given
from strategies import graphs

from pyg_dapath.kernels.cycles import CIRCLE, MUTUAL, OPEN, closed_cycles


@given(graphs(max_entities=5, max_facts=6))
def test_cycles_equal_a_plain_search(graph):
    network = nx.DiGraph([(head, tail) for head, relation, tail in graph.facts.tolist() if relation == 0])
    network.add_nodes_from(range(graph.num_entities))
    source, target = np.nonzero(~np.eye(graph.num_entities, dtype=bool))
    expected = [
        MUTUAL if network.has_edge(b, a) else CIRCLE if nx.has_path(network, b, a) else OPEN
        for a, b in zip(source, target, strict=True)
    ]
    assert closed_cycles(graph.index, 0, source.copy(), target.copy()).tolist() == expected
