//! Exact inference, one layer for all nodes and then the next.

use std::{collections::BTreeMap, ops::Range};

use burn::tensor::{Device, Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::{RawIndex, Selection, ops};
use embergraph_store::Spill;

use crate::{Batches, Block, LoaderConfig, NeighborSampler, loader::fetched};

type Tables = BTreeMap<String, Tensor<2>>;

/// Cuts `0..count` into at least one run. The `cost` of a run's nodes passes `budget` only where it has one node.
pub fn runs(count: usize, budget: usize, cost: impl Fn(usize) -> usize) -> Vec<Range<usize>> {
    let (mut runs, mut start, mut spent) = (Vec::new(), 0, 0);
    for node in 0..count {
        let own = cost(node);
        if spent + own > budget && node > start {
            runs.push(start..node);
            (start, spent) = (node, 0);
        }
        spent += own;
    }
    runs.push(start..count);
    runs
}

/// Runs layers over all edges of a graph, a few nodes at a time.
///
/// Each layer's output is kept for the next: in memory up to 32 MB, and past that in an unnamed file in the
/// temporary folder, which is mapped. Memory therefore depends on the batches and not on the graph.
///
/// # Errors
/// [`Shape`](embergraph_error::Error::Shape) or [`Rows`](embergraph_error::Error::Rows) for an input or a
/// layer's output with other rows than nodes, [`Write`](embergraph_error::Error::Write) when the temporary folder
/// is full, and whatever a layer returns.
#[derive(Debug, Clone)]
#[must_use]
pub struct Layerwise {
    sampler: NeighborSampler,
    config: LoaderConfig,
}

impl Layerwise {
    /// The nodes and edges in a batch unless [`Self::with_batch_size`] says otherwise.
    pub const BATCH_SIZE: usize = 1 << 16;

    /// For the graph of `sampler`, with its edge weights but neither its fan-outs nor its chances. The layers
    /// run on `device`.
    pub fn new(sampler: &NeighborSampler, device: &Device) -> Self {
        let mut sampler = NeighborSampler { layers: 1, ..sampler.clone() };
        sampler.plans.iter_mut().for_each(|plan| (plan.fanouts, plan.chances) = (vec![NeighborSampler::ALL], None));
        Self { sampler, config: LoaderConfig::new(Self::BATCH_SIZE).with_device(&device.clone().without_autodiff()) }
    }

    /// The most nodes and edges, together, in a batch. A node with more edges is a batch by itself.
    pub fn with_batch_size(mut self, batch_size: usize) -> Self {
        self.config.batch_size = batch_size;
        self
    }

    /// Edge fields to gather for each block.
    pub fn with_edge_fields(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        Self { config: self.config.with_edge_fields(names), ..self }
    }

    /// From `x`, with a row for each node of the only type, to the output of the last of `layers`, on the CPU.
    /// `layer` gets a layer's number, a block and the rows of its sources, and gives those of its destinations.
    pub fn run(
        &self,
        x: Tensor<2>,
        layers: usize,
        mut layer: impl FnMut(usize, &Block, Tensor<2>) -> Result<Tensor<2>>,
    ) -> Result<Tensor<2>> {
        let name = self.sampler.graph.only_node_type()?;
        let only = |mut tables: Tables| tables.remove(name).expect("each layer gives the only type");
        let typed = |depth: usize, block: &Block, x: Tables| Ok([(name.into(), layer(depth, block, only(x))?)].into());
        self.run_typed([(name.into(), x)].into(), layers, typed).map(only)
    }

    /// [`Self::run`] with a tensor for each node type, as `HeteroConv` takes and gives them.
    pub fn run_typed(
        &self,
        mut x: Tables,
        layers: usize,
        mut layer: impl FnMut(usize, &Block, Tables) -> Result<Tables>,
    ) -> Result<Tables> {
        let graph = &self.sampler.graph;
        self.config.check(graph)?;
        for depth in 0..layers {
            for (name, table) in &x {
                let shape = [graph.num_nodes_of(name)?, table.dims()[1]];
                ops::check_shape("Layerwise", "the input", &table.clone().into(), &shape)?;
            }
            let mut outputs = Tables::new();
            for name in graph.node_types() {
                let mut spill: Option<Spill> = None;
                for batch in self.batches(name, &x)? {
                    let (block, rows) = batch?;
                    let Some(rows) = layer(depth, &block, rows)?.remove(name) else { continue };
                    let (wanted, [found, width]) = (block.dst_ids_of(name)?.len(), rows.dims());
                    if found != wanted {
                        return Err(Error::shape("Layerwise", "a layer's output", &[wanted, width], &[found, width]));
                    }
                    spill.get_or_insert_default().push(rows.into())?;
                }
                outputs.extend(spill.map(Spill::finish).transpose()?.map(|rows| (name.into(), rows)));
            }
            x = outputs;
        }
        Ok(x)
    }

    /// The blocks for the nodes of one type, each with the rows of its sources.
    fn batches(&self, node_type: &str, x: &Tables) -> Result<Batches<(Block, Tables)>> {
        let graph = &self.sampler.graph;
        let reaching = graph.relations().filter(|relation| relation.name().2 == node_type);
        let offsets = Vec::from_iter(reaching.map(|relation| relation.edge_list().incoming().offsets));
        let cost = |node: usize| 1 + offsets.iter().map(|offsets| offsets[node + 1] - offsets[node]).sum::<usize>();
        let runs = runs(graph.num_nodes_of(node_type)?, self.config.batch_size, cost);
        let (count, this, config, node_type, x) =
            (runs.len(), self.clone(), self.config.clone(), node_type.to_owned(), x.clone());
        let make = move |index: usize| {
            let blocks = this.sampler.request().seeds_of(&node_type, runs[index].clone())?.sample(0)?;
            let block = this.config.gather(blocks)?.remove(0);
            let rows = |(name, table): (&String, &Tensor<2>)| {
                let ids = Selection::new("row", block.src_ids_of(name)?, table.dims()[0])?;
                Ok((name.clone(), ops::rows::gather(table.clone().without_autodiff().into(), &ids)?.typed()?))
            };
            let rows = x.iter().map(rows).collect::<Result<Tables>>()?;
            Ok((block, rows))
        };
        Batches::new(count, config.prefetch, make, move |(mut block, rows): (Block, Tables)| {
            config.deliver(block.graph.frames_mut())?;
            let sent = |(name, rows): (String, Tensor<2>)| {
                let rows = config.device.iter().try_fold(rows.into(), fetched)?;
                Ok((name, rows.typed()?))
            };
            Ok((block, rows.into_iter().map(sent).collect::<Result<Tables>>()?))
        })
    }
}
