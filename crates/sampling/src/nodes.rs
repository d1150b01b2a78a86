//! Batches of nodes.

use std::sync::Arc;

use embergraph_kernels::{Id, Result};

use crate::{Batches, Block, LoaderConfig, NeighborSampler, loader::Schedule};

/// Cuts nodes into batches, and gives the blocks of each with the fields that they need.
#[derive(Debug, Clone)]
pub struct NodeLoader {
    sampler: NeighborSampler,
    node_type: String,
    nodes: Arc<[u32]>,
    config: LoaderConfig,
}

impl NodeLoader {
    /// For `nodes`, which are distinct, in a graph of one node type.
    pub fn new(sampler: &NeighborSampler, nodes: impl IntoIterator<Item: Id>, config: &LoaderConfig) -> Result<Self> {
        Self::of_type(sampler, sampler.graph.only_node_type()?, nodes, config)
    }

    /// For nodes of one type.
    pub fn of_type(
        sampler: &NeighborSampler,
        node_type: &str,
        nodes: impl IntoIterator<Item: Id>,
        config: &LoaderConfig,
    ) -> Result<Self> {
        config.check(&sampler.graph)?;
        let nodes =
            sampler.request().seeds_of(node_type, nodes)?.seeds.swap_remove(sampler.graph.node_type(node_type)?);
        Ok(Self { sampler: sampler.clone(), node_type: node_type.into(), nodes, config: config.clone() })
    }

    /// The batches of the epoch with this number. The last block's destinations are a batch's nodes.
    pub fn epoch(&self, number: usize) -> Result<Batches<Vec<Block>>> {
        let (schedule, loader, config) =
            (Schedule::new(&self.nodes, &self.config, number), self.clone(), self.config.clone());
        let count = schedule.num_batches();
        let make = move |index: usize| {
            let (seeds, seed) = schedule.batch(index);
            loader.config.gather(loader.sampler.request().seeds_of(&loader.node_type, seeds)?.sample(seed)?)
        };
        Batches::new(count, config.prefetch, make, move |mut blocks: Vec<Block>| {
            blocks.iter_mut().try_for_each(|block| config.deliver(&mut block.graph)).map(|()| blocks)
        })
    }
}
