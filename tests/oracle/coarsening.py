"""Pooling that leaves a smaller graph, on a batch of `graphs`."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import torch
from case import NO_EDGES, Case, Edges, Tensors, ids, rand, random_edges, record
from layers import IN
from modules import module_case


def joined(graphs: list[Edges]) -> tuple[torch.Tensor, torch.Tensor]:
    """The batch's edges, and each node's graph."""
    sizes = [graph.num_src for graph in graphs]
    parts = [ids([graph.src, graph.dst]) + first for graph, first in zip(graphs, accumulate([0, *sizes]), strict=False)]
    return torch.cat(parts, 1), torch.arange(len(sizes)).repeat_interleave(ids(sizes))


def selecting_case(name: str, config: dict[str, Any], graphs: list[Edges]) -> Case:
    from torch_geometric import nn

    index, batch = joined(graphs)

    def call(forward: Any, x: torch.Tensor) -> Tensors:
        rows, edges, _, graph_of, kept, scores = forward(x, index, batch=batch)
        sizes = torch.bincount(graph_of, minlength=len(graphs))
        return {"out": rows, "edge_index": edges, "sizes": sizes, "kept": kept, "scores": scores}

    args = {"graphs": [graph.json() for graph in graphs], "config": config}
    # Small rows keep the scores from where tanh rounds them into ties.
    return module_case(f"pyg.{name}", args, getattr(nn, name)(IN, **config), {"x": rand(len(batch), IN) / 4}, call)


def clustering_case(graphs: list[Edges], weighted: bool) -> Case:
    from torch_geometric import nn, utils

    index, batch = joined(graphs)

    def run(x: torch.Tensor, scores: torch.Tensor, edge_weight: torch.Tensor | None = None) -> Tensors:
        (rows, mask), (shares, _) = utils.to_dense_batch(x, batch), utils.to_dense_batch(scores, batch)
        adjacency = utils.to_dense_adj(index, batch, edge_weight)
        out, pooled, link, entropy = nn.dense_diff_pool(rows, adjacency, shares, mask)
        return {"out": out.flatten(0, 1), "weights": pooled.flatten(), "link_loss": link, "entropy_loss": entropy}

    inputs = {"x": rand(len(batch), IN), "scores": rand(len(batch), 3)}
    inputs |= {"edge_weight": rand(index.shape[1]).abs()} if weighted else {}
    return record("pyg.dense_diff_pool", {"graphs": [graph.json() for graph in graphs], "config": {}}, inputs, run)


def coarsening() -> Iterator[Case]:
    batch = [random_edges(7, 7, 20), Edges(1, 1, [0], [0]), random_edges(4, 4, 7)]
    for name in ("TopKPooling", "SAGPooling"):
        yield selecting_case(name, {}, batch)
        yield selecting_case(name, {}, [NO_EDGES])
        yield selecting_case(name, {"ratio": 3, "multiplier": 2.0}, batch)
        yield selecting_case(name, {"min_score": 0.23}, batch)
    yield clustering_case(batch, True)
    yield clustering_case(batch[:1], False)
    yield clustering_case([NO_EDGES], False)
