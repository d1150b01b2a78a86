//! Lee, Lee and Kang, "Self-Attention Graph Pooling", 2019.

use embergraph_graph_core::Graph;

use super::top_k::{Pooled, TopKPooling, TopKPoolingConfig};
use crate::{
    conv::{GraphConv, GraphConvConfig},
    kit::*,
};

/// The settings of a [`SagPooling`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct SagPoolingConfig {
    /// The width of the input.
    pub d_input: usize,
    /// The share of each graph's nodes that stays, rounded up, or from 1 on their whole number.
    #[config(default = 0.5)]
    pub ratio: f64,
    /// With it, the scores are a softmax over each graph, and in place of the ratio's nodes those above it stay, or
    /// else the best.
    pub min_score: Option<f64>,
    /// What the output is multiplied by.
    #[config(default = 1.0)]
    pub multiplier: f64,
    /// The seed of the weights. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl SagPoolingConfig {
    /// Makes the layer, with a [`GraphConv`] for the scores.
    pub fn init(&self, device: &Device) -> SagPooling {
        self.init_with(
            GraphConvConfig::new(self.d_input, 1).with_seed(self.seed.map(|seed| !seed)).init(device),
            device,
        )
    }

    /// Makes the layer around `scorer`, which gives each node one number.
    pub fn init_with<L: Module + Layer>(&self, scorer: L, device: &Device) -> SagPooling<L> {
        let Self { ratio, min_score, multiplier, seed, .. } = *self;
        SagPooling {
            scorer,
            pooling: TopKPoolingConfig { d_input: 1, ratio, min_score, multiplier, seed }.init(device),
        }
    }
}

/// A [`TopKPooling`] whose scores come from a graph layer, and so from the neighbours too.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
#[doc(alias = "SAGPooling")]
pub struct SagPooling<L: Module = GraphConv> {
    scorer: L,
    pooling: TopKPooling,
}

impl<L: Module + Layer> SagPooling<L> {
    /// Pools `x`, which is `[nodes, d_input]`, on one graph or a batch.
    pub fn forward(&self, graph: &Graph, x: Tensor<2>) -> Result<Pooled> {
        self.pooling.forward_by(graph, x.clone(), self.scorer.apply(Inputs::new(graph, x)?)?)
    }
}
