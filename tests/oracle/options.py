"""The layers' other arguments: bipartite input, edge weights, inner networks and attention weights."""

from collections.abc import Iterator
from typing import Any

import torch
from case import Case, Edges, Tensors, ids, rand, random_edges
from layers import EDGE, IN, OUT, SIZES, extra_input, graphs
from modules import module_case, network

DST = 2
PAIR = {"in_channels": (IN, DST), "out_channels": OUT}
NO_LOOPS = {"add_self_loops": False}
FEATS = {"in_feats": IN, "out_feats": OUT}
ANY_DEGREE = {"allow_zero_in_degree": True}

# Class, constructor arguments, and words for how it is called: with the extra input of that name,
# for its `attention`, on a `pair` of node sets, or on an `undirected` graph without loops.
PYG: list[tuple[str, dict[str, Any], str]] = [
    ("GATConv", SIZES | {"heads": 2}, "attention"),
    ("GATConv", SIZES | {"heads": 2, "edge_dim": EDGE}, "edge_attr attention"),
    ("GATConv", SIZES | NO_LOOPS | {"heads": 2}, "pair"),
    ("GATConv", PAIR | NO_LOOPS | {"heads": 2}, "pair"),
    ("GATv2Conv", SIZES | {"heads": 3, "concat": False, "negative_slope": 0.1}, "attention"),
    ("GATv2Conv", SIZES | {"heads": 2, "edge_dim": EDGE}, "edge_attr attention"),
    ("GATv2Conv", PAIR | NO_LOOPS | {"heads": 2, "bias": False}, "pair"),
    ("TransformerConv", SIZES | {"heads": 2, "concat": False, "beta": True}, "attention"),
    ("TransformerConv", SIZES | {"root_weight": False}, ""),
    ("TransformerConv", PAIR | {"heads": 2, "edge_dim": EDGE, "bias": False}, "pair edge_attr"),
    ("SAGEConv", SIZES | {"aggr": "sum", "normalize": True, "root_weight": False}, ""),
    ("SAGEConv", PAIR | {"project": True}, "pair"),
    ("GraphConv", PAIR | {"aggr": "mean"}, "pair edge_weight"),
    ("GraphConv", SIZES | {"aggr": "max", "bias": False}, "edge_weight"),
    ("GINConv", {"network": "mlp"}, "pair"),
    ("GINConv", {"network": "sequential_norm", "train_eps": True}, ""),
    ("GINEConv", {"network": "sequential", "edge_dim": EDGE, "train_eps": True}, "pair edge_attr"),
    ("EdgeConv", {"network": "sequential", "aggr": "mean"}, "pair"),
    ("SGConv", SIZES | {"K": 3}, "edge_weight"),
    ("TAGConv", SIZES | {"K": 3}, "edge_weight"),
    ("ChebConv", SIZES | {"K": 1}, ""),
    ("ChebConv", SIZES | {"K": 4, "lambda_max": 1.5}, "edge_weight"),
    ("APPNP", {"K": 2, "alpha": 0.3}, "edge_weight"),
    ("LGConv", {}, "edge_weight"),
    ("GatedGraphConv", {"out_channels": IN, "num_layers": 1, "aggr": "mean", "bias": False}, "edge_weight"),
    ("ResGatedGraphConv", PAIR | {"edge_dim": EDGE}, "pair edge_attr"),
    ("CGConv", {"channels": (IN, DST), "aggr": "mean", "batch_norm": True}, "pair"),
    ("RGCNConv", PAIR | {"num_relations": 3, "aggr": "sum"}, "pair edge_type"),
    ("RGCNConv", SIZES | {"num_relations": 4, "aggr": "max", "root_weight": False}, "edge_type"),
]
DGL: list[tuple[str, dict[str, Any], str]] = [
    *(("GraphConv", FEATS | ANY_DEGREE | {"norm": norm}, "pair edge_weight") for norm in ("both", "right", "left")),
    ("GraphConv", FEATS | ANY_DEGREE | {"norm": "both"}, "pair"),
    ("GATConv", FEATS | ANY_DEGREE | {"in_feats": (IN, DST), "num_heads": 2}, "pair"),
    ("GATv2Conv", FEATS | ANY_DEGREE | {"in_feats": (IN, DST), "num_heads": 2}, "pair"),
    *(("SAGEConv", FEATS | {"aggregator_type": kind}, "pair edge_weight") for kind in ("mean", "gcn", "pool")),
    ("GINConv", {"network": "sequential", "aggregator_type": "mean", "learn_eps": True}, "edge_weight"),
    ("SGConv", FEATS | ANY_DEGREE | {"k": 2}, "undirected"),
    ("TAGConv", FEATS | {"k": 2}, "undirected"),
    ("ChebConv", FEATS | {"k": 3, "activation": None}, "undirected"),
    ("APPNPConv", {"k": 2, "alpha": 0.2}, "undirected"),
    ("RelGraphConv", {"in_feat": IN, "out_feat": OUT, "num_rels": 3, "self_loop": False}, "etypes"),
]


def graphs_for(words: list[str]) -> list[Edges]:
    if "pair" in words:
        return [random_edges(4, 6, 12, simple=True)]
    if "undirected" in words:
        edges = next(graphs())
        return [Edges(edges.num_src, edges.num_dst, edges.src + edges.dst, edges.dst + edges.src)]
    return list(graphs())


def option_case(peer: str, library: Any, name: str, config: dict[str, Any], words: list[str], edges: Edges) -> Case:
    arguments = dict(config)
    keywords = {key: arguments.pop(key) for key in ["lambda_max"] if key in arguments}
    inner = (
        [network(arguments.pop("network"), [IN * (1 + (name == "EdgeConv")), 6, OUT])] if "network" in config else []
    )
    inputs = {"x": rand(edges.num_src, IN)}
    if "pair" in words:
        inputs["x_dst"] = rand(edges.num_dst, DST if (IN, DST) in config.values() else IN)
    for extra in sorted(set(words) - {"pair", "attention", "undirected"}):
        inputs |= extra_input(extra, len(edges))

    def call(forward: Any, x: torch.Tensor, x_dst: torch.Tensor | None = None, **extras: torch.Tensor) -> Tensors:
        nodes = x if x_dst is None else (x, x_dst)
        if peer == "dgl":
            from kernels import to_dgl

            return {"out": forward(to_dgl(edges), nodes, **extras).flatten(1)}
        if "attention" in words:
            out, (_, weights) = forward(nodes, ids([edges.src, edges.dst]), **extras, return_attention_weights=True)
            return {"out": out, "attention": weights}
        return {"out": forward(nodes, ids([edges.src, edges.dst]), **extras, **keywords)}

    args = {"graph": edges.json(), "config": config, "attention": "attention" in words}
    return module_case(f"{peer}.{name}", args, getattr(library, name)(*inner, **arguments), inputs, call)


def cases(peer: str, library: Any, table: list[tuple[str, dict[str, Any], str]]) -> Iterator[Case]:
    for name, config, words in table:
        for edges in graphs_for(words.split()):
            yield option_case(peer, library, name, config, words.split(), edges)


def options_pyg() -> Iterator[Case]:
    import torch_geometric.nn

    return cases("pyg", torch_geometric.nn, PYG)


def options_dgl() -> Iterator[Case]:
    import dgl.nn

    return cases("dgl", dgl.nn, DGL)
