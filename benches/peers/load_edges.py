"""Times a CSV of edges becoming a graph, here and with pandas and DGL: python load_edges.py EMBERGRAPH FOLDER

Our time is that of the whole command, which keeps the ids as text and numbers them. The peers' is that
of the calls alone, and they take the ids for node numbers.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import dgl
import numpy as np
import pandas as pd
import torch

EDGES = (2_000_000, 20_000_000)
EDGES_PER_NODE = 10
ROUNDS = 5


def write_table(path: Path, edges: int) -> None:
    ends = np.random.default_rng(0).integers(edges // EDGES_PER_NODE, size=(edges, 2))
    pd.DataFrame(ends, columns=["src", "dst"]).to_csv(path, index=False)


def with_pandas(path: Path, engine: str) -> object:
    table = pd.read_csv(path, engine=engine)
    return dgl.graph(tuple(torch.from_numpy(table[end].to_numpy()) for end in ("src", "dst")))


def main(command: str, folder: Path) -> None:
    for edges in EDGES:
        path = folder / f"edges_{edges}.csv"
        if not path.exists():
            write_table(path, edges)
        ours = [command, "convert", "--edges", str(path), "--out", "/dev/null"]
        loaders: dict[str, Callable[[], object]] = {
            "embergraph": partial(subprocess.run, ours, check=True, capture_output=True),
            "pandas + DGL": partial(with_pandas, path, "c"),
            "pandas on pyarrow + DGL": partial(with_pandas, path, "pyarrow"),
        }
        seconds: dict[str, list[float]] = {name: [] for name in loaders}
        for _ in range(ROUNDS):
            for name, load in loaders.items():
                start = time.perf_counter()
                load()
                seconds[name].append(time.perf_counter() - start)
        print(edges, "edges:", ", ".join(f"{name} {statistics.median(each):.3f} s" for name, each in seconds.items()))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
