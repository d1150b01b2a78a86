"""Cases for any module: its parameters are inputs named `param:…`, and its buffers `buffer:…`."""

from collections.abc import Callable
from typing import Any

import torch
from case import Case, Tensors, encode, rand, record


def network(kind: str, widths: list[int]) -> Any:
    """The ways in which users write the network inside a layer."""
    nn, first, last = torch.nn, widths[0], widths[-1]
    if kind == "linear":
        return nn.Linear(first, last)
    if kind == "mlp":
        from torch_geometric.nn import MLP

        return MLP(widths)
    norm = [nn.BatchNorm1d(widths[1])] if kind == "sequential_norm" else []
    return nn.Sequential(nn.Linear(first, widths[1]), *norm, nn.ReLU(), nn.Linear(widths[1], last))


def module_case(op: str, args: dict[str, Any], module: Any, inputs: Tensors, call: Callable[..., Any]) -> Case:
    """`call(forward, **inputs)` runs the module in evaluation mode, with drawn parameters and buffers."""
    module.double().eval()
    weights = {f"param:{name}": rand(*value.shape) / 2 for name, value in module.named_parameters()}
    buffers = {name: rand(*value.shape).abs() for name, value in module.named_buffers() if value.is_floating_point()}

    def run(**given: torch.Tensor) -> Any:
        state = buffers | {name.removeprefix("param:"): given.pop(name) for name in weights}
        return call(lambda *rest, **named: torch.func.functional_call(module, state, rest, named), **given)

    case = record(op, args, inputs | weights, run)
    case["inputs"] |= {f"buffer:{name}": encode(value) for name, value in buffers.items()}
    return case
