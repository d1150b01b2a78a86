use std::sync::OnceLock;

use burn::tensor::Device;
use embergraph_kernels::{Edges, Error, Id, Result, Topology};

use crate::{Frame, FrameMut, GraphBuilder, Relation, RelationKey, RelationMut};

#[doc(hidden)]
pub const DEFAULT_NODE_TYPE: &str = "_N";
/// What the name of a block's destinations adds to that of their node type.
#[doc(hidden)]
pub const DESTINATIONS: &str = "/dst";
pub(crate) const DEFAULT_RELATION: &str = "_E";

/// A directed multigraph with node types, relations between them, and a [`Frame`] for each.
///
/// Nodes are numbered from 0 within their type, and edges within their relation in the order in
/// which they were added. Where a graph has one node type or one relation, calls need not name it.
/// A clone is cheap and independent: it shares tensors and indices until either side changes.
///
/// ```
/// use embergraph::prelude::*;
///
/// let mut g = Graph::from_edges(3, [(0, 1), (1, 2)])?;
/// g.ndata_mut().set("h", Tensor::<2>::ones([3, 8], &Device::flex()))?;
/// g.add_edge(2, 0)?;
///
/// let part = g.node_subgraph([2, 0])?;
/// assert_eq!((part.edges()?, part.ndata().get::<2>("h")?.dims()), (vec![(0, 1)], [2, 8]));
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`UnknownType`](embergraph_kernels::Error::UnknownType) for a name that the graph lacks,
/// [`Ambiguous`](embergraph_kernels::Error::Ambiguous) where one of several types or relations must be named,
/// [`IdOutOfRange`](embergraph_kernels::Error::IdOutOfRange) for a node or edge that is not there,
/// [`DuplicateId`](embergraph_kernels::Error::DuplicateId) where ids must be distinct, and
/// [`TooMany`](embergraph_kernels::Error::TooMany) past `u32::MAX` nodes or edges.
/// [`BetweenTypes`](embergraph_kernels::Error::BetweenTypes) from a transform that needs one node type,
/// [`Mismatch`](embergraph_kernels::Error::Mismatch) where graphs or fields that are joined differ, and
/// [`Batched`](embergraph_kernels::Error::Batched) for a change that a batch cannot take. After an error the graph
/// is as it was.
#[derive(Clone)]
pub struct Graph {
    pub(crate) nodes: Vec<NodeSet>,
    pub(crate) edges: Vec<EdgeSet>,
    /// The number of graphs, if this is a batch.
    pub(crate) batch_size: Option<usize>,
    /// What `ndata` and `edata` return where the graph has no single frame for them.
    stand_ins: [Frame; 2],
}

#[derive(Clone)]
pub(crate) struct NodeSet {
    pub name: String,
    pub frame: Frame,
    /// An edge from each node to its graph. Always set in a batch, and elsewhere on first use.
    pub membership: OnceLock<Topology>,
}

#[derive(Clone)]
pub(crate) struct EdgeSet {
    pub name: String,
    /// The positions of the source and destination types.
    pub types: [usize; 2],
    pub topology: Topology,
    pub frame: Frame,
    /// As for nodes, always on first use.
    pub membership: OnceLock<Topology>,
}

impl NodeSet {
    pub fn new(name: &str, frame: Frame) -> Self {
        Self { name: name.into(), frame, membership: OnceLock::new() }
    }

    pub fn count(&self) -> usize {
        self.frame.num_rows()
    }
}

impl EdgeSet {
    pub fn new(name: &str, types: [usize; 2], topology: Topology) -> Self {
        let frame = Frame::blank(topology.num_edges());
        Self { name: name.into(), types, topology, frame, membership: OnceLock::new() }
    }

    /// The same relation with other edges.
    pub fn with_edges(&self, topology: Topology, frame: Frame) -> Self {
        Self { frame, ..Self::new(&self.name, self.types, topology) }
    }

    pub fn is_within_a_type(&self) -> bool {
        self.types[0] == self.types[1]
    }
}

impl Graph {
    /// A graph of one node type, from each edge's source and destination.
    pub fn from_edges<I: Id>(num_nodes: usize, edges: impl IntoIterator<Item = (I, I)>) -> Result<Self> {
        let (src, dst): (Vec<I>, Vec<I>) = edges.into_iter().unzip();
        Self::new(num_nodes, src, dst)
    }

    /// A graph of one node type with the edges `src[i] -> dst[i]`.
    pub fn new(num_nodes: usize, src: impl IntoIterator<Item: Id>, dst: impl IntoIterator<Item: Id>) -> Result<Self> {
        let relation = (DEFAULT_NODE_TYPE, DEFAULT_RELATION, DEFAULT_NODE_TYPE);
        Self::builder().nodes(DEFAULT_NODE_TYPE, num_nodes).edges(relation, src, dst).build()
    }

    /// A graph with the edges `src[i] -> dst[i]` from the node type `"src"` to the type `"dst"`.
    pub fn bipartite(
        num_src: usize,
        num_dst: usize,
        src: impl IntoIterator<Item: Id>,
        dst: impl IntoIterator<Item: Id>,
    ) -> Result<Self> {
        let nodes = Self::builder().nodes("src", num_src).nodes("dst", num_dst);
        nodes.edges(("src", DEFAULT_RELATION, "dst"), src, dst).build()
    }

    /// As [`Self::new`] where the two counts are equal, and else as [`Self::bipartite`]. The edges are shared.
    #[doc(hidden)]
    pub fn of_topology(topology: Topology) -> Self {
        let types = match (topology.num_src(), topology.num_dst()) {
            (num_src, num_dst) if num_src == num_dst => vec![(DEFAULT_NODE_TYPE, num_src)],
            (num_src, num_dst) => vec![("src", num_src), ("dst", num_dst)],
        };
        let edges = EdgeSet::new(DEFAULT_RELATION, [0, types.len() - 1], topology);
        let nodes = types.into_iter().map(|(name, count)| NodeSet::new(name, Frame::blank(count)));
        Self::assemble(nodes.collect(), vec![edges], None)
    }

    /// Starts a graph with named node types and relations.
    pub fn builder() -> GraphBuilder {
        GraphBuilder::default()
    }

    pub(crate) fn assemble(nodes: Vec<NodeSet>, edges: Vec<EdgeSet>, batch_size: Option<usize>) -> Self {
        let mut graph = Self { nodes, edges, batch_size, stand_ins: Default::default() };
        let (types, relations) = (graph.node_type_labels(), graph.relation_labels());
        let label = |what: &str, all: &[String], index: usize| match all.len() {
            1 => format!("the {what}"),
            _ => format!("the {what} {}", all[index]),
        };
        for (index, set) in graph.nodes.iter_mut().enumerate() {
            set.frame = std::mem::take(&mut set.frame).labelled(&label("nodes", &types, index));
        }
        for (index, set) in graph.edges.iter_mut().enumerate() {
            set.frame = std::mem::take(&mut set.frame).labelled(&label("edges", &relations, index));
        }
        graph.stand_ins = [Frame::ambiguous("node type", types), Frame::ambiguous("relation", relations)];
        graph
    }

    /// The number of nodes of all types.
    pub fn num_nodes(&self) -> usize {
        self.nodes.iter().map(NodeSet::count).sum()
    }

    /// The number of nodes of one type.
    pub fn num_nodes_of(&self, node_type: &str) -> Result<usize> {
        Ok(self.nodes[self.node_type(node_type)?].count())
    }

    /// The number of edges of all relations.
    pub fn num_edges(&self) -> usize {
        self.edges.iter().map(|set| set.topology.num_edges()).sum()
    }

    /// The node types, in the order in which they were declared.
    pub fn node_types(&self) -> impl ExactSizeIterator<Item = &str> {
        self.nodes.iter().map(|set| set.name.as_str())
    }

    /// The relations, in the order in which they were declared.
    pub fn relations(&self) -> impl ExactSizeIterator<Item = Relation<'_>> {
        (0..self.edges.len()).map(|index| Relation { graph: self, index })
    }

    /// One relation: by its name, by `(source type, name, destination type)`, or `()` for the only one.
    pub fn relation(&self, key: impl RelationKey) -> Result<Relation<'_>> {
        Ok(Relation { index: key.position_in(self)?, graph: self })
    }

    /// One relation, to change it or pass messages along it.
    pub fn relation_mut(&mut self, key: impl RelationKey) -> Result<RelationMut<'_>> {
        Ok(RelationMut { index: key.position_in(self)?, graph: self })
    }

    /// The fields of the only node type. With several types it is empty and refuses every access.
    pub fn ndata(&self) -> &Frame {
        if let [only] = &self.nodes[..] { &only.frame } else { &self.stand_ins[0] }
    }

    /// [`Self::ndata`], for writing.
    pub fn ndata_mut(&mut self) -> FrameMut<'_> {
        FrameMut(if let [only] = &mut self.nodes[..] { &mut only.frame } else { &mut self.stand_ins[0] })
    }

    /// The fields of the only relation. With several relations it is empty and refuses every access.
    pub fn edata(&self) -> &Frame {
        if let [only] = &self.edges[..] { &only.frame } else { &self.stand_ins[1] }
    }

    /// [`Self::edata`], for writing.
    pub fn edata_mut(&mut self) -> FrameMut<'_> {
        FrameMut(if let [only] = &mut self.edges[..] { &mut only.frame } else { &mut self.stand_ins[1] })
    }

    /// The fields of one node type.
    pub fn ndata_of(&self, node_type: &str) -> Result<&Frame> {
        Ok(&self.nodes[self.node_type(node_type)?].frame)
    }

    /// [`Self::ndata_of`], for writing.
    pub fn ndata_of_mut(&mut self, node_type: &str) -> Result<FrameMut<'_>> {
        let index = self.node_type(node_type)?;
        Ok(FrameMut(&mut self.nodes[index].frame))
    }

    /// The fields of one relation.
    pub fn edata_of(&self, key: impl RelationKey) -> Result<&Frame> {
        Ok(self.relation(key)?.edata())
    }

    /// [`Self::edata_of`], for writing.
    pub fn edata_of_mut(&mut self, key: impl RelationKey) -> Result<FrameMut<'_>> {
        let index = key.position_in(self)?;
        Ok(FrameMut(&mut self.edges[index].frame))
    }

    /// The same graph with every field on `device`. The edges belong to no device.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        let mut moved = self.clone();
        let edge_frames = moved.edges.iter_mut().map(|set| &mut set.frame);
        for frame in moved.nodes.iter_mut().map(|set| &mut set.frame).chain(edge_frames) {
            *frame = frame.to_device(device)?;
        }
        Ok(moved)
    }

    /// Where the fields that the graph makes itself go: beside the user's, or else on the CPU.
    pub(crate) fn device(&self) -> Device {
        let mut frames = self.nodes.iter().map(|set| &set.frame).chain(self.edges.iter().map(|set| &set.frame));
        frames.find_map(Frame::device).unwrap_or_else(Device::flex)
    }

    #[doc(hidden)]
    pub fn node_type(&self, name: &str) -> Result<usize> {
        self.node_types()
            .position(|known| known == name)
            .ok_or_else(|| Error::unknown_type("node type", format!("{name:?}"), self.node_type_labels()))
    }

    #[doc(hidden)]
    pub fn only_node_type(&self) -> Result<&str> {
        self.ndata().check_unambiguous()?;
        Ok(&self.nodes[0].name)
    }

    pub(crate) fn node_type_labels(&self) -> Vec<String> {
        self.node_types().map(|name| format!("{name:?}")).collect()
    }

    pub(crate) fn relation_labels(&self) -> Vec<String> {
        self.relations().map(|relation| relation.label()).collect()
    }
}

impl Edges for Graph {
    fn topology(&self) -> Result<&Topology> {
        Ok(&self.relation(())?.set().topology)
    }
}
