"""The layers for deep and general networks."""

from collections.abc import Iterator
from typing import Any

import torch
from calls import Layer, ordinary, sums
from case import NO_EDGES, Case, Edges, Tensors, ids, random_edges
from layers import EDGE, IN, OUT, SIZES
from modules import network
from options import PAIR


class NormedMlp(torch.nn.Module):
    def __init__(self, d_input: int) -> None:
        super().__init__()
        self.mlp, self.norm = network("sequential", [d_input, 6, 6]), torch.nn.LayerNorm(6)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.norm(self.mlp(x))


class MeshGraphNet(torch.nn.Module):
    """Section 3 of Pfaff et al., with networks of one hidden layer of width 6."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.node_encoder, self.edge_encoder = NormedMlp(IN), NormedMlp(EDGE)
        parts = [torch.nn.ModuleDict({"edge": NormedMlp(18), "node": NormedMlp(12)}) for _ in range(steps)]
        self.steps, self.decoder = torch.nn.ModuleList(parts), network("sequential", [6, 6, OUT])

    def forward(self, x: torch.Tensor, index: torch.Tensor, edge_attr: torch.Tensor) -> torch.Tensor:
        nodes, edges = self.node_encoder(x), self.edge_encoder(edge_attr)
        for step in self.steps:
            change = step["edge"](torch.cat([nodes[index[0]], nodes[index[1]], edges], 1))
            nodes = nodes + step["node"](torch.cat([nodes, sums(change, index[1], len(x))], 1))
            edges = edges + change
        return self.decoder(nodes)


def with_initial(forward: Any, x: torch.Tensor, index: torch.Tensor, extras: Tensors) -> torch.Tensor:
    return forward(x, extras.pop("x_0"), index, **extras)


def initial_cases() -> Iterator[Case]:
    from torch_geometric import nn

    for name, config, other in (
        ("GCN2Conv", {"channels": IN, "alpha": 0.1, "theta": 0.5, "layer": 2}, {"shared_weights": False}),
        ("FAConv", {"channels": IN}, {"eps": 0.3}),
    ):
        layer, raw = (Layer(f"pyg.{name}", getattr(nn, name), pairs, with_initial) for pairs in ("refused", "joined"))
        yield from layer.cases(config, "x_0")
        yield layer.case(config | other | {"add_self_loops": False}, "x_0", ordinary())
        yield raw.case(config | {"normalize": False}, "x_0 edge_weight", random_edges(4, 6, 12))


def aggregating_cases() -> Iterator[Case]:
    from torch_geometric import nn

    gen = Layer("pyg.GENConv", nn.GENConv, "itself")
    yield from gen.cases(SIZES, for_pair=PAIR)
    learned = {"learn_t": True, "msg_norm": True, "learn_msg_scale": True, "norm": "layer", "bias": True}
    yield gen.case(SIZES | learned | {"edge_dim": EDGE}, "edge_attr", ordinary())
    yield gen.case(SIZES | {"aggr": "powermean", "p": 2.0, "norm": None, "num_layers": 3}, "", ordinary())
    yield gen.case(SIZES | {"aggr": "softmax_sg", "t": 0.5, "num_layers": 1}, "", ordinary())
    yield gen.case(SIZES | {"in_channels": OUT, "aggr": "mean"}, "", ordinary())

    pna = Layer("pyg.PNAConv", lambda **config: nn.PNAConv(deg=ids([1, 2, 3]), **config), "joined")
    usual = {"aggregators": ["mean", "min", "max", "std"], "scalers": ["identity", "amplification", "attenuation"]}
    yield from pna.cases(SIZES | usual)
    towers = {"in_channels": 6, "towers": 2, "divide_input": True, "pre_layers": 2, "post_layers": 2, "edge_dim": EDGE}
    others = {"aggregators": ["sum", "var"], "scalers": ["linear", "inverse_linear"], "train_norm": True}
    yield pna.case(SIZES | towers | others, "edge_attr", ordinary())

    film = Layer("pyg.FiLMConv", nn.FiLMConv, "itself")
    yield from film.cases(SIZES, for_pair=PAIR)
    yield film.case(SIZES | {"num_relations": 3}, "edge_type", ordinary())


def wrapping_cases() -> Iterator[Case]:
    from torch_geometric import nn

    def make(conv: str, **config: Any) -> Any:
        return nn.DirGNNConv(getattr(nn, conv)(IN, OUT), **config)

    directed = Layer("pyg.DirGNNConv", make, "refused")
    yield from directed.cases({"conv": "SAGEConv"})
    yield directed.case({"conv": "GCNConv", "alpha": 0.8, "root_weight": False}, "", ordinary())
    yield directed.case({"conv": "GATConv"}, "", ordinary())

    def gps(sizes: list[int]) -> Layer:
        def make_gps(conv: bool, sizes: list[int], **config: Any) -> Any:
            return nn.GPSConv(conv=nn.GINEConv(network("linear", [6, 6]), edge_dim=EDGE) if conv else None, **config)

        batch = torch.arange(len(sizes)).repeat_interleave(ids(sizes))
        return Layer("pyg.GPSConv", make_gps, "refused", lambda run, x, index, extras: run(x, index, batch, **extras))

    large, config = random_edges(19, 19, 30), {"channels": 6, "heads": 2, "conv": True}
    batched = Edges(37, 37, [0, 2, *(u + 3 for u in large.src)], [1, 1, *(v + 3 for v in large.dst)])
    for sizes, edges in (([3, 19, 1, 14], batched), ([4], random_edges(4, 6, 12)), ([2, 1], NO_EDGES)):
        yield gps(sizes).case(config | {"sizes": sizes}, "edge_attr", edges)
    yield gps([7]).case(config | {"sizes": [7], "conv": False, "norm": None}, "", ordinary())


def deep_pyg() -> Iterator[Case]:
    yield from initial_cases()
    yield from aggregating_cases()
    yield from wrapping_cases()
    yield from Layer("paper.MeshGraphNet", MeshGraphNet, "refused").cases({"steps": 2}, "edge_attr")


def deep_dgl() -> Iterator[Case]:
    import dgl

    def call(forward: Any, x: torch.Tensor, index: torch.Tensor, extras: Tensors) -> Tensors:
        nodes, edges = forward(dgl.graph(tuple(index), num_nodes=len(x)), x, extras["edge_attr"])
        return {"out": nodes, "edges": edges}

    def make(edge_dim: int, out_channels: int, **config: Any) -> Any:
        return dgl.nn.GatedGCNConv(IN, edge_dim, out_channels, **config)

    layer = Layer("dgl.GatedGCNConv", make, "joined", call)
    yield from layer.cases({"edge_dim": IN, "out_channels": IN}, "edge_attr")
    yield layer.case({"edge_dim": EDGE, "out_channels": OUT, "batch_norm": False}, "edge_attr", ordinary())
