use std::sync::OnceLock;

use burn::tensor::Device;
use embergraph_error::{Error, Result};
use embergraph_kernels::Topology;

use crate::{Frame, FrameMut, FrameRows};

/// The name of the only node type of a graph that names none.
pub const DEFAULT_NODE_TYPE: &str = "_N";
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
/// [`UnknownType`](embergraph_error::Error::UnknownType) for a name that the graph lacks,
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) where one of several types or relations must be named,
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node or edge that is not there,
/// [`DuplicateId`](embergraph_error::Error::DuplicateId) where ids must be distinct, and
/// [`TooMany`](embergraph_error::Error::TooMany) past `u32::MAX` nodes or edges.
/// [`BetweenTypes`](embergraph_error::Error::BetweenTypes) from a transform that needs one node type,
/// [`Mismatch`](embergraph_error::Error::Mismatch) where graphs or fields that are joined differ, and
/// [`Batched`](embergraph_error::Error::Batched) for a change that a batch cannot take. After an error the graph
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
    /// As [`Self::new`] where the two counts are equal, and else as [`Self::bipartite`]. The edges are shared.
    pub fn of_topology(topology: Topology) -> Self {
        let types = match (topology.num_src(), topology.num_dst()) {
            (num_src, num_dst) if num_src == num_dst => vec![(DEFAULT_NODE_TYPE, num_src)],
            (num_src, num_dst) => vec![("src", num_src), ("dst", num_dst)],
        };
        let edges = EdgeSet::new(DEFAULT_RELATION, [0, types.len() - 1], topology);
        let nodes = types.into_iter().map(|(name, count)| NodeSet::new(name, Frame::blank(count)));
        Self::assemble(nodes.collect(), vec![edges], None)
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

    /// The frame of each node type and then of each relation, for writing.
    pub fn frames_mut(&mut self) -> impl Iterator<Item = FrameMut<'_>> {
        let edge_frames = self.edges.iter_mut().map(|set| &mut set.frame);
        self.nodes.iter_mut().map(|set| &mut set.frame).chain(edge_frames).map(FrameMut)
    }

    /// The same graph with every field on `device`. The edges belong to no device.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        let mut moved = self.clone();
        for FrameMut(frame) in moved.frames_mut() {
            *frame = frame.to_device(device)?;
        }
        Ok(moved)
    }

    /// Where the fields that the graph makes itself go: beside the user's, or else on the CPU.
    pub(crate) fn device(&self) -> Device {
        let mut frames = self.nodes.iter().map(|set| &set.frame).chain(self.edges.iter().map(|set| &set.frame));
        frames.find_map(Frame::device).unwrap_or_else(Device::flex)
    }

    /// The position of a node type among [`Self::node_types`].
    pub fn node_type(&self, name: &str) -> Result<usize> {
        position_among(|| self.node_types(), name)
    }

    /// The name of the node type, if there is one alone.
    pub fn only_node_type(&self) -> Result<&str> {
        self.ndata().check_unambiguous()?;
        Ok(&self.nodes[0].name)
    }

    pub(crate) fn node_type_labels(&self) -> Vec<String> {
        self.node_types().map(|name| format!("{name:?}")).collect()
    }

    pub(crate) fn relation_labels(&self) -> Vec<String> {
        let label = |set: &EdgeSet| format!("{:?}", self.name_of(set));
        self.edges.iter().map(label).collect()
    }

    pub(crate) fn name_of<'g>(&'g self, set: &'g EdgeSet) -> (&'g str, &'g str, &'g str) {
        let [src, dst] = set.types.map(|index| self.nodes[index].name.as_str());
        (src, &set.name, dst)
    }
}

pub(crate) fn position_among<'n, I: Iterator<Item = &'n str>>(node_types: impl Fn() -> I, name: &str) -> Result<usize> {
    node_types().position(|other| other == name).ok_or_else(|| {
        Error::unknown_type("node type", format!("{name:?}"), node_types().map(|other| format!("{other:?}")).collect())
    })
}
