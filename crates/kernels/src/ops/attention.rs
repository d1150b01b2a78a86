use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_tensor::Features;

use super::check;
use crate::{DropoutMask, Edges, Endpoint, Target, diff};

/// The softmax of `scores` over the edges that share their end `by`, for each feature apart.
///
/// A score of minus infinity gets weight 0, also when all of a node's edges have it.
///
/// From `[edges, ..]` to the same shape.
///
/// ```
/// use embergraph::prelude::*;
///
/// let (g, device) = (Graph::from_edges(3, [(0, 2), (1, 2)])?, Device::flex());
/// let scores = Tensor::<1>::from_data([3.0, 3.0], &device);
/// assert_eq!(Vec::from_iter(ops::edge_softmax(&g, Endpoint::Dst, scores)?.into_data().iter::<f32>()), [0.5, 0.5]);
/// # Ok::<_, embergraph::Error>(())
/// ```
pub fn edge_softmax<G: Edges, T: Features>(graph: &G, by: Endpoint, scores: T) -> Result<T> {
    let topology = graph.topology()?;
    let scores = check::operand("edge_softmax", topology, Target::Edge, scores)?;
    T::from_dyn(diff::attention::edge_softmax(topology, by, scores)?)
}

/// The scores of graph attention: `leaky_relu(src[u] + dst[v])` for the edge `u -> v`.
#[derive(Debug, Clone)]
pub struct AdditiveScores {
    src: Tensor<2>,
    dst: Tensor<2>,
    negative_slope: f64,
    mask: DropoutMask,
}

impl AdditiveScores {
    /// From `[sources, heads]` and `[destinations, heads]`, with a slope of 0.2 and no dropout.
    pub fn new(src: Tensor<2>, dst: Tensor<2>) -> Self {
        Self { src, dst, negative_slope: 0.2, mask: DropoutMask::KEEP_ALL }
    }

    /// Sets the slope of the leaky ReLU below zero.
    pub fn with_negative_slope(self, negative_slope: f64) -> Self {
        Self { negative_slope, ..self }
    }

    /// Drops attention weights as [`activate`](super::activate) would on `[edges, heads]`.
    pub fn with_dropout(self, mask: DropoutMask) -> Self {
        Self { mask, ..self }
    }
}

/// Sums `values`, `[sources, heads, width]`, at each destination, weighted by the softmax of
/// `scores` over its edges. Nothing with a row per edge is allocated, forward or backward.
///
/// The result is `[destinations, heads, width]`.
pub fn attention<G: Edges>(graph: &G, scores: AdditiveScores, values: Tensor<3>) -> Result<Tensor<3>> {
    const OP: &str = "attention";
    let topology = graph.topology()?;
    let heads = values.dims()[1];
    let values = check::operand(OP, topology, Target::Src, values)?;
    let (src, dst) = (check::float(OP, scores.src)?, check::float(OP, scores.dst)?);
    check::shape(OP, "the tensor of source scores", &src, &[topology.num_src(), heads])?;
    check::shape(OP, "the tensor of destination scores", &dst, &[topology.num_dst(), heads])?;
    values.check_compatible(OP, &src)?;
    values.check_compatible(OP, &dst)?;
    let slope = scores.negative_slope;
    if !slope.is_finite() {
        return Err(Error::setting("the negative slope", slope, "finite"));
    }
    diff::attention::attention(topology, [values, src, dst], slope, scores.mask)?.typed()
}
