"""The layers for points, meshes and molecules."""

from collections.abc import Iterator
from typing import Any

import torch
from calls import Layer, ordinary
from case import NO_EDGES, Case, Edges, Tensors, random_edges
from layers import EDGE, IN, OUT, SIZES, graphs
from modules import network
from options import NO_LOOPS, PAIR


def with_positions(forward: Any, x: Any, index: torch.Tensor, extras: Tensors) -> torch.Tensor:
    return forward(x, extras["pos"], index)


def point_cases() -> Iterator[Case]:
    from torch_geometric import nn

    def point_net(in_channels: int, network_kind: str, **config: Any) -> Any:
        local = network(network_kind, [in_channels + 3, 6, OUT])
        return nn.PointNetConv(local, network(network_kind, [OUT, 6, OUT]), **config)

    layer = Layer(
        "pyg.PointNetConv", lambda network, **rest: point_net(network_kind=network, **rest), "itself", with_positions
    )
    yield from layer.cases({"in_channels": IN, "network": "sequential"}, "pos", NO_LOOPS)
    yield layer.case({"in_channels": 0, "network": "mlp", "aggr": "mean"}, "pos", ordinary())

    def transformer(**config: Any) -> Any:
        kind = config.pop("network", None)
        inner = {"pos_nn": network(kind, [3, 6, OUT]), "attn_nn": network(kind, [OUT, 6, OUT])} if kind else {}
        return nn.PointTransformerConv(**config, **inner)

    layer = Layer("pyg.PointTransformerConv", transformer, "itself", with_positions)
    yield from layer.cases(SIZES, "pos", PAIR | NO_LOOPS)
    yield layer.case(SIZES | {"network": "sequential"}, "pos", ordinary())


def without_loops() -> Edges:
    """The peers' gradients of a length of 0 are not finite."""
    return next(graphs())


def schnet_cases() -> Iterator[Case]:
    from torch_geometric.nn.models import schnet

    def call(forward: Any, x: torch.Tensor, index: torch.Tensor, extras: Tensors) -> torch.Tensor:
        if "pos" not in extras:
            return forward(x, index, **extras)
        lengths = (extras["pos"][index[0]] - extras["pos"][index[1]]).norm(dim=1)
        return forward(x, index, lengths, schnet.GaussianSmearing(0.0, 7.0, EDGE)(lengths))

    layer = Layer("pyg.InteractionBlock", lambda: schnet.InteractionBlock(IN, EDGE, OUT, 7.0), "joined", call)
    for edges in (without_loops(), random_edges(4, 6, 12), NO_EDGES):
        yield layer.case({}, "pos", edges)
    yield layer.case({}, "edge_weight edge_attr", ordinary())


def geometry_pyg() -> Iterator[Case]:
    from torch_geometric import nn

    def edge_network(**config: Any) -> Any:
        return nn.NNConv(nn=network(config.pop("network"), [EDGE, 6, IN * OUT]), **config)

    layer = Layer("pyg.NNConv", edge_network, "itself")
    yield from layer.cases(SIZES | {"network": "sequential"}, "edge_attr", PAIR)
    bare = {"network": "linear", "aggr": "mean", "root_weight": False, "bias": False}
    yield layer.case(SIZES | bare, "edge_attr", ordinary())
    layer, config = Layer("pyg.GMMConv", nn.GMMConv, "itself"), SIZES | {"dim": EDGE, "kernel_size": 2}
    yield from layer.cases(config, "edge_attr", PAIR)
    yield layer.case(config | {"separate_gaussians": True, "aggr": "sum"}, "edge_attr", ordinary())
    yield from point_cases()
    yield from schnet_cases()


def geometry_dgl() -> Iterator[Case]:
    import dgl

    def call(forward: Any, x: torch.Tensor, index: torch.Tensor, extras: Tensors) -> Tensors:
        nodes, moved = forward(dgl.graph(tuple(index), num_nodes=len(x)), x, extras["pos"], extras.get("edge_attr"))
        return {"out": nodes, "pos": moved}

    layer = Layer("dgl.EGNNConv", lambda edge_dim=0: dgl.nn.EGNNConv(IN, 6, OUT, edge_dim), "joined", call)
    for edges in (without_loops(), random_edges(4, 6, 12), NO_EDGES):
        yield layer.case({}, "pos", edges)
    yield layer.case({"edge_dim": EDGE}, "pos edge_attr", without_loops())
