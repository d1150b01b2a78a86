"""Writes the splits of small link datasets in each form that torch.save has had, as the Open Graph Benchmark keeps them."""

from pathlib import Path

import numpy as np
import torch

HERE = Path(__file__).parent
NODES = 30


def pairs(count: int, step: int) -> np.ndarray:
    return np.array([[node % NODES, (node + step + node // NODES) % NODES] for node in range(count)])


def rivals(count: int, below: int) -> np.ndarray:
    return (np.arange(3 * count).reshape(count, 3) + 4) % below


def typed(heads: list[int], step: int) -> dict[str, object]:
    """Drugs that treat diseases, and diseases that cause others."""
    ids, relations = np.array(heads), np.arange(len(heads)) % 2
    return {
        "head_type": [["drug", "disease"][kind] for kind in relations],
        "head": ids,
        "relation": relations,
        "tail_type": ["disease"] * len(heads),
        "tail": (ids + step) % 20,
    }


def main() -> None:
    held_out = {"valid": 7, "test": 9}
    plain = {name: {"edge": pairs(5, step), "edge_neg": pairs(25, step + 5)} for name, step in held_out.items()}
    plain["train"] = {"edge": np.asfortranarray(pairs(60, 1)), "year": np.arange(60), "weight": np.ones(60)}
    for name, part in plain.items():
        torch.save(part, HERE / f"legacy_{name}.pt", _use_new_zipfile_serialization=False)
    torch.save(plain, HERE / "arrays.pt")
    torch.save(plain, HERE / "protocol_4.pt", pickle_protocol=4)
    tensors = {name: {key: torch.from_numpy(ids) for key, ids in part.items()} for name, part in plain.items()}
    torch.save(tensors, HERE / "tensors.pt")
    graph = {name: typed([1, 2, 3, 4], step) for name, step in held_out.items()}
    for lists in graph.values():
        lists |= {"head_neg": rivals(4, 10), "tail_neg": rivals(4, 20)}
    torch.save(graph | {"train": typed([*range(10), *range(1, 10)], 1)}, HERE / "typed.pt")


if __name__ == "__main__":
    main()
