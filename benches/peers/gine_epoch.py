"""An epoch on molecules beside PyTorch Geometric's GINE: python gine_epoch.py EMBERGRAPH TABLE

Both have the command's default network, its features, its training rows and its batch size, and put each batch together
anew. The times are medians, without validation. TABLE has labels of 0 and 1.
"""

import csv
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader
from torch_geometric.nn import GINEConv, global_add_pool, global_mean_pool

EPOCHS = 5


def two_layers(*widths: int) -> nn.Module:
    return nn.Sequential(nn.Linear(*widths[:2]), nn.ReLU(), nn.Linear(*widths[1:]))


class Network(nn.Module):
    def __init__(self, first: Data, settings: dict[str, Any]) -> None:
        super().__init__()
        width, layers = settings["hidden"], range(settings["layers"])
        self.encoder, self.dropout = nn.Linear(first.num_node_features, width), nn.Dropout(settings["dropout"])
        bonds = first.num_edge_features
        self.layers = nn.ModuleList(GINEConv(two_layers(width, width, width), edge_dim=bonds) for _ in layers)
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _ in layers)
        self.head = two_layers(2 * width, width, first.y.shape[1])

    def forward(self, batch: Data) -> torch.Tensor:
        x = self.dropout(self.encoder(batch.x).relu())
        for layer, norm in zip(self.layers, self.norms, strict=True):
            x = x + self.dropout(norm(layer(x, batch.edge_index, batch.edge_attr)).relu())
        return self.head(torch.cat([global_mean_pool(x, batch.batch), global_add_pool(x, batch.batch) / 25], 1))


def graphs_in(path: Path) -> list[Data]:
    stored = load_file(path)
    graph_of, ends = (
        stored["nodes.0.graph"].long(),
        torch.stack([stored[f"edges.0.{end}"].long() for end in ("src", "dst")]),
    )
    nodes, edges = (it.bincount(minlength=len(stored["targets"])).tolist() for it in (graph_of, graph_of[ends[0]]))
    within = ends - torch.searchsorted(graph_of, graph_of[ends[0]])
    atoms, bonds = stored["nodes.0.fields.x"].split(nodes), stored["edges.0.fields.x"].split(edges)
    parts = zip(atoms, within.split(edges, 1), bonds, stored["targets"].split(1), strict=True)
    return [Data(x=x, edge_index=index, edge_attr=features, y=y) for x, index, features, y in parts]


def peer_epoch_ms(graphs: list[Data], settings: dict[str, Any]) -> float:
    network, times = Network(graphs[0], settings), []
    adam = torch.optim.Adam(network.parameters(), settings["lr"], fused=True)
    for _ in range(EPOCHS):
        start = time.perf_counter()
        for batch in DataLoader(graphs, settings["batch_size"], shuffle=True):
            adam.zero_grad()
            known = ~batch.y.isnan()
            nn.functional.binary_cross_entropy_with_logits(network(batch)[known], batch.y[known]).backward()
            adam.step()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def main(command: str, table: str, folder: Path) -> None:
    stored, split = folder / "molecules.graph", folder / "split.csv"
    subprocess.run([command, "convert", "--smiles", table, "--out", stored], check=True, capture_output=True)
    flags = ["--data", str(stored), "--epochs", str(EPOCHS), "--save-split", str(split), "--json"]
    ours = json.loads(subprocess.run([command, "train", *flags], check=True, capture_output=True).stdout)
    with split.open() as file:
        rows = zip(graphs_in(stored), csv.DictReader(file), strict=True)
        peer = peer_epoch_ms([graph for graph, row in rows if row["split"] == "train"], ours["settings"])
    print(f"ours {ours['epoch_ms']:.0f} ms, peer {peer:.0f} ms, speed-up {peer / ours['epoch_ms']:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(sys.argv[1], sys.argv[2], Path(name))
