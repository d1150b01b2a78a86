"""Readouts, graph norm and jumping knowledge, on a batch of graphs with the given `sizes`."""

import random
from collections.abc import Iterator
from typing import Any

import torch
from case import Case, ids, rand, record
from layers import IN, OUT
from modules import module_case, network


def batch_cases(sizes: list[int]) -> Iterator[Case]:
    from torch_geometric import nn

    batch, count = torch.arange(len(sizes)).repeat_interleave(ids(sizes)), len(sizes)
    for name in ("add", "mean", "max"):
        pool = getattr(nn, f"global_{name}_pool")
        args = {"sizes": sizes, "config": {"aggr": name}}
        yield record("pyg.global_pool", args, {"x": rand(len(batch), IN)}, lambda x, pool=pool: pool(x, batch, count))
    for kind, scores, values in (("linear", 1, False), ("sequential", OUT, True), ("mlp", 1, True)):
        networks = [network(kind, [IN, 6, scores]), network(kind, [IN, 6, OUT]) if values else None]
        yield module_case(
            "pyg.AttentionalAggregation",
            {"sizes": sizes, "config": {"network": kind, "scores": scores, "values": values}},
            nn.AttentionalAggregation(*networks),
            {"x": rand(len(batch), IN)},
            lambda forward, x: forward(x, batch, dim_size=count),
        )
    yield module_case(
        "pyg.GraphNorm",
        {"sizes": sizes, "config": {}},
        nn.GraphNorm(IN),
        {"x": rand(len(batch), IN)},
        lambda forward, x: forward(x, batch, count),
    )


def pooling_pyg() -> Iterator[Case]:
    from torch_geometric import nn

    yield from batch_cases([random.randint(3, 6)])
    yield from batch_cases([random.randint(2, 5), 0, 1, random.randint(2, 5)])
    for mode in ("cat", "max", "lstm"):
        yield module_case(
            "pyg.JumpingKnowledge",
            {"sizes": [4], "config": {"mode": mode}},
            nn.JumpingKnowledge(mode, IN, 3),
            {name: rand(4, IN) for name in ("x", "x1", "x2")},
            lambda forward, **outputs: forward(list(outputs.values())),
        )
    for sizes in ([4], [3, 0, 1, 5]):
        batch = torch.arange(len(sizes)).repeat_interleave(ids(sizes))
        yield module_case(
            "pyg.Set2Set",
            {"sizes": sizes, "config": {"processing_steps": 3}},
            nn.Set2Set(IN, 3),
            {"x": rand(len(batch), IN)},
            lambda forward, x: forward(x, batch, dim_size=len(sizes)),
        )


def pooling_dgl() -> Iterator[Case]:
    import dgl

    sizes = [random.randint(2, 5), 1, random.randint(2, 5)]
    batch: Any = dgl.batch([dgl.graph(([], []), num_nodes=size) for size in sizes])
    yield module_case(
        "dgl.GlobalAttentionPooling",
        {"sizes": sizes, "config": {"network": "linear", "scores": 1, "values": True}},
        dgl.nn.GlobalAttentionPooling(network("linear", [IN, 1]), network("linear", [IN, OUT])),
        {"x": rand(sum(sizes), IN)},
        lambda forward, x: forward(batch, x),
    )
