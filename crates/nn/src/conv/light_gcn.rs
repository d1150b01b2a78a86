//! He et al., "LightGCN: Simplifying and Powering Graph Convolution Network for Recommendation", 2020.

use burn::{module::Module, tensor::Tensor};
use embergraph_error::Result;
use embergraph_kernels::{DegreeScale, Edges};

use crate::{LayerInput, NodeInput, hop::Hop, propagate::Propagation};

const NAME: &str = "LightGcnConv";

/// `out[v] = sum(x[u] / sqrt(d[u] * d[v]))` over the edges `u -> v`, where `d` is the in-degree.
/// For a pair of tensors, such as users and items, `d[u]` is the out-degree. It has no parameters.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug, Default)]
#[non_exhaustive]
pub struct LightGcnConv {}

impl LightGcnConv {
    /// Makes the layer.
    pub fn new() -> Self {
        Self {}
    }

    /// From `[sources, width]` to `[destinations, width]`.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), None)
    }

    /// [`Self::forward`] with a weight for each edge, which counts towards the degrees unless the input is
    /// a pair.
    pub fn forward_weighted<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        edge_weights: Tensor<1>,
    ) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), Some(edge_weights))
    }

    fn run(&self, hop: &Hop, x: NodeInput, weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        let width = x.width();
        let step = match x.is_pair() && !hop.is_block() {
            true => Propagation::scaled(NAME, hop, [DegreeScale::InverseRoot; 2], false, weights)?,
            false => Propagation::normalized(NAME, hop, false, weights)?,
        };
        step.apply(x.sources(NAME, hop, width)?.dense()?)
    }
}
