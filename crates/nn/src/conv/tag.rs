//! Du et al., "Topology Adaptive Graph Convolutional Networks", 2017.

use embergraph_kernels::Endpoint;

use crate::{convention::Convention, kit::*, math::matrices};

/// The settings of a [`TagConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct TagConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The highest power of the adjacency.
    #[config(default = 3)]
    pub hops: usize,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
    /// Whether degrees are DGL's, which differ on directed graphs. Loading DGL's weights sets it.
    #[config(default = false)]
    pub dgl_degrees: bool,
}

impl TagConvConfig {
    /// Makes the layer, with Glorot weights and a bias of 0.
    pub fn init(&self, device: &Device) -> TagConv {
        TagConv {
            degrees: Convention { is_dgl: self.dgl_degrees },
            weights: Source::new(self.seed, device).glorot([self.hops + 1, self.d_input, self.d_output], device),
            bias: self.bias.then(|| constant([self.d_output], 0.0, device)),
        }
    }
}

/// `out = bias + sum(A^k x * weights[k])` for `k` from 0 to `hops`, where `A` is the normalised
/// adjacency of a [`GcnConv`](crate::GcnConv) without added loops.
///
/// From `[nodes, d_input]` to `[nodes, d_output]`. Edge weights also count towards the degrees.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct TagConv {
    weights: Param<Tensor<3>>,
    bias: Option<Param<Tensor<1>>>,
    degrees: Convention,
}

impl Layer for TagConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        input.over_hops(self.weights.dims()[0].saturating_sub(1), |input| {
            let x = input.single(self.weights.dims()[1])?;
            let step = self.degrees.propagation(input, Endpoint::Dst, false)?;
            // Horner's rule, which propagates rows of the output's width.
            let terms = matrices(self.weights.val())?.into_iter().rev().map(|weight| x.times(weight));
            let out = terms.reduce(|higher, term| add(step.apply(higher?)?, term?));
            with_bias(out.expect("there is a weight for the power 0")?, &self.bias)
        })
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Weights
    }
}

shorthands!(TagConv: forward, forward_weighted);
