"""Times both peers and Embergraph in turns at each workload, and prints all their JSON lines for compare.py.

    python turns.py --peers DIR --graphs DIR --data DIR [--targets FILE...] [--turns N]

A peer that takes over twice as long as the other sits out the later turns.
"""

import argparse
import json
import math
import subprocess
from pathlib import Path

HERE = Path(__file__).parent


def our_benchmark() -> str:
    command = ["cargo", "bench", "--bench", "peers", "--no-run", "--message-format", "json-render-diagnostics"]
    built = subprocess.run(command, cwd=HERE, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    artifacts = (json.loads(line) for line in built)
    return str(next(it["executable"] for it in artifacts if it.get("executable") and it["target"]["name"] == "peers"))


def timed(command: list[str], name: str) -> float:
    """Prints its lines. A system that lacks the workload takes for ever."""
    lines = subprocess.run([*command, "--only", f"^{name}$"], stdout=subprocess.PIPE, text=True, check=True).stdout
    print(lines, end="", flush=True)
    rows = (json.loads(line) for line in lines.splitlines() if line.startswith("{"))
    return float(next((row["ms"] for row in rows if row["workload"] == name), math.inf))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", type=Path, required=True, help="folder written by setup.sh")
    parser.add_argument("--graphs", required=True, help="folder written by make_graphs.py")
    parser.add_argument("--data", required=True, help="folder that holds planetoid/cora")
    parser.add_argument(
        "--targets", type=Path, nargs="+", default=[HERE / "targets.json", HERE / "sparse_targets.json"]
    )
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    inputs = ["--graphs", args.graphs, "--data", args.data]
    ours = [our_benchmark(), *inputs]
    both = [[str(args.peers / peer / "bin/python"), str(HERE / "peer_bench.py"), *inputs] for peer in ("dgl", "pyg")]
    for name in (name for path in args.targets for name in json.loads(path.read_text())):
        peers = both
        for _ in range(args.turns):
            times = [timed(peer, name) for peer in peers]
            peers = [peer for peer, ms in zip(peers, times, strict=True) if ms <= 2 * min(times)]
            timed(ours, name)


if __name__ == "__main__":
    main()
