"""The job of `embergraph train --data DATA/planetoid/cora --epochs 200` in DGL, to time as a whole process.

/usr/bin/time -v python train_cora_dgl.py DATA
"""

import sys
from pathlib import Path

import dgl
import torch
import torch.nn.functional as F
from inputs import load, through
from with_dgl import graph

VALIDATION, TEST = slice(140, 640), slice(-1000, None)


def main() -> None:
    data = load("cora", Path(), Path(sys.argv[1]), "cpu")
    g = dgl.add_self_loop(graph(data))
    convs = torch.nn.ModuleList(dgl.nn.GraphConv(*widths) for widths in data.layers(16))
    optimizer = torch.optim.Adam(convs.parameters(), lr=0.01, weight_decay=5e-4)
    best = (0.0, 0.0)
    for _ in range(200):
        optimizer.zero_grad()
        logits = through(convs, data.features, lambda depth, x: convs[depth](g, x), True)
        F.cross_entropy(logits[data.train], data.labels[data.train]).backward()
        optimizer.step()
        with torch.no_grad():
            right = (convs[1](g, convs[0](g, data.features).relu()).argmax(1) == data.labels).float()
        best = max(best, (right[VALIDATION].mean().item(), right[TEST].mean().item()), key=lambda pair: pair[0])
    print(f"test accuracy {best[1]:.3f}")


if __name__ == "__main__":
    main()
