"""Layers on a graph with several node types. Inputs are named `x:TYPE`, and outputs by their type."""

from collections.abc import Iterator
from typing import Any

import torch
from case import Case, Edges, Tensors, ids, rand, random_edges
from modules import module_case

COUNTS = {"paper": 6, "author": 4, "venue": 3}
# Nothing points to a venue, and two relations join papers and authors in the same direction.
RELATIONS = [
    ("author", "writes", "paper"),
    ("paper", "written_by", "author"),
    ("paper", "cites", "paper"),
    ("venue", "prints", "paper"),
    ("author", "reviews", "paper"),
]
WIDTHS = {"paper": 6, "author": 5, "venue": 2}
OUT = 6


def hetero_case(op: str, config: dict[str, Any], module: Any, count: int = 8) -> Case:
    drawn: list[Edges] = [random_edges(COUNTS[src], COUNTS[dst], count, simple=True) for src, _, dst in RELATIONS]
    ends = {relation: (ids(edges.src), ids(edges.dst)) for relation, edges in zip(RELATIONS, drawn, strict=True)}

    def call(forward: Any, **inputs: torch.Tensor) -> Tensors:
        x = {name.removeprefix("x:"): value for name, value in inputs.items()}
        if op.startswith("pyg."):
            outputs = forward(x, {relation: torch.stack(pair) for relation, pair in ends.items()})
            return {name: rows for name, rows in outputs.items() if rows is not None}
        import dgl

        return dict(forward(dgl.heterograph(ends, COUNTS), x))

    relations = [{"name": name, "graph": edges.json()} for name, edges in zip(RELATIONS, drawn, strict=True)]
    args = {"node_types": list(COUNTS.items()), "relations": relations, "config": config | {"out_channels": OUT}}
    return module_case(op, args, module, {f"x:{name}": rand(COUNTS[name], WIDTHS[name]) for name in COUNTS}, call)


def hetero_pyg() -> Iterator[Case]:
    from torch_geometric import nn

    for heads in (1, 2, 3):
        yield hetero_case("pyg.HGTConv", {"heads": heads}, nn.HGTConv(WIDTHS, OUT, (list(COUNTS), RELATIONS), heads))
    for aggr in ("sum", "mean", "max"):
        layers = {relation: nn.SAGEConv((WIDTHS[relation[0]], WIDTHS[relation[2]]), OUT) for relation in RELATIONS}
        yield hetero_case("pyg.HeteroConv", {"aggr": aggr}, nn.HeteroConv(layers, aggr))
    for heads, count in ((1, 8), (2, 8), (2, 0)):
        layer = nn.HANConv(WIDTHS, OUT, (list(COUNTS), RELATIONS), heads)
        yield hetero_case("pyg.HANConv", {"heads": heads}, layer, count)


def hetero_dgl() -> Iterator[Case]:
    from dgl import nn

    for aggr, by_name in (("sum", True), ("min", False)):
        layers = {
            name if by_name else (src, name, dst): nn.SAGEConv((WIDTHS[src], WIDTHS[dst]), OUT, "mean")
            for src, name, dst in RELATIONS
        }
        yield hetero_case("dgl.HeteroGraphConv", {"aggr": aggr}, nn.HeteroGraphConv(layers, aggr))
