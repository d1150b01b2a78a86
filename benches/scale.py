"""Runs a command, and prints the peak anonymous memory of each `embergraph` process that it starts.

    python3 benches/scale.py embergraph train --data products.graph --fanout 15,10,5
    python3 benches/scale.py mpirun -n 2 embergraph train --data parts --fanout 15,10,5

Mapped files are left out, since the system takes their pages back when it needs them. Linux keeps no peak
of the rest, so it is read every 20 ms.
"""

import contextlib
import json
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path


def family(pid: int) -> Iterator[int]:
    yield pid
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(int(child))


def anonymous_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    sizes = re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status) if status.startswith("Name:\tembergraph") else []
    return sum(map(int, sizes)) * 1024 / 1e6


def main() -> int:
    start, process = time.perf_counter(), subprocess.Popen(sys.argv[1:])
    peaks: dict[int, float] = {}
    while process.poll() is None:
        with contextlib.suppress(OSError):  # a process may end while it is read
            for pid in family(process.pid):
                peaks[pid] = max(peaks.get(pid, 0.0), anonymous_mb(pid))
        time.sleep(0.02)
    megabytes = [round(peak) for peak in peaks.values() if peak > 0]
    print(json.dumps({"seconds": round(time.perf_counter() - start, 1), "anonymous_mb": megabytes}))
    return process.returncode


if __name__ == "__main__":
    sys.exit(main())
