use embergraph_error::Result;
use embergraph_kernels::{Edges, Endpoint, RawIndex, Reduce, Topology, ops};
use embergraph_tensor::Features;

use crate::{Graph, RelationKey};

/// The nodes of one type, or the edges of one relation, grouped by the graph of a batch that they
/// belong to. A graph that is no batch is one group.
///
/// # Errors
/// [`Rows`](embergraph_error::Error::Rows) for a tensor that lacks one row for each node, edge or graph, and
/// [`Kind`](embergraph_error::Error::Kind) unless it is of floats.
#[derive(Debug, Clone, Copy)]
pub struct Readout<'g>(&'g Topology);

impl Readout<'_> {
    /// From a row for each node or edge to a row for each graph. An empty graph gets 0.
    pub fn reduce<T: Features>(&self, reduce: Reduce, rows: T) -> Result<T> {
        ops::aggregate_edges(self.0, reduce, rows)
    }

    /// The softmax of `rows` within each graph, for each feature apart.
    pub fn softmax<T: Features>(&self, rows: T) -> Result<T> {
        ops::edge_softmax(self.0, Endpoint::Dst, rows)
    }

    /// From a row for each graph to a row for each node or edge.
    pub fn broadcast<T: Features>(&self, per_graph: T) -> Result<T> {
        ops::gather(self.0, Endpoint::Dst, per_graph)
    }

    /// The number of nodes or edges in each graph.
    pub fn counts(&self) -> Vec<usize> {
        self.0.degrees(Endpoint::Dst).collect()
    }
}

/// An edge from each node or edge to its graph, for expressions.
impl Edges for Readout<'_> {
    fn topology(&self) -> Result<&Topology> {
        Ok(self.0)
    }
}

impl Graph {
    /// The nodes of the only node type, by graph.
    pub fn readout_nodes(&self) -> Result<Readout<'_>> {
        self.readout_nodes_of(self.only_node_type()?)
    }

    /// The nodes of one type, by graph.
    pub fn readout_nodes_of(&self, node_type: &str) -> Result<Readout<'_>> {
        Ok(Readout(self.node_membership(self.node_type(node_type)?)))
    }

    /// The edges of the only relation, by graph.
    pub fn readout_edges(&self) -> Result<Readout<'_>> {
        self.readout_edges_of(())
    }

    /// The edges of one relation, by graph.
    pub fn readout_edges_of(&self, key: impl RelationKey) -> Result<Readout<'_>> {
        Ok(Readout(self.edge_membership(key.position_in(self)?)))
    }
}
