//! Batches of nodes.

use std::sync::Arc;

use embergraph_error::Result;
use embergraph_kernels::Id;

use crate::{Batches, Block, LoaderConfig, NeighborSampler, loader::Schedule};

/// Cuts nodes into batches, and gives the blocks of each with the fields that they need.
///
/// ```
/// use embergraph::{
///     prelude::*,
///     sampling::{LoaderConfig, NeighborSampler, NodeLoader},
/// };
///
/// let club = NodeDataset::karate_club(&Device::flex());
/// let loader = NodeLoader::new(&NeighborSampler::new(&club.graph, [5])?, 0..20, &LoaderConfig::new(8))?;
/// let sizes = loader.epoch(0)?.map(|blocks| Ok(blocks?[0].dst_ids()?.len()));
/// assert_eq!(sizes.collect::<embergraph::Result<Vec<_>>>()?, [8, 8, 4]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node or edge that is not there,
/// [`UnknownType`](embergraph_error::Error::UnknownType) for a name that the graph lacks,
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) where one of several types or relations must be named,
/// [`MissingField`](embergraph_error::Error::MissingField) for a field of the config that the graph lacks, and
/// [`Setting`](embergraph_error::Error::Setting) for a batch size of 0.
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
            blocks.iter_mut().try_for_each(|block| config.deliver(block.graph.frames_mut())).map(|()| blocks)
        })
    }
}
