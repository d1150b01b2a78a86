"""Trains a three-layer model on Zachary's karate club, and saves it beside its input and its logits."""

import json
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch_geometric.datasets import KarateClub
from torch_geometric.nn import GATv2Conv, GCNConv, SAGEConv


class Net(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1 = GCNConv(34, 8)
        self.norm = torch.nn.BatchNorm1d(8)
        self.conv2 = GATv2Conv(8, 4, heads=2)
        self.conv3 = SAGEConv(8, 4)

    def forward(self, x: torch.Tensor, edge_index: torch.Tensor) -> torch.Tensor:
        x = self.norm(self.conv1(x, edge_index)).relu()
        return self.conv3(self.conv2(x, edge_index).relu(), edge_index)


def main() -> None:
    torch.manual_seed(0)
    data, model, folder = KarateClub()[0], Net(), Path(__file__).parent
    optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(100):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(data.x, data.edge_index), data.y).backward()
        optimizer.step()

    torch.save(model.state_dict(), folder / "model.pt")
    save_file(model.state_dict(), folder / "model.safetensors")
    logits = model.eval()(data.x, data.edge_index).flatten().tolist()
    (folder / "karate.json").write_text(json.dumps({"edge_index": data.edge_index.tolist(), "logits": logits}) + "\n")


if __name__ == "__main__":
    main()
