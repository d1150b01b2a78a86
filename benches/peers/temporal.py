"""Temporal sampling beside PyTorch Geometric's: python temporal.py, in a Python that also has pyg-lib.

Both draw a disjoint neighbourhood for each question about a customer, in a shop with ten million orders, and gather no
features. The times are medians of three passes over all batches.
"""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch_geometric.data import HeteroData
from torch_geometric.sampler import NeighborSampler, NodeSamplerInput

ORDERS, CUSTOMERS, PRODUCTS = 10_000_000, 500_000, 20_000
SECONDS = 730 * 86_400
FANOUTS = [16, 16, 16]
BATCH_SIZE, BATCHES = 512, 40


def shop() -> dict[str, np.ndarray]:
    random, questions = np.random.default_rng(0), BATCH_SIZE * BATCHES
    # Orders have even times and questions odd ones, since the peer also takes what has a question's own time.
    return {
        "time": 2 * random.integers(0, SECONDS // 2, ORDERS),
        "customer": random.integers(0, CUSTOMERS, ORDERS),
        "product": (random.random(ORDERS) ** 3 * PRODUCTS).astype(np.int64),
        "asked": random.integers(0, CUSTOMERS, questions),
        "asked_at": 2 * random.integers(SECONDS // 4, SECONDS // 2, questions) + 1,
    }


def ours(arrays: dict[str, np.ndarray], threads: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        for name, values in arrays.items():
            values.astype("<u4").tofile(Path(folder) / name)
        flags = [f"--fanout={','.join(map(str, FANOUTS))}", f"--batch-size={BATCH_SIZE}", f"--threads={threads}"]
        command = ["cargo", "bench", "--quiet", "--bench", "temporal", "--", folder, *flags]
        return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))


def theirs(arrays: dict[str, np.ndarray]) -> dict[str, float]:
    tensors = {name: torch.from_numpy(values) for name, values in arrays.items()}
    data, found = HeteroData(), {}
    data["order"].time, data["order"].num_nodes = tensors["time"], ORDERS
    for name, count in [("customer", CUSTOMERS), ("product", PRODUCTS)]:
        data[name].num_nodes = count
        data["order", "of", name].edge_index = torch.stack([torch.arange(ORDERS), tensors[name]])
        data[name, "has", "order"].edge_index = data["order", "of", name].edge_index.flip(0)
    asked = zip(tensors["asked"].split(BATCH_SIZE), tensors["asked_at"].split(BATCH_SIZE), strict=True)
    batches = [NodeSamplerInput(None, nodes, times, "customer") for nodes, times in asked]
    for strategy in ["last", "uniform"]:
        start = time.perf_counter()
        sampler = NeighborSampler(data, FANOUTS[::-1], time_attr="time", temporal_strategy=strategy)
        found["index"], passes = 1e3 * (time.perf_counter() - start), []
        for _ in range(3):
            start = time.perf_counter()
            edges = sum(len(row) for batch in batches for row in sampler.sample_from_nodes(batch).row.values())
            passes.append(1e3 * (time.perf_counter() - start))
        found[strategy], found[f"{strategy}_edges"] = statistics.median(passes), edges
    return found


def main() -> None:
    arrays = shop()
    peer, one, two = theirs(arrays), ours(arrays, 1), ours(arrays, 2)
    print("| Work | Peer ms | Our ms, one thread | Speed-up | Our ms, two | Speed-up |\n|---|--:|--:|--:|--:|--:|")
    for work, count in [("index", 1), ("last", BATCHES), ("uniform", BATCHES)]:
        figures = " | ".join(f"{own[work] / count:.1f} | {peer[work] / own[work]:.1f}" for own in (one, two))
        print(f"| {work} | {peer[work] / count:.1f} | {figures} |")
    for work in ["last", "uniform"]:
        print(f"edges with {work}: {peer[f'{work}_edges']} for the peer, {two[f'{work}_edges']} for us")


if __name__ == "__main__":
    main()
