//! Where samples come from.

use std::sync::Arc;

use burn::optim::GradientsParams;
use embergraph_error::Result;
use embergraph_sampling::LoaderConfig;

use crate::{
    Network,
    edges::{Hop, SourceRows},
};

/// What a network needs to compute some nodes.
pub(crate) struct Sample {
    /// The nodes to compute. Among several ranks, they are this one's of the batch.
    pub seeds: Vec<u32>,
    /// The nodes whose rows the first layer reads.
    pub sources: Vec<u32>,
    pub features: SourceRows,
    /// The edges of each layer.
    pub hops: Vec<Hop>,
}

/// Nodes, and a row of outputs for each.
#[derive(Default)]
pub(crate) struct Outputs {
    pub nodes: Vec<u32>,
    pub values: Vec<f32>,
}

pub(crate) type Samples<'s> = Box<dyn Iterator<Item = Result<Sample>> + 's>;

/// A graph that is held by this process, or by it and other ranks. All of them make each call together.
pub(crate) trait Source {
    /// One for each batch of `nodes`, on the config's device.
    fn samples<'s>(&'s self, nodes: &Arc<[u32]>, config: &LoaderConfig, epoch: usize) -> Result<Samples<'s>>;

    /// Those of `nodes` that are held here, computed from all edges.
    fn exact(&self, network: &Network, nodes: &[u32]) -> Result<Outputs>;

    /// The sums over the ranks of a loss and its gradients.
    fn summed(&self, _: &Network, loss: f64, gradients: GradientsParams) -> Result<(f64, GradientsParams)> {
        Ok((loss, gradients))
    }

    /// Those of all ranks.
    fn joined(&self, own: Outputs) -> Result<Outputs> {
        Ok(own)
    }

    fn rank(&self) -> usize {
        0
    }

    /// By this rank to the others, so far.
    fn bytes_sent(&self) -> u64 {
        0
    }
}
