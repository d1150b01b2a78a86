//! The edges that one layer runs on.

use std::{
    collections::BTreeMap,
    sync::{Arc, OnceLock},
};

use burn::tensor::Tensor;
use embergraph_error::{Error, Result};
use embergraph_graph_core::{
    BlockEdges, BlockGraph, Frame, Graph, RelationKey, Relations, Sampling, TypedEdges, block_of,
};
use embergraph_kernels::{Destinations, Edges, Origin, Selection, Topology, ops};
use embergraph_tensor::Features;

use crate::draw::edge_ids_at;

/// The nodes of one type in a block.
#[derive(Debug, Clone)]
pub(crate) struct Nodes {
    pub sources: Arc<[u32]>,
    pub num_dst: usize,
}

/// The original ids of one relation's edges. They are looked up when first asked for, since that takes as
/// many reads from all over the index as the sources did, and most models never ask.
#[derive(Debug)]
pub(crate) struct EdgeIds {
    places: Vec<u32>,
    ids: OnceLock<Vec<u32>>,
}

impl EdgeIds {
    pub fn at(places: Vec<u32>) -> Self {
        Self { places, ids: OnceLock::new() }
    }

    pub fn known(ids: Vec<u32>) -> Self {
        Self { places: Vec::new(), ids: ids.into() }
    }

    pub fn among(&self, whole: &Topology) -> &[u32] {
        self.ids.get_or_init(|| edge_ids_at(whole, &self.places))
    }
}

/// A bipartite graph from the nodes that a layer reads to those that it computes.
///
/// The destinations of each type are its first sources. A layer takes a block in place of a graph, with a
/// row for each source, and gives a row for each destination. Layers that divide by degrees use those of the
/// whole graph, so with all neighbours the result is the whole graph's.
///
/// # Errors
/// [`UnknownType`](embergraph_error::Error::UnknownType) for a name that the graph lacks,
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) where one of several types or relations must be named.
#[derive(Debug, Clone)]
pub struct Block {
    pub(crate) graph: BlockGraph,
    /// What was sampled, for the names of its types.
    pub(crate) whole: Arc<Graph>,
    pub(crate) nodes: Vec<Nodes>,
    pub(crate) edge_ids: Vec<Arc<EdgeIds>>,
}

impl Block {
    /// `edges` and `edge_ids` are for each relation of `whole`.
    pub(crate) fn new(
        whole: &Arc<Graph>,
        nodes: Vec<Nodes>,
        edges: Vec<(Topology, Origin)>,
        edge_ids: Vec<Arc<EdgeIds>>,
    ) -> Self {
        let counts = Vec::from_iter(nodes.iter().map(|set| [set.sources.len(), set.num_dst]));
        Self { graph: block_of(whole, &counts, edges), whole: whole.clone(), nodes, edge_ids }
    }

    /// Its relations and fields, for `HeteroConv`, `HgtConv` and message passing.
    pub fn graph(&self) -> &BlockGraph {
        &self.graph
    }

    /// The original ids of the sources of the only node type.
    pub fn src_ids(&self) -> Result<&[u32]> {
        self.src_ids_of(self.whole.only_node_type()?)
    }

    /// The original ids of the sources of one type.
    pub fn src_ids_of(&self, node_type: &str) -> Result<&[u32]> {
        Ok(&self.nodes[self.whole.node_type(node_type)?].sources)
    }

    /// The original ids of the destinations of the only node type.
    pub fn dst_ids(&self) -> Result<&[u32]> {
        self.dst_ids_of(self.whole.only_node_type()?)
    }

    /// The original ids of the destinations of one type.
    pub fn dst_ids_of(&self, node_type: &str) -> Result<&[u32]> {
        let Nodes { sources, num_dst } = &self.nodes[self.whole.node_type(node_type)?];
        Ok(&sources[..*num_dst])
    }

    /// The original ids of the edges of the only relation.
    pub fn edge_ids(&self) -> Result<&[u32]> {
        self.edge_ids_of(())
    }

    /// The original ids of the edges of one relation, which is named as in the whole graph.
    pub fn edge_ids_of(&self, relation: impl RelationKey) -> Result<&[u32]> {
        let position = relation.position_in(&self.whole)?;
        let relation = self.whole.relations().nth(position).expect("the graph gave this position");
        Ok(self.edge_ids[position].among(relation.edge_list()))
    }

    /// The fields that a loader gathered for the sources of the only node type.
    pub fn src_data(&self) -> Result<&Frame> {
        self.graph.src_data_of(self.whole.only_node_type()?)
    }

    /// The fields that a loader gathered for the destinations of the only node type.
    pub fn dst_data(&self) -> Result<&Frame> {
        self.graph.dst_data_of(self.whole.only_node_type()?)
    }

    /// The sources' field `name` by node type, for those types that have it: what `HeteroConv` takes.
    pub fn src_features(&self, name: &str) -> Result<BTreeMap<String, Tensor<2>>> {
        let mut features = BTreeMap::new();
        for node_type in self.whole.node_types() {
            let frame = self.graph.src_data_of(node_type)?;
            if frame.contains(name) {
                features.insert(node_type.into(), frame.get(name)?);
            }
        }
        Ok(features)
    }

    /// From `[nodes, ..]` for the whole graph to `[sources, ..]`, on the same device. Gradients reach `table`,
    /// so it can hold learned embeddings. A table with another number of rows is an [`Error::Rows`].
    pub fn gather_src<T: Features>(&self, table: T) -> Result<T> {
        self.gathered(self.whole.only_node_type()?, table)
    }

    /// [`Self::gather_src`] with a table for each of some node types: what `HeteroConv` takes.
    pub fn gather_src_typed(&self, tables: &BTreeMap<String, Tensor<2>>) -> Result<BTreeMap<String, Tensor<2>>> {
        tables.iter().map(|(name, table)| Ok((name.clone(), self.gathered(name, table.clone())?))).collect()
    }

    fn gathered<T: Features>(&self, node_type: &str, table: T) -> Result<T> {
        let sources = Selection::new("node", self.src_ids_of(node_type)?, self.whole.num_nodes_of(node_type)?)?;
        T::from_dyn(ops::rows::gather(table.into(), &sources)?)
    }

    /// From `[sources, ..]` to `[destinations, ..]`, which are the first rows. Another number of rows is an
    /// [`Error::Rows`].
    pub fn narrow_to_dst<T: Features>(&self, x: T) -> Result<T> {
        let first = Selection::new("row", 0..self.dst_ids()?.len(), self.src_ids()?.len())?;
        T::from_dyn(ops::rows::gather(x.into(), &first)?)
    }

    /// All edges within the only node type, each with the position of its relation as its type: what
    /// `RgcnConv` takes. O(edges).
    pub fn typed_edges(&self) -> Result<TypedEdges> {
        self.whole.only_node_type()?;
        let parts = || self.graph.relations().map(|relation| relation.edge_list());
        let types = (0u32..).zip(parts()).flat_map(|(kind, edges)| std::iter::repeat_n(kind, edges.num_edges()));
        let Nodes { sources, num_dst } = &self.nodes[0];
        let all =
            Topology::new(sources.len(), *num_dst, parts().flat_map(Topology::src), parts().flat_map(Topology::dst))?;
        let needed = "those of one, to divide by degrees";
        let degrees =
            Arc::new(move |_, _| Err(Error::layer_input("a layer", "the edges of all of a block's relations", needed)));
        let all = BlockEdges::new(all, Origin { destinations: Destinations::First, degrees, drawn: None });
        TypedEdges::new(&all, types, self.edge_ids.len())
    }

    /// The edges of the only relation with every source as a destination, for a layer that takes several
    /// hops at once, such as `SgcConv` or `Appnp`. Sample a layer for each hop, and give it this of the
    /// first block. The seeds are the first rows of its output.
    pub fn squared(&self) -> Result<BlockEdges> {
        self.whole.only_node_type()?;
        Ok(BlockEdges::of(&self.graph.relation(())?)?.expect("a block's relations are sampled").squared())
    }
}

impl Edges for Block {
    fn topology(&self) -> Result<&Topology> {
        self.graph.topology()
    }

    fn origin(&self) -> Option<&Origin> {
        self.graph.origin()
    }
}
