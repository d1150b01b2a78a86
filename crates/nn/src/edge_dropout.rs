//! Rong et al., "DropEdge: Towards Deep Graph Convolutional Networks on Node Classification", 2020.

use burn::{
    config::Config,
    module::Module,
    tensor::{Device, Tensor},
};
use embergraph_error::Result;
use embergraph_graph_core::Graph;
use embergraph_kernels::Edges;
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{FusedDropout, FusedDropoutConfig};

/// The settings of an [`EdgeDropout`].
#[derive(Config, Debug)]
#[non_exhaustive]
pub struct EdgeDropoutConfig {
    /// The chance that an edge is dropped: at least 0 and below 1.
    pub probability: f64,
    /// Whether, within a node type, all edges of a relation between two nodes stay or go together.
    #[config(default = false)]
    pub undirected: bool,
    /// The seed of the choices. Without one, `Device::seed` decides.
    pub seed: Option<u64>,
}

impl EdgeDropoutConfig {
    /// Makes the module.
    pub fn init(&self, device: &Device) -> EdgeDropout {
        EdgeDropout {
            dropout: FusedDropoutConfig::new(self.probability).with_seed(self.seed).init(device),
            marker: Tensor::zeros([1], device),
            undirected: self.undirected,
        }
    }
}

/// Removes random edges in training: on an autodiff device, and not after `valid` or `freeze`.
///
/// # Errors
/// Those of [every layer](crate#errors).
#[derive(Module, Debug)]
pub struct EdgeDropout {
    dropout: FusedDropout,
    /// Follows the module between devices, since a graph has none.
    marker: Tensor<1>,
    undirected: bool,
}

impl EdgeDropout {
    /// The graph with a new choice of its edges, which keep their order and their fields. O(edges).
    pub fn forward(&self, graph: &Graph) -> Result<Graph> {
        let mut kept = graph.clone();
        let Some((probability, seed)) = self.dropout.next_draw(&self.marker.device())? else { return Ok(kept) };
        let mut seeds = Xoshiro256PlusPlus::seed_from_u64(seed);
        for relation in graph.relations() {
            let (name, seed) = (relation.name(), seeds.random::<u64>());
            let is_dropped = |&(edge, (src, dst)): &(usize, (usize, usize))| {
                let pair = (src.min(dst) as u64) << 32 | src.max(dst) as u64;
                let key = if self.undirected && name.0 == name.2 { pair } else { edge as u64 };
                Xoshiro256PlusPlus::seed_from_u64(seed ^ key).random_bool(probability)
            };
            let dropped = relation.topology()?.edges().enumerate().filter(is_dropped).map(|(edge, _)| edge);
            kept.relation_mut(name)?.remove_edges(dropped)?;
        }
        Ok(kept)
    }
}
