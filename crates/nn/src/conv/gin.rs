//! The graph isomorphism network: Xu et al., "How Powerful are Graph Neural Networks?", 2019.

use burn::{
    config::Config,
    module::{Module, Param},
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::{Edges, Reduce};

use crate::{
    LayerInput, Mlp, NodeInput, RowNetwork,
    block::standing_for_all,
    hop::Hop,
    math::{add, mul, repeated},
    propagate::Propagation,
    random::constant,
};

const NAME: &str = "GinConv";

/// The settings of a [`GinConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GinConvConfig {
    /// A node's own row counts `1 + eps` times.
    #[config(default = 0.0)]
    pub eps: f64,
    /// Whether `eps` is learned.
    #[config(default = false)]
    pub train_eps: bool,
    /// How a node's messages are combined.
    #[config(default = "Reduce::Sum")]
    pub reduce: Reduce,
}

impl GinConvConfig {
    /// Makes the layer around `network`.
    pub fn init<M: RowNetwork>(&self, network: M, device: &Device) -> GinConv<M> {
        GinConv { network, eps: constant([1], self.eps, device).set_require_grad(self.train_eps), reduce: self.reduce }
    }
}

/// `out[v] = network((1 + eps) * x[v] + sum(x[u]))` over the edges `u -> v`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GinConv<M: Module = Mlp> {
    network: M,
    eps: Param<Tensor<1>>,
    #[module(skip)]
    reduce: Reduce,
}

/// `messages + (1 + eps) * own`
pub(super) fn with_own(messages: Tensor<2>, eps: &Param<Tensor<1>>, own: Tensor<2>) -> Result<Tensor<2>> {
    add(messages, mul(repeated(eps.val() + 1.0, own.dims())?, own)?)
}

impl<M: RowNetwork> GinConv<M> {
    /// From the network's input to its output, with a row for each node.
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
        let [src, dst] = x.dense_ends(NAME, hop)?;
        let messages =
            standing_for_all(hop, self.reduce, Propagation::new(NAME, hop, self.reduce, weights)?.apply(src)?)?;
        self.network.transform(with_own(messages, &self.eps, dst)?)
    }
}
