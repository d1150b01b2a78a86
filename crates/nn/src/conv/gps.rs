//! Rampášek et al., "Recipe for a General, Powerful, Scalable Graph Transformer", 2022.

use embergraph_graph_core::Graph;

use super::within_graphs::attention_within;
use crate::{
    kit::*,
    math::column_parts,
    norm::{Norm, RowNorm, normed_rows},
};

/// The settings of a [`GpsConv`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct GpsConvConfig {
    /// The width of the input and of the output.
    pub width: usize,
    /// The number of heads, which divides the width.
    #[config(default = 1)]
    pub heads: usize,
    /// The chance that an element is dropped after each part, in training.
    #[config(default = 0.0)]
    pub dropout: f64,
    /// What comes between the two linear layers at the end.
    #[config(default = "Activation::Relu")]
    pub activation: Activation,
    /// What follows each sum.
    #[config(default = "Norm::Batch")]
    pub norm: Norm,
    /// The seed of the weights and the dropout masks. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl GpsConvConfig {
    /// Makes the layer around `local`, which keeps the width.
    pub fn init<L: Module + Layer>(&self, local: Option<L>, device: &Device) -> GpsConv<L> {
        let (mut random, width) = (Source::new(self.seed, device), self.width);
        let network = MlpConfig::new(vec![width, 2 * width, width]).with_activation(self.activation);
        GpsConv {
            local,
            projection: random.glorot_linear([width, 3 * width], true, device),
            output: random.linear([width; 2], true, device),
            network: network.with_dropout(self.dropout).with_seed(Some(random.seed())).init(device),
            local_norm: self.norm.init(width, device),
            global_norm: self.norm.init(width, device),
            last_norm: self.norm.init(width, device),
            dropout: random.dropout(self.dropout).init(device),
            heads: self.heads,
        }
    }
}

/// `h = norm(x + local(x)) + norm(x + attention(x))` and `out = norm(h + network(h))`, where each node attends to all
/// nodes of its graph.
///
/// From `[nodes, width]` to the same shape. Time and memory grow with the square of each graph's nodes.
/// [`Layer::apply`] needs [`Inputs::with_batch`], and passes on what `local` reads.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "GPSConv")]
pub struct GpsConv<L: Module> {
    local: Option<L>,
    projection: Linear,
    output: Linear,
    network: Mlp,
    local_norm: Option<RowNorm>,
    global_norm: Option<RowNorm>,
    last_norm: Option<RowNorm>,
    dropout: FusedDropout,
    heads: usize,
}

impl<L: Module + Layer> GpsConv<L> {
    /// On one graph or a batch.
    pub fn forward(&self, graph: &Graph, x: impl LayerInput) -> Result<Tensor<2>> {
        self.apply(Inputs::new(graph, x)?.with_batch(graph)?)
    }

    /// With `[edges, d_edge]` for the local layer.
    pub fn forward_with_edges(&self, graph: &Graph, x: impl LayerInput, features: Tensor<2>) -> Result<Tensor<2>> {
        self.apply(Inputs::new(graph, x)?.with_batch(graph)?.with_features(features))
    }

    fn added(&self, x: &Tensor<2>, change: Tensor<2>, norm: &Option<RowNorm>) -> Result<Tensor<2>> {
        let [nodes, _] = x.dims();
        per_row(nodes, normed_rows(norm.as_ref(), edge(x) + edge(change).through(&self.dropout), nodes)?)
    }
}

impl<L: Module + Layer> Layer for GpsConv<L> {
    fn compute(&self, input: &Inputs) -> Result<Tensor<2>> {
        input.refuse_sampled()?;
        let x = input.single(d_input(&self.projection))?.dense()?;
        let attended =
            attention_within(input.batch()?, column_parts(self.projection.transform(x.clone())?), self.heads)?;
        let mut h = self.added(&x, self.output.transform(attended)?, &self.global_norm)?;
        if let Some(local) = &self.local {
            let sent =
                input.checked("the local layer's output", local.apply(input.clone().without_batch())?, x.dims())?;
            h = add(self.added(&x, sent, &self.local_norm)?, h)?;
        }
        self.added(&h, self.network.forward(h.clone())?, &self.last_norm)
    }

    fn reads(&self, extra: Extra) -> bool {
        extra == Extra::Batch || extra != Extra::Focus && self.local.as_ref().is_some_and(|local| local.reads(extra))
    }
}
