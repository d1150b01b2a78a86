//! He et al., "LightGCN: Simplifying and Powering Graph Convolution Network for Recommendation", 2020.

use embergraph_kernels::DegreeScale;

use crate::{kit::*, propagate::Propagation};

/// `out[v] = sum(x[u] / sqrt(d[u] * d[v]))` over the edges `u -> v`, where `d` is the in-degree.
/// For a pair of tensors, such as users and items, `d[u]` is the out-degree. It has no parameters.
///
/// From `[sources, width]` to `[destinations, width]`. Edge weights count towards the degrees unless the input is a
/// pair.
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
}

impl Layer for LightGcnConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let step = match input.nodes.is_pair() && !input.hop.is_block() {
            true => Propagation::scaled(input, [DegreeScale::InverseRoot; 2], false)?,
            false => Propagation::normalized(input, false)?,
        };
        step.apply(input.sources(input.width())?.dense()?)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Weights
    }
}

shorthands!(LightGcnConv: forward, forward_weighted);
