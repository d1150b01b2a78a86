//! Batches of whole parts, after Chiang et al., "Cluster-GCN", 2019.

use std::sync::Arc;

use burn::tensor::{Device, TensorData};
use embergraph_error::Result;
use embergraph_graph_core::{Frame, Graph, ORIGINAL_ID};
use embergraph_kernels::{Endpoint, RawIndex};
use embergraph_tensor::DynTensor;

use crate::{
    Batches, LoaderConfig, Partition,
    loader::{Schedule, gathered},
    numbering::Numbering,
};

/// Gives the subgraph of a few parts at a time, with the edges between those parts too.
///
/// A subgraph has the config's inputs and outputs as node fields, its edge fields, and the original ids of
/// nodes and edges in [`ORIGINAL_ID`]. It costs in proportion to the edges into its nodes.
///
/// # Errors
/// Those of a [`NodeLoader`](crate::NodeLoader), and one for a partition of another number of nodes.
#[derive(Debug, Clone)]
pub struct ClusterLoader {
    graph: Arc<Graph>,
    partition: Partition,
    config: LoaderConfig,
}

fn with_ids(fields: Frame, ids: &[u32]) -> Result<Frame> {
    let data = TensorData::new(ids.iter().map(|&id| i64::from(id)).collect(), [ids.len()]);
    Ok(fields.with(ORIGINAL_ID, DynTensor::from_data(data, &Device::flex())?))
}

impl ClusterLoader {
    /// For a graph of one node type. The config's batch size counts parts.
    pub fn new(graph: &Graph, partition: &Partition, config: &LoaderConfig) -> Result<Self> {
        partition.check_nodes(graph.num_nodes_of(graph.only_node_type()?)?)?;
        config.check(graph)?;
        Ok(Self { graph: graph.clone().into(), partition: partition.clone(), config: config.clone() })
    }

    fn subgraph(&self, parts: &[u32]) -> Result<Graph> {
        let nodes = Vec::from_iter(parts.iter().flat_map(|&part| self.partition.nodes_of(part as usize)).copied());
        let numbering = Numbering::new(&nodes, 0, self.graph.num_nodes());
        let (mut builder, mut frames) = (Graph::builder().nodes(self.graph.only_node_type()?, nodes.len()), Vec::new());
        for relation in self.graph.relations() {
            let (edges, [mut src, mut dst, mut ids]) = (relation.edge_list(), [const { Vec::new() }; 3]);
            for (to, node) in (0..).zip(nodes.iter().map(|&node| node as usize)) {
                for (&from, &edge) in
                    edges.neighbors_at(Endpoint::Dst, node).iter().zip(edges.edges_at(Endpoint::Dst, node))
                {
                    if let Some(from) = numbering.get(from) {
                        src.push(from);
                        dst.push(to);
                        ids.push(edge);
                    }
                }
            }
            builder = builder.edges(relation.name(), src, dst);
            frames
                .push((relation.name(), with_ids(gathered(relation.edata(), &self.config.edge_fields, &ids)?, &ids)?));
        }
        let (mut subgraph, names) = (builder.build()?, [&self.config.inputs[..], &self.config.outputs].concat());
        subgraph.ndata_mut().update(with_ids(gathered(self.graph.ndata(), &names, &nodes)?, &nodes)?)?;
        frames.into_iter().try_for_each(|(name, fields)| subgraph.edata_of_mut(name)?.update(fields))?;
        Ok(subgraph)
    }

    /// The subgraphs of the epoch with this number.
    pub fn epoch(&self, number: usize) -> Result<Batches<Graph>> {
        let parts = (0..self.partition.num_parts() as u32).collect();
        let (schedule, loader, config) =
            (Schedule::new(&parts, &self.config, number), self.clone(), self.config.clone());
        let count = schedule.num_batches();
        let make = move |index: usize| loader.subgraph(schedule.batch(index).0);
        Batches::new(count, config.prefetch, make, move |mut graph: Graph| {
            config.deliver(graph.frames_mut()).map(|()| graph)
        })
    }
}
