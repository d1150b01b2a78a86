//! GIN with edge features: Hu et al., "Strategies for Pre-training Graph Neural Networks", 2020.

use burn::{
    config::Config,
    module::{Module, Param},
    nn::Linear,
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_kernels::{Binary, Edges, Reduce, Target, ops};

use super::gin::with_own;
use crate::{
    LayerInput, Mlp, NodeInput, RowNetwork,
    block::standing_for_all,
    hop::Hop,
    input::edge_rows,
    math::{d_input, relu},
    random::{Source, constant},
};

const NAME: &str = "GineConv";

/// The settings of a [`GineConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GineConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The width of the edge features. Without it they are as wide as the input, and added as they are.
    pub d_edge: Option<usize>,
    /// A node's own row counts `1 + eps` times.
    #[config(default = 0.0)]
    pub eps: f64,
    /// Whether `eps` is learned.
    #[config(default = false)]
    pub train_eps: bool,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GineConvConfig {
    /// Makes the layer around `network`.
    pub fn init<M: RowNetwork>(&self, network: M, device: &Device) -> GineConv<M> {
        GineConv {
            network,
            eps: constant([1], self.eps, device).set_require_grad(self.train_eps),
            edge: self.d_edge.map(|d_edge| Source::new(self.seed, device).linear([d_edge, self.d_input], true, device)),
            d_input: self.d_input,
        }
    }
}

/// `out[v] = network((1 + eps) * x[v] + sum(relu(x[u] + edge(features[u, v]))))` over the edges `u -> v`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct GineConv<M: Module = Mlp> {
    network: M,
    eps: Param<Tensor<1>>,
    edge: Option<Linear>,
    d_input: usize,
}

impl<M: RowNetwork> GineConv<M> {
    /// From `[nodes, d_input]` and `features` of `[edges, d_edge]` to the network's output.
    pub fn forward_with_edges<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        features: Tensor<2>,
    ) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), features)
    }

    fn run(&self, hop: &Hop, x: NodeInput, features: Tensor<2>) -> Result<Tensor<2>> {
        let [src, dst] = x.ends(NAME, hop, [self.d_input; 2])?;
        let features = edge_rows(NAME, hop, features, Some(self.edge.as_ref().map_or(self.d_input, d_input)))?;
        let features = match &self.edge {
            Some(edge) => features.through(edge)?,
            None => features.dense()?,
        };
        let messages = relu(ops::sddmm(hop, Binary::Add, (Target::Src, src.dense()?), (Target::Edge, features))?)?;
        self.network.transform(with_own(
            standing_for_all(hop, Reduce::Sum, ops::aggregate_edges(hop, Reduce::Sum, messages)?)?,
            &self.eps,
            dst.dense()?,
        )?)
    }
}
