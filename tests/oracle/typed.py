"""The layers for typed and signed edges, and for hyperedges."""

from collections.abc import Iterator
from typing import Any

import torch
from calls import Layer, ordinary, sums
from case import Case, Edges, Tensors, ids, rand, random_edges
from layers import EDGE, IN, OUT, SIZES
from modules import module_case


class CompGcn(torch.nn.Module):
    """Equations 2 to 4 of Vashishth et al., where the second half of the types are the inverses."""

    def __init__(self, num_relations: int, composition: str, aggr: str) -> None:
        super().__init__()
        self.composition, self.aggr, self.originals = composition, aggr, num_relations // 2
        self.original, self.inverse, self.root, self.relation = (torch.nn.Linear(IN, OUT, False) for _ in range(4))
        self.loop_relation, self.bias = torch.nn.Parameter(rand(1, IN)), torch.nn.Parameter(rand(OUT))

    def compose(self, x: torch.Tensor, z: torch.Tensor) -> torch.Tensor:
        if self.composition == "corr":
            return torch.stack([(x * z.roll(-shift, 1)).sum(1) for shift in range(IN)], 1)
        return x - z if self.composition == "sub" else x * z

    def forward(self, x: Any, index: torch.Tensor, edge_type: torch.Tensor, relations: torch.Tensor) -> Tensors:
        sources, own = x if isinstance(x, tuple) else (x, x)
        out = self.root(self.compose(own, self.loop_relation)) + self.bias
        for linear, chosen in (
            (self.original, edge_type < self.originals),
            (self.inverse, edge_type >= self.originals),
        ):
            src, dst = index[:, chosen]
            total = sums(linear(self.compose(sources[src], relations[edge_type[chosen]])), dst, len(own))
            counts = torch.bincount(dst, minlength=len(own)).clamp(min=1)[:, None]
            out = out + (total / counts if self.aggr == "mean" else total)
        return {"out": out, "relations": self.relation(relations)}


def rgat_cases() -> Iterator[Case]:
    from torch_geometric import nn

    layer, config = Layer("pyg.RGATConv", nn.RGATConv, "itself"), SIZES | {"num_relations": 3, "heads": 2}
    yield from layer.cases(config, "edge_type")
    within, product = {"attention_mechanism": "within-relation"}, {"attention_mode": "multiplicative-self-attention"}
    yield layer.case(
        config | product | {"dim": 2, "edge_dim": EDGE, "mod": "additive"}, "edge_type edge_attr", ordinary()
    )
    yield layer.case(config | within | {"num_bases": 2, "concat": False, "mod": "scaled"}, "edge_type", ordinary())
    yield layer.case(config | {"edge_dim": EDGE, "mod": "f-additive"}, "edge_type edge_attr", ordinary())
    yield layer.case(config | {"mod": "f-scaled", "bias": False}, "edge_type", ordinary())


def hypergraph_case(config: dict[str, Any], edges: Edges, extras: list[str]) -> Case:
    from torch_geometric import nn

    made = {"hyperedge_weight": rand(edges.num_dst).abs(), "hyperedge_attr": rand(edges.num_dst, IN)}
    inputs = {"x": rand(edges.num_src, IN)} | {name: made[name] for name in extras}

    def call(forward: Any, x: torch.Tensor, **given: torch.Tensor) -> torch.Tensor:
        return forward(x, ids([edges.src, edges.dst]), num_edges=edges.num_dst, **given)

    args = {"graph": edges.json(), "config": config}
    return module_case("pyg.HypergraphConv", args, nn.HypergraphConv(**config), inputs, call)


def typed_pyg() -> Iterator[Case]:
    from torch_geometric import nn

    yield from rgat_cases()
    layer = Layer("paper.CompGCN", CompGcn, "itself")
    yield from layer.cases({"num_relations": 4, "composition": "corr", "aggr": "mean"}, "edge_type relations")
    for composition in ("sub", "mult"):
        config = {"num_relations": 4, "composition": composition, "aggr": "sum"}
        yield layer.case(config, "edge_type relations", ordinary())

    def by_sign(forward: Any, x: Any, index: torch.Tensor, extras: Tensors) -> torch.Tensor:
        return forward(x, *(index[:, extras["edge_type"] == sign] for sign in (0, 1)))

    for first in (True, False):
        yield from Layer("pyg.SignedConv", nn.SignedConv, "itself", by_sign).cases(
            SIZES | {"first_aggr": first}, "edge_type"
        )

    some = random_edges(6, 4, 7, simple=True)
    # The peer's gradient for the weights is not finite where a node is in no hyperedge.
    everyone = Edges(6, 4, [*some.src, *range(6)], [*some.dst, *[3] * 6])
    attention = SIZES | {"use_attention": True, "heads": 2}
    yield hypergraph_case(SIZES, Edges(7, 4, some.src, some.dst), [])
    yield hypergraph_case(SIZES, Edges(3, 2, [], []), [])
    yield hypergraph_case(SIZES, everyone, ["hyperedge_weight"])
    yield hypergraph_case(attention, some, ["hyperedge_attr"])
    yield hypergraph_case(attention | {"attention_mode": "edge", "concat": False}, everyone, ["hyperedge_attr"])
