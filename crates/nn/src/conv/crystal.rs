//! Xie and Grossman, "Crystal Graph Convolutional Neural Networks for an Accurate and Interpretable
//! Prediction of Material Properties", 2018.

use crate::{
    kit::*,
    norm::{Norm, RowNorm, normed_rows},
};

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
            norm: Norm::Batch.init(d_dst, device).filter(|_| self.batch_norm),
            reduce: self.reduce,
            widths: [self.d_input, d_dst],
            d_edge: self.d_edge,
        }
    }
}

/// `out[v] = x[v] + sum(sigmoid(gate(z)) * softplus(value(z)))` over the edges `u -> v`, where
/// `z = [x[v], x[u], features[u, v]]`.
///
/// From `[nodes, d_input]` to the shape of the destinations' input.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct CgConv {
    gate: Linear,
    value: Linear,
    norm: Option<RowNorm>,
    #[module(skip)]
    reduce: Reduce,
    widths: [usize; 2],
    d_edge: Option<usize>,
}

impl Layer for CgConv {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        let ([u, v], nodes) = (input.ends(self.widths)?, input.hop.num_dst());
        let z =
            input.features_as_set(self.d_edge)?.into_iter().fold(dst(&v).concat(src(u)), |z, own| z.concat(edge(own)));
        let out = input.reduce(z.through(&self.gate).sigmoid() * z.through(&self.value).softplus(), self.reduce)?;
        per_row(nodes, normed_rows(self.norm.as_ref(), edge(out), nodes)? + edge(v))
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Features
    }
}

shorthands!(CgConv: forward, forward_with_edges);
