//! Edge convolution: Wang et al., "Dynamic Graph CNN for Learning on Point Clouds", 2019.

use burn::{config::Config, module::Module, tensor::Tensor};
use embergraph_error::Result;
use embergraph_kernels::{Binary, Edges, Endpoint, Reduce, Target, ops};

use crate::{LayerInput, Mlp, NodeInput, RowNetwork, block::standing_for_all, hop::Hop, math::side_by_side};

const NAME: &str = "EdgeConv";

/// The settings of an [`EdgeConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct EdgeConvConfig {
    /// How a node's messages are combined.
    #[config(default = "Reduce::Max")]
    pub reduce: Reduce,
}

impl EdgeConvConfig {
    /// Makes the layer around `network`, whose input is twice as wide as the layer's.
    pub fn init<M: RowNetwork>(&self, network: M) -> EdgeConv<M> {
        EdgeConv { network, reduce: self.reduce }
    }
}

/// `out[v] = max(network([x[v], x[u] - x[v]]))` over the edges `u -> v`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct EdgeConv<M: Module = Mlp> {
    network: M,
    #[module(skip)]
    reduce: Reduce,
}

impl<M: RowNetwork> EdgeConv<M> {
    /// From `[nodes, width]` to the network's output, with a row for each node.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into())
    }

    fn run(&self, hop: &Hop, x: NodeInput) -> Result<Tensor<2>> {
        let [src, dst] = x.dense_ends(NAME, hop)?;
        let offsets = ops::sddmm(hop, Binary::Sub, (Target::Src, src), (Target::Dst, dst.clone()))?;
        let messages = self.network.transform(side_by_side([ops::gather(hop, Endpoint::Dst, dst)?, offsets])?)?;
        standing_for_all(hop, self.reduce, ops::aggregate_edges(hop, self.reduce, messages)?)
    }
}
