"""Draws a layer's cases: on an ordinary graph, between two sets of nodes, and without edges."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from case import NO_EDGES, Case, Edges, Tensors, ids, rand, random_edges, refused
from layers import EDGE, IN
from modules import module_case

Config = dict[str, Any]


def plain(forward: Any, x: Any, index: torch.Tensor, extras: Tensors) -> Any:
    return forward(x, index, **extras)


@dataclass(frozen=True)
class Layer:
    """`pairs` is how the peer takes two sets of nodes: "itself", "joined" as one graph, or not at all: "refused"."""

    op: str
    make: Callable[..., Any]
    pairs: str
    call: Callable[..., Any] = plain

    def case(self, config: Config, extras: str, edges: Edges) -> Case:
        is_pair, module = edges.num_src != edges.num_dst, self.make(**config)
        inputs = drawn_inputs(config, extras.split(), edges)
        args = {"graph": edges.json(), "config": config, "detaches": config.get("aggr") == "softmax_sg"}
        if is_pair and self.pairs == "refused":
            return refused(self.op, args, inputs, "one set of nodes")
        first = edges.num_src if is_pair and self.pairs == "joined" else 0
        index = ids([edges.src, [first + v for v in edges.dst]])

        def call(forward: Any, **given: Any) -> Tensors:
            for name in [name.removesuffix("_dst") for name in given if name.endswith("_dst")]:
                both = (given[name], given.pop(f"{name}_dst"))
                given[name] = torch.cat(both) if first else both
            if "x_0" in given:
                given["x_0"] = torch.nn.functional.pad(given["x_0"], (0, 0, first, 0))
            found = self.call(forward, given.pop("x"), index, given)
            named = found if isinstance(found, dict) else {"out": found}
            return {name: rows[first:] if name in ("out", "pos") else rows for name, rows in named.items()}

        return module_case(self.op, args, module, inputs, call)

    def cases(self, config: Config, extras: str = "", for_pair: Config | None = None) -> Iterator[Case]:
        yield self.case(config, extras, ordinary())
        yield self.case(config | (for_pair or {}), extras, random_edges(4, 6, 12))
        yield self.case(config, extras, NO_EDGES)


def ordinary() -> Edges:
    """With a self-loop, parallel edges, and a node that receives nothing."""
    drawn = random_edges(7, 7, 19)
    return Edges(7, 7, [*drawn.src, 2], [*drawn.dst, 2])


def drawn_inputs(config: Config, extras: list[str], edges: Edges) -> Tensors:
    widths = config.get("in_channels", config.get("channels", IN))
    d_src, d_dst = widths if isinstance(widths, tuple) else (widths, widths)
    if config.get("first_aggr") is False:
        d_src = d_dst = 2 * d_src
    types = config.get("num_relations", 2)
    made = {
        "x": rand(edges.num_src, d_src),
        "x_0": rand(edges.num_dst, d_src),
        "pos": rand(edges.num_src, 3),
        "edge_weight": rand(len(edges)).abs(),
        "edge_attr": rand(len(edges), config.get("edge_dim", EDGE)),
        "edge_type": ids(random.choices(range(types), k=len(edges))),
        "relations": rand(types, d_src),
    }
    inputs = {name: made[name] for name in ["x", *extras]}
    if edges.num_src != edges.num_dst:
        inputs |= {
            f"{name}_dst": rand(edges.num_dst, width) for name, width in (("x", d_dst), ("pos", 3)) if name in inputs
        }
    return inputs


def sums(rows: torch.Tensor, index: torch.Tensor, count: int) -> torch.Tensor:
    return rows.new_zeros(count, rows.shape[1]).index_add(0, index, rows)
