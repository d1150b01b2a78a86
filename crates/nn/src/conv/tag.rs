//! Du et al., "Topology Adaptive Graph Convolutional Networks", 2017.

use burn::{
    config::Config,
    module::{Module, Param},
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
    math::{add, matrices, with_bias},
    propagate::Propagation,
    random::{Source, constant},
};

const NAME: &str = "TagConv";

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
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct TagConv {
    weights: Param<Tensor<3>>,
    bias: Option<Param<Tensor<1>>>,
    degrees: Convention,
}

impl TagConv {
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
        over_hops(NAME, given, self.weights.dims()[0].saturating_sub(1), |hop| self.run_square(hop, x, weights))
    }

    fn run_square(&self, hop: &Hop, x: NodeInput, weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        let x = x.single(NAME, hop, self.weights.dims()[1])?;
        let step = match self.degrees.is_dgl {
            true => Propagation::as_in_dgl(NAME, hop, Endpoint::Dst, false, weights)?,
            false => Propagation::normalized(NAME, hop, false, weights)?,
        };
        // Horner's rule, which propagates rows of the output's width.
        let terms = matrices(self.weights.val())?.into_iter().rev().map(|weight| x.times(weight));
        let out = terms.reduce(|higher, term| add(step.apply(higher?)?, term?));
        with_bias(out.expect("there is a weight for the power 0")?, &self.bias)
    }
}
