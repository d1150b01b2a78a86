//! Wu et al., "Simplifying Graph Convolutional Networks", 2019.

use burn::{
    config::Config,
    module::Module,
    nn::Linear,
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::Edges;
use embergraph_kernels::Endpoint;

use crate::{
    LayerInput, NodeInput,
    block::over_hops,
    convention::Convention,
    hop::Hop,
    math::{d_input, with_bias},
    propagate::Propagation,
    random::Source,
};

const NAME: &str = "SgcConv";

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
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct SgcConv {
    linear: Linear,
    hops: usize,
    add_self_loops: bool,
    degrees: Convention,
}

impl SgcConv {
    /// From `[nodes, d_input]` to `[nodes, d_output]`.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), None)
    }

    /// [`Self::forward`] with a weight for each edge, which also counts towards the degrees.
    pub fn forward_weighted<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        edge_weights: Tensor<1>,
    ) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), Some(edge_weights))
    }

    fn run(&self, given: &Hop, x: NodeInput, weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        over_hops(NAME, given, self.hops, |hop| self.run_square(hop, x, weights))
    }

    fn run_square(&self, hop: &Hop, x: NodeInput, weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        let x = x.single(NAME, hop, d_input(&self.linear))?;
        let step = match self.degrees.is_dgl {
            true => Propagation::as_in_dgl(NAME, hop, Endpoint::Dst, self.add_self_loops, weights)?,
            false => Propagation::normalized(NAME, hop, self.add_self_loops, weights)?,
        };
        with_bias(step.around(self.hops, x, self.linear.weight.val())?, &self.linear.bias)
    }
}
