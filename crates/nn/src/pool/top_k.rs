//! Gao and Ji, "Graph U-Nets", 2019.

use embergraph_graph_core::Graph;
use embergraph_kernels::{Endpoint, RawIndex, Selection};
use embergraph_tensor::DynTensor;

use crate::{
    kit::*,
    math::reshape,
    rows::Rows,
    rowwise::{length, without_part},
};

/// The nodes that a pooling layer keeps.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Pooled {
    /// They, and the edges between them, with their fields. A batch stays one.
    pub graph: Graph,
    /// Their rows, each times its score.
    pub x: Tensor<2>,
    /// The ids that they had: graph after graph, and by ratio the best first.
    pub kept: Vec<u32>,
    /// Their scores.
    pub scores: Tensor<1>,
}

/// The settings of a [`TopKPooling`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct TopKPoolingConfig {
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

impl TopKPoolingConfig {
    /// Makes the layer.
    pub fn init(&self, device: &Device) -> TopKPooling {
        let bound = (self.d_input.max(1) as f32).sqrt().recip();
        TopKPooling {
            weight: Source::new(self.seed, device).uniform([1, self.d_input], bound, device),
            config: self.clone(),
        }
    }
}

/// Keeps each graph's nodes with the highest scores `tanh(x · weight / |weight|)`, and multiplies their rows by those.
/// A tie goes to the lower id. The choice is made on the host.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct TopKPooling {
    weight: Param<Tensor<2>>,
    #[module(skip)]
    config: TopKPoolingConfig,
}

impl TopKPoolingConfig {
    fn check(&self) -> Result<()> {
        if !(self.ratio > 0.0 && (self.ratio < 1.0 || self.ratio.fract() == 0.0)) {
            return Err(Error::setting("the ratio", self.ratio, "between 0 and 1, or a whole number from 1"));
        }
        match self.min_score {
            Some(least) if !least.is_finite() => Err(Error::setting("min_score", least, "finite")),
            _ => Ok(()),
        }
    }

    /// Those of one graph's `nodes` that stay.
    fn chosen(&self, nodes: &[u32], scores: &[f64]) -> Vec<u32> {
        let (score, mut nodes) = (|node: &u32| scores[*node as usize], nodes.to_vec());
        if let Some(least) = self.min_score {
            let best = nodes.iter().map(score).fold(0.0, f64::max);
            nodes.retain(|node| score(node) > least || score(node) == best);
        } else {
            nodes.sort_by(|a, b| score(b).total_cmp(&score(a)));
            // In f32 as in torch, where 0.07 of 100 nodes is 7.
            let count =
                if self.ratio < 1.0 { (self.ratio as f32 * nodes.len() as f32).ceil().into() } else { self.ratio };
            nodes.truncate(count as usize);
        }
        nodes
    }
}

impl TopKPooling {
    /// Pools `x`, which is `[nodes, d_input]`, on one graph or a batch.
    pub fn forward(&self, graph: &Graph, x: Tensor<2>) -> Result<Pooled> {
        self.forward_by(graph, x.clone(), x)
    }

    /// Pools `x` of any width, and takes the scores from `by`.
    pub fn forward_by(&self, graph: &Graph, x: Tensor<2>, by: Tensor<2>) -> Result<Pooled> {
        self.config.check()?;
        let (readout, nodes, width) = (graph.readout_nodes()?, graph.num_nodes(), x.dims()[1]);
        let checked =
            |rows: Tensor<2>, width: usize| Rows::Dense(rows).checked("pooling", "the input", [nodes, width])?.dense();
        let (x, by, weight) = (checked(x, width)?, checked(by, self.config.d_input)?, param(&self.weight).flatten());
        let scores: Tensor<2> = match self.config.min_score {
            Some(_) => edge(by).dot(weight).softmax().per_edge(&readout).map_err(without_part),
            None => per_row(nodes, (edge(by).dot(&weight) / length(&weight, x.dtype())).tanh()),
        }?;
        let (found, members) =
            (Vec::from_iter(DynTensor::from(scores.clone()).into_data().iter::<f64>()), readout.topology()?);
        if let Some(node) = found.iter().position(|score| score.is_nan()) {
            return Err(Error::not_finite("a score for pooling", f64::NAN, format!("at node {node}")));
        }
        let of_graph = |graph: usize| self.config.chosen(members.edges_at(Endpoint::Dst, graph), &found);
        let kept = Selection::new("node", (0..graph.batch_size()).flat_map(of_graph), nodes)?;
        let (scores, count) = (ops::rows::gather(scores.into(), &kept)?, kept.ids().len());
        let x = per_row(count, edge(ops::rows::gather(x.into(), &kept)?) * (edge(&scores) * self.config.multiplier))?;
        let scores = reshape::<2, 1>(scores.typed()?, [count])?;
        Ok(Pooled { graph: graph.node_subgraph(kept.ids())?, x, kept: kept.ids().into(), scores })
    }
}
