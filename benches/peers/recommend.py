"""A recommender beside PyTorch Geometric's LightGCN: python recommend.py EMBERGRAPH RATINGS SRC DST [SEED]

Both take the same split, keep the epoch with the best validation recall, and recommend what a user has not met in
training. The peer has two layers of width 64, its BPR loss, and the best of three learning rates. Our time is that of the
whole command; the peer's is that of its one run, from the first epoch to the last validation.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from torch_geometric.nn import LightGCN

RATES = (0.001, 0.003, 0.01)
EPOCHS = 100
BATCH_SIZE = 8192
LENGTH = 20


def read_split(path: Path) -> tuple[dict[str, torch.Tensor], int, int]:
    """Each part's users and items, and the numbers of both."""
    users: dict[str, int] = {}
    items: dict[str, int] = {}
    parts: dict[str, list[tuple[int, int]]] = {}
    with path.open() as file:
        for row in csv.DictReader(file):
            link = users.setdefault(row["source"], len(users)), items.setdefault(row["destination"], len(items))
            parts.setdefault(row["split"], []).append(link)
    return {name: torch.tensor(links).T for name, links in parts.items()}, len(users), len(items)


def recall(scores: torch.Tensor, met: torch.Tensor, wanted: torch.Tensor) -> float:
    truth = torch.zeros_like(scores)
    truth[wanted[0], wanted[1]] = 1
    first = scores.index_put((met[0], met[1]), torch.tensor(-torch.inf)).topk(LENGTH).indices
    return float((truth.gather(1, first).sum(1) / truth.sum(1)).nanmean())


def train_peer(parts: dict[str, torch.Tensor], users: int, items: int, rate: float) -> tuple[float, float, float]:
    """The validation recall and the test recall of the best epoch, and the seconds."""
    links = parts["train"] + torch.tensor([[0], [users]])
    edges = torch.cat([links, links.flip(0)], 1)
    model = LightGCN(users + items, embedding_dim=64, num_layers=2)
    optimizer = torch.optim.Adam(model.parameters(), lr=rate)
    best, start = (-1.0, torch.empty(0)), time.perf_counter()
    for _ in range(EPOCHS):
        for batch in torch.randperm(links.size(1)).split(BATCH_SIZE):
            rivals = torch.stack([links[0, batch], users + torch.randint(items, batch.shape)])
            pairs = torch.cat([links[:, batch], rivals], 1)
            optimizer.zero_grad()
            model.recommendation_loss(*model(edges, pairs).chunk(2), node_id=pairs.unique()).backward()
            optimizer.step()
        with torch.no_grad():
            rows = model.get_embedding(edges)
        scores = rows[:users] @ rows[users:].T
        best = max(best, (recall(scores, parts["train"], parts["val"]), scores), key=lambda it: it[0])
    seconds = time.perf_counter() - start
    return best[0], recall(best[1], parts["train"], parts["test"]), seconds


def main(command: str, ratings: str, src: str, dst: str, seed: str = "0") -> None:
    with tempfile.TemporaryDirectory() as folder:
        split = Path(folder) / "split.csv"
        flags = ["--edges", ratings, "--src", src, "--dst", dst, "--bipartite", "--seed", seed, "--json"]
        start = time.perf_counter()
        done = subprocess.run([command, "train", *flags, "--save-split", str(split)], check=True, capture_output=True)
        seconds, ours = time.perf_counter() - start, json.loads(done.stdout)
        parts, users, items = read_split(split)
    torch.manual_seed(int(seed))
    (_, peer, peer_seconds), rate = max((train_peer(parts, users, items, rate), rate) for rate in RATES)
    print(
        f"seed {seed}: recall {ours['test_recall_at_20_mean']:.4f} in {seconds:.1f} s, "
        f"most popular {ours['baseline_recall_at_20']:.4f}, "
        f"peer {peer:.4f} in {peer_seconds:.1f} s at the rate {rate}, {peer_seconds / seconds:.1f} times as long",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
