//! From and to graphs. The index arrays are shared, not copied.

use burn::tensor::TensorCreationOptions;
use embergraph_error::Result;
use embergraph_graph_core::Graph;
use embergraph_kernels::{Edges, Endpoint, Topology};
use embergraph_tensor::{DynTensor, Unchecked};

use super::ones;
use crate::{SparseMatrix, entries::Pattern};

/// Which nodes an edge's column marks in an incidence matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Incidence {
    /// 1 at its destination.
    In,
    /// 1 at its source.
    Out,
    /// -1 at its source and 1 at its destination, within one node type. A loop's column is empty.
    Both,
}

impl SparseMatrix {
    /// `[sources, destinations]` with a 1 for each edge, in id order, on a device or with
    /// `(device, dtype)`. Its transpose times `x` sums `x` over each node's incoming edges.
    pub fn adjacency<G: Edges>(graph: &G, options: impl Into<TensorCreationOptions>) -> Result<Self> {
        let edges = graph.topology()?;
        Self::new(Pattern::new(edges.reversed()), ones(edges.num_edges(), options)?)
    }

    /// `[nodes, edges]`, on a device or with `(device, dtype)`.
    pub fn incidence<G: Edges>(graph: &G, kind: Incidence, options: impl Into<TensorCreationOptions>) -> Result<Self> {
        let edges = graph.topology()?;
        let end = match kind {
            Incidence::In => Endpoint::Dst,
            Incidence::Out => Endpoint::Src,
            Incidence::Both => return Self::oriented_incidence(edges, options.into()),
        };
        Self::new(Pattern::new(edges.edges_to(end)), ones(edges.num_edges(), options)?)
    }

    fn oriented_incidence(edges: &Topology, options: TensorCreationOptions) -> embergraph_error::Result<Self> {
        let shape = [edges.check_square("an oriented incidence matrix")?, edges.num_edges()];
        let kept = Vec::from_iter(edges.non_loops());
        let nodes =
            [edges.src(), edges.dst()].into_iter().flat_map(|ends| kept.iter().map(|&edge| ends[edge as usize]));
        let ones = DynTensor::from(ones(kept.len(), options)?);
        let pattern = Topology::of_entries(shape, nodes.collect(), kept.repeat(2))?;
        Self::new(Pattern::new(pattern), DynTensor::cat(vec![ones.clone().negated(), ones]))
    }
}

impl<const D: usize> SparseMatrix<D> {
    /// The graph with an edge from the row to the column of each entry, and the values as the edge
    /// field `weights`. It is bipartite unless the matrix is square.
    pub fn to_graph(&self, weights: &str) -> Result<Graph> {
        let mut graph = Graph::of_topology(self.topology().reversed());
        graph.edata_mut().set(weights, self.values())?;
        Ok(graph)
    }
}
