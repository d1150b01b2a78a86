//! Xie and Grossman, "Crystal Graph Convolutional Neural Networks for an Accurate and Interpretable
//! Prediction of Material Properties", 2018.

use burn::{
    config::Config,
    module::Module,
    nn::Linear,
    tensor::{
        Device, Tensor,
        activation::{sigmoid, softplus},
    },
};
use embergraph_error::Result;
use embergraph_kernels::{Binary, Edges, Reduce, Target, ops};

use crate::{
    LayerInput, NodeInput,
    batch_norm::{OwnBatchNorm, with_norm},
    block::standing_for_all,
    hop::Hop,
    input::{needed_edge_rows, shares},
    math::{add, map, mul},
    random::Source,
};

const NAME: &str = "CgConv";

/// The settings of a [`CgConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct CgConvConfig {
    /// The width of the input.
    pub d_input: usize,
    /// How a node's messages are combined.
    #[config(default = "Reduce::Sum")]
    pub reduce: Reduce,
    /// Whether the combined messages pass a batch norm.
    #[config(default = false)]
    pub batch_norm: bool,
    /// Whether there are biases.
    #[config(default = true)]
    pub bias: bool,
    /// The width of the destinations' input, if it is another.
    pub d_dst: Option<usize>,
    /// The width of the edge features, if there are any.
    pub d_edge: Option<usize>,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl CgConvConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> CgConv {
        let (mut random, d_dst) = (Source::new(self.seed, device), self.d_dst.unwrap_or(self.d_input));
        let shape = [d_dst + self.d_input + self.d_edge.unwrap_or(0), d_dst];
        CgConv {
            gate: random.linear(shape, self.bias, device),
            value: random.linear(shape, self.bias, device),
            norm: self.batch_norm.then(|| OwnBatchNorm::new(d_dst, device)),
            reduce: self.reduce,
            widths: [self.d_input, d_dst],
            d_edge: self.d_edge,
        }
    }
}

/// `out[v] = x[v] + sum(sigmoid(gate(z)) * softplus(value(z)))` over the edges `u -> v`, where
/// `z = [x[v], x[u], features[u, v]]`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct CgConv {
    gate: Linear,
    value: Linear,
    norm: Option<OwnBatchNorm>,
    #[module(skip)]
    reduce: Reduce,
    widths: [usize; 2],
    d_edge: Option<usize>,
}

impl CgConv {
    /// From `[nodes, d_input]` to the shape of the destinations' input.
    pub fn forward<G: Edges>(&self, graph: &G, x: impl LayerInput) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), None)
    }

    /// [`Self::forward`] with `features` of `[edges, d_edge]`.
    pub fn forward_with_edges<G: Edges>(
        &self,
        graph: &G,
        x: impl LayerInput,
        features: Tensor<2>,
    ) -> Result<Tensor<2>> {
        self.run(&Hop::of(graph)?, x.into(), Some(features))
    }

    fn run(&self, hop: &Hop, x: NodeInput, features: Option<Tensor<2>>) -> Result<Tensor<2>> {
        let [src, dst] = x.ends(NAME, hop, self.widths)?;
        let features = needed_edge_rows(NAME, hop, features, self.d_edge)?;
        let on_edges = |linear: &Linear| {
            let mut parts = shares(linear, &Vec::from_iter([&dst, &src].into_iter().chain(&features)))?;
            let (of_dst, of_src) = ((Target::Dst, parts.remove(0)), (Target::Src, parts.remove(0)));
            parts.into_iter().try_fold(ops::sddmm(hop, Binary::Add, of_src, of_dst)?, add)
        };
        let messages = mul(map(on_edges(&self.gate)?, sigmoid), map(on_edges(&self.value)?, |z| softplus(z, 1.0)))?;
        let out = standing_for_all(hop, self.reduce, ops::aggregate_edges(hop, self.reduce, messages)?)?;
        add(with_norm(out, self.norm.as_ref()), dst.dense()?)
    }
}
