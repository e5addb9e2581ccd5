import torch

from pyg_dapath.nn import FactNetwork


def test_it_equals_its_equation_for_each_fold_whichever_end_comes_first():
    torch.manual_seed(0)
    network = FactNetwork(in_channels=3, out_channels=2, num_edge_types=4, num_folds=2)
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.3)
    x, edge_type = torch.randn(5, 2, 3), torch.randint(4, (5, 2))
    found = network(x, edge_type)
    torch.testing.assert_close(found, network(x.flip(1), edge_type.flip(1)))
    for fold in range(2):
        for row in range(5):
            total = 0
            for a, b in ((0, 1), (1, 0)):
                total += (network.linear[fold] + network.own_linear[edge_type[row, a], fold]) @ x[row, a]
                hidden = (torch.cat([x[row, a], x[row, b]]) @ network.first[fold]).tanh()
                total += (hidden @ network.second[fold]).tanh() @ network.readout[fold]
            torch.testing.assert_close(found[fold, row], 6 * (total / 6).tanh())
