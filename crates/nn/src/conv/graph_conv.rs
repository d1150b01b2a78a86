//! The convolution of Morris et al., "Weisfeiler and Leman Go Neural: Higher-order Graph Neural
//! Networks", 2019.

use burn::{
    config::Config,
    module::Module,
    nn::Linear,
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::{Edges, Reduce};

use crate::{
    LayerInput, NodeInput,
    block::standing_for_all,
    hop::Hop,
    math::{add, d_input, with_bias},
    propagate::Propagation,
    random::Source,
};

const NAME: &str = "GraphConv";

/// The settings of a [`GraphConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GraphConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the output.
    pub d_output: usize,
    /// How a node's messages are combined.
    #[config(default = "Reduce::Sum")]
    pub reduce: Reduce,
    /// Whether there is a bias.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GraphConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> GraphConv {
        let mut random = Source::new(self.seed, device);
        GraphConv {
            neighbors: random.linear([self.d_input, self.d_output], self.bias, device),
            root: random.linear([self.d_dst.unwrap_or(self.d_input), self.d_output], false, device),
            reduce: self.reduce,
        }
    }
}

/// `out[v] = root(x[v]) + neighbors(sum(x[u]))` over the edges `u -> v`. What DGL calls `GraphConv`
/// is a [`GcnConv`](crate::GcnConv).
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GraphConv {
    neighbors: Linear,
    root: Linear,
    #[module(skip)]
    reduce: Reduce,
}

impl GraphConv {
    /// From `[nodes, d_input]` to `[nodes, d_output]`.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), None)
    }

    /// [`Self::forward`] with a weight for each edge.
    pub fn forward_weighted<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        edge_weights: Tensor<1>,
    ) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), Some(edge_weights))
    }

    fn run(&self, hop: &Hop, x: NodeInput, weights: Option<Tensor<1>>) -> Result<Tensor<2>> {
        let [src, dst] = x.ends(NAME, hop, [&self.neighbors, &self.root].map(d_input))?;
        let out = standing_for_all(
            hop,
            self.reduce,
            Propagation::new(NAME, hop, self.reduce, weights)?.around(1, src, self.neighbors.weight.val())?,
        )?;
        add(with_bias(out, &self.neighbors.bias)?, dst.through(&self.root)?)
    }
}
