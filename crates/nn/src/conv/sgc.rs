//! Wu et al., "Simplifying Graph Convolutional Networks", 2019.

use embergraph_kernels::Endpoint;

use crate::{convention::Convention, kit::*};

/// The settings of an [`SgcConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct SgcConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// The number of steps along the edges.
    #[config(default = 1)]
    pub hops: usize,
    /// Whether each node gets exactly one self-loop.
    #[config(default = true)]
    pub add_self_loops: bool,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
    /// Whether degrees are DGL's, which differ on directed graphs. Loading DGL's weights sets it.
    #[config(default = false)]
    pub dgl_degrees: bool,
}

impl SgcConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> SgcConv {
        SgcConv {
            degrees: Convention { is_dgl: self.dgl_degrees },
            linear: Source::new(self.seed, device).linear([self.d_input, self.d_output], self.bias, device),
            hops: self.hops,
            add_self_loops: self.add_self_loops,
        }
    }
}

/// `out = linear(A^hops x)`, where `A` is the normalised adjacency of a [`GcnConv`](crate::GcnConv).
///
/// From `[nodes, d_input]` to `[nodes, d_output]`. Edge weights also count towards the degrees.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct SgcConv {
    linear: Linear,
    hops: usize,
    add_self_loops: bool,
    degrees: Convention,
}

impl Layer for SgcConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        input.over_hops(self.hops, |input| {
            let x = input.single(d_input(&self.linear))?;
            let step = self.degrees.propagation(input, Endpoint::Dst, self.add_self_loops)?;
            step.around(self.hops, x, self.linear.weight.val(), self.linear.bias.as_ref().map(Param::val))
        })
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Weights
    }
}

shorthands!(SgcConv: forward, forward_weighted);
