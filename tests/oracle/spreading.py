"""What needs no parameters: label propagation, correct-and-smooth and the encodings."""

import random
from collections.abc import Iterator

import torch
from calls import ordinary
from case import NO_EDGES, Case, Edges, Tensors, ids, rand, random_edges, record, refused
from torch_geometric import nn, transforms
from torch_geometric.data import Data


def label_cases(edges: Edges, weighted: bool) -> Iterator[Case]:
    index, known = ids([edges.src, edges.dst]), random.sample(range(edges.num_src), 2)
    classes = random.choices(range(3), k=2)
    args = {"graph": edges.json(), "known": known, "classes": classes}
    inputs = {"x": rand(edges.num_src, 3).softmax(1)} | (
        {"edge_weight": rand(len(edges)).abs() / 3} if weighted else {}
    )

    def propagate(x: torch.Tensor, edge_weight: torch.Tensor | None = None) -> torch.Tensor:
        return nn.LabelPropagation(3, 0.8)(x, index, edge_weight=edge_weight)

    yield record("pyg.LabelPropagation", args, inputs, propagate, False)
    for scale in (None, 0.7):
        layer = nn.CorrectAndSmooth(3, 0.9, 2, 0.6, scale is None, scale or 1.0)

        def both(x: torch.Tensor, edge_weight: torch.Tensor | None = None) -> Tensors:
            rest = ids(classes), ids(known), index, edge_weight
            return {"corrected": layer.correct(x, *rest), "out": layer(x, *rest)}

        yield record("pyg.CorrectAndSmooth", args | {"scale": scale}, inputs, both, False)


def tangle(nodes: int) -> Edges:
    """Undirected and connected, with no symmetry that would repeat an eigenvalue."""
    pairs = {(node - 1, node) for node in range(1, nodes)}
    pairs |= {(min(pair), max(pair)) for pair in (random.sample(range(nodes), 2) for _ in range(nodes // 2))}
    low, high = (list(ends) for ends in zip(*sorted(pairs), strict=True))
    return Edges(nodes, nodes, low + high, high + low)


def encoding_case(name: str, edges: Edges, count: int) -> Case:
    data = Data(edge_index=ids([edges.src, edges.dst]), num_nodes=edges.num_src)

    def run(x: torch.Tensor) -> torch.Tensor:
        if name == "AddRandomWalkPE":
            return transforms.AddRandomWalkPE(count, "pe")(data).pe
        vectors = transforms.AddLaplacianEigenvectorPE(count, "pe", is_undirected=True)(data).pe
        # The peer draws the signs. Ours make the first large entry positive.
        first = (vectors.abs() > 0.9 * vectors.abs().amax(0)).int().argmax(0)
        return vectors * vectors[first, range(count)].sign()

    return record(f"pyg.{name}", {"graph": edges.json(), "count": count}, {"x": rand(1, 1)}, run, False)


def spreading() -> Iterator[Case]:
    for edges, weighted in ((ordinary(), False), (ordinary(), True), (NO_EDGES, False)):
        yield from label_cases(edges, weighted)
    for edges in (random_edges(8, 8, 20, simple=True), tangle(12), NO_EDGES):
        yield encoding_case("AddRandomWalkPE", edges, 5)
    for nodes in (14, 150):
        yield encoding_case("AddLaplacianEigenvectorPE", tangle(nodes), 3)
    pair = {"graph": random_edges(4, 6, 12).json(), "count": 2, "known": [0], "classes": [0]}
    for name in ("LabelPropagation", "CorrectAndSmooth", "AddRandomWalkPE"):
        yield refused(f"pyg.{name}", pair, {"x": rand(4, 3)}, "one set of nodes")
