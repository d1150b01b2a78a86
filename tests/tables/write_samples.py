"""Writes small tables and features in binary formats, beside this file: python write_samples.py"""

import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.sparse


def main(folder: Path) -> None:
    nodes = {
        "id": ["007", "7", "-3", "Zoë"],
        "age": pa.array([30, None, 50, 40], pa.int16()),
        "price": [Decimal("1.50"), Decimal("-2.25"), Decimal("0.05"), Decimal("1000.00")],
        "score": pa.array([0.5, 1.25, float("nan"), 4.0], pa.float32()),
        "member": [True, False, True, None],
        "joined": [datetime.date(2020, 1, day) for day in (1, 2, 3, 4)],
        "tags": [[1], [], [2, 3], None],
        "label": pa.array(["b", "a", None, "a"]).dictionary_encode(),
    }
    pq.write_table(pa.table(nodes), folder / "nodes.parquet", compression="zstd")
    days = [datetime.datetime(2020, 1, day) for day in (1, 2, 3)]
    kinds = {"vector": pa.array([[0, 1], [2, 2], [4, 3]], pa.list_(pa.float32()))}
    kinds |= {unit: pa.array(days, pa.timestamp(unit)) for unit in ("ms", "us", "ns")}
    kinds["user"] = pa.array([Decimal(10), Decimal(20), Decimal(30)], pa.decimal128(38, 0))
    pq.write_table(pa.table(kinds), folder / "kinds.parquet", compression="none")
    edges = pa.table({"from": ["007", "7", "Zoë"], "to": pa.array([7, -3, 7], pa.int64()), "w": [0.5, 2.0, 1.0]})
    for codec in ("snappy", "gzip", "lz4"):
        pq.write_table(edges, folder / f"edges_{codec}.parquet", compression=codec, row_group_size=2)
    features = np.array([[1.0, 0], [0, 2], [3, 0], [0, 0]])
    np.save(folder / "features.npy", features)
    scipy.sparse.save_npz(folder / "features.npz", scipy.sparse.csr_matrix(features))


if __name__ == "__main__":
    main(Path(__file__).parent)
