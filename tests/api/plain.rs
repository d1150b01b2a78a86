//! The operations in plain Burn ops, as the oracle for the fused kernels.

use embergraph::prelude::*;

use crate::support::index;

pub fn at<const D: usize>(g: &Graph, target: Target, x: Tensor<D>) -> Tensor<D> {
    let (edges, device) = (g.edges().unwrap().into_iter(), x.device());
    match target {
        Target::Src => x.select(0, index(edges.map(|edge| edge.0), &device)),
        Target::Dst => x.select(0, index(edges.map(|edge| edge.1), &device)),
        Target::Edge => x,
    }
}

pub fn combine<const D: usize>(op: Binary, lhs: Tensor<D>, rhs: Tensor<D>) -> Tensor<D> {
    match op {
        Binary::Add => lhs + rhs,
        Binary::Sub => lhs - rhs,
        Binary::Mul => lhs * rhs,
        Binary::Div => lhs / rhs,
        _ => (lhs * rhs).sum_dim(D - 1),
    }
}

/// Keeps `axis` with length 1. On a tie the first element takes the gradient.
pub fn along<const D: usize>(reduce: Reduce, axis: usize, x: Tensor<D>) -> Tensor<D> {
    match reduce {
        Reduce::Sum => x.sum_dim(axis),
        Reduce::Mean => x.mean_dim(axis),
        Reduce::Max => x.clone().gather(axis, x.argmax(axis)),
        _ => x.clone().gather(axis, x.argmin(axis)),
    }
}

pub fn reduce<const D: usize>(g: &Graph, how: Reduce, messages: Tensor<D>) -> Tensor<D> {
    let of_node = |node: usize| match g.in_edges([node]).unwrap() {
        edges if edges.is_empty() => messages.clone().narrow(0, 0, 1).zeros_like(),
        edges => along(how, 0, messages.clone().select(0, index(edges, &messages.device()))),
    };
    Tensor::cat((0..g.num_nodes()).map(of_node).collect(), 0)
}

pub fn softmax<const D: usize>(g: &Graph, scores: Tensor<D>) -> Tensor<D> {
    let powers = scores.exp();
    powers.clone() / at(g, Target::Dst, reduce(g, Reduce::Sum, powers))
}
