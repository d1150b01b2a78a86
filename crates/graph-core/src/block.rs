//! The graph of a sampled block.

use std::fmt;

use burn::tensor::Device;
use embergraph_error::Result;
use embergraph_kernels::{Edges, Endpoint, Origin, Topology};

use crate::{
    Frame, FrameMut, FrameRows, Graph, Relation, RelationKey, RelationMut, Relations,
    graph::{EdgeSet, NodeSet, position_among},
};

/// The relations of a sampled block, with fields for its edges, and apart for the sources and the destinations of
/// each node type. Types and relations have the names that they have in the whole graph.
///
/// Layers and message passing take it as they take a [`Graph`]; messages are written to the destinations. It has
/// no transforms, since those would renumber its nodes. A clone is cheap and independent.
///
/// # Errors
/// [`UnknownType`](embergraph_error::Error::UnknownType) for a name that the graph lacks, and
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) where one of several relations must be named.
#[derive(Clone)]
pub struct BlockGraph {
    /// The sources of each type, then the destinations of each. A lookup by name finds the sources.
    sides: Graph,
    /// One for each relation.
    origins: Vec<Origin>,
}

/// The block with the types of `whole`, from each type's numbers of sources and destinations, and edges between
/// those for each relation.
pub fn block_of(whole: &Graph, counts: &[[usize; 2]], edges: Vec<(Topology, Origin)>) -> BlockGraph {
    assert_eq!([counts.len(), edges.len()], [whole.nodes.len(), whole.edges.len()]);
    let side = |end: usize| {
        whole.nodes.iter().zip(counts).map(move |(set, counts)| NodeSet::new(&set.name, Frame::blank(counts[end])))
    };
    let (topologies, origins): (Vec<Topology>, _) = edges.into_iter().unzip();
    let relation = |(set, topology): (&EdgeSet, Topology)| {
        let [from, to] = set.types;
        assert_eq!([topology.num_src(), topology.num_dst()], [counts[from][0], counts[to][1]]);
        EdgeSet::new(&set.name, [from, counts.len() + to], topology)
    };
    let relations = whole.edges.iter().zip(topologies).map(relation).collect();
    let mut sides = Graph::assemble(side(0).chain(side(1)).collect(), relations, None);
    for (index, set) in sides.nodes.iter_mut().enumerate() {
        let label = format!("the {} {:?}", ["sources", "destinations"][index / counts.len()], set.name);
        set.frame = std::mem::take(&mut set.frame).labelled(&label);
    }
    BlockGraph { sides, origins }
}

impl BlockGraph {
    /// The node types of the whole graph.
    pub fn node_types(&self) -> impl ExactSizeIterator<Item = &str> {
        self.sides.node_types().take(self.sides.nodes.len() / 2)
    }

    /// The number of edges of all relations.
    pub fn num_edges(&self) -> usize {
        self.sides.num_edges()
    }

    /// One relation, to change its edges or pass messages along it.
    pub fn relation_mut(&mut self, key: impl RelationKey) -> Result<RelationMut<'_>> {
        let relation = self.sides.relation_mut(key)?;
        Ok(RelationMut { origin: Some(&self.origins[relation.index]), ..relation })
    }

    /// The fields of the sources of one type.
    pub fn src_data_of(&self, node_type: &str) -> Result<&Frame> {
        Ok(&self.sides.nodes[self.position(Endpoint::Src, node_type)?].frame)
    }

    /// The fields of the destinations of one type.
    pub fn dst_data_of(&self, node_type: &str) -> Result<&Frame> {
        Ok(&self.sides.nodes[self.position(Endpoint::Dst, node_type)?].frame)
    }

    /// [`Self::src_data_of`], for writing.
    pub fn src_data_of_mut(&mut self, node_type: &str) -> Result<FrameMut<'_>> {
        self.position(Endpoint::Src, node_type).map(|index| FrameMut(&mut self.sides.nodes[index].frame))
    }

    /// [`Self::dst_data_of`], for writing.
    pub fn dst_data_of_mut(&mut self, node_type: &str) -> Result<FrameMut<'_>> {
        self.position(Endpoint::Dst, node_type).map(|index| FrameMut(&mut self.sides.nodes[index].frame))
    }

    /// As [`Graph::edata`].
    pub fn edata(&self) -> &Frame {
        self.sides.edata()
    }

    /// As [`Graph::edata_mut`].
    pub fn edata_mut(&mut self) -> FrameMut<'_> {
        self.sides.edata_mut()
    }

    /// As [`Graph::edata_of`].
    pub fn edata_of(&self, key: impl RelationKey) -> Result<&Frame> {
        self.sides.edata_of(key)
    }

    /// As [`Graph::edata_of_mut`].
    pub fn edata_of_mut(&mut self, key: impl RelationKey) -> Result<FrameMut<'_>> {
        self.sides.edata_of_mut(key)
    }

    /// The same block with every field on `device`.
    pub fn to_device(&self, device: &Device) -> Result<Self> {
        Ok(Self { sides: self.sides.to_device(device)?, origins: self.origins.clone() })
    }

    /// As [`Graph::frames_mut`], with the sources before the destinations.
    pub fn frames_mut(&mut self) -> impl Iterator<Item = FrameMut<'_>> {
        self.sides.frames_mut()
    }

    fn position(&self, end: Endpoint, node_type: &str) -> Result<usize> {
        Ok(position_among(|| self.node_types(), node_type)? + end as usize * self.node_types().len())
    }

    fn with_origin<'g>(&'g self, relation: Relation<'g>) -> Relation<'g> {
        Relation { origin: Some(&self.origins[relation.index]), ..relation }
    }
}

impl Relations for BlockGraph {
    fn relations(&self) -> impl ExactSizeIterator<Item = Relation<'_>> {
        self.sides.relations().map(|relation| self.with_origin(relation))
    }

    fn relation(&self, key: impl RelationKey) -> Result<Relation<'_>> {
        self.sides.relation(key).map(|relation| self.with_origin(relation))
    }

    fn num_sources_of(&self, node_type: &str) -> Result<usize> {
        Ok(self.src_data_of(node_type)?.num_rows())
    }
}

impl Edges for BlockGraph {
    fn topology(&self) -> Result<&Topology> {
        self.sides.topology()
    }

    fn origin(&self) -> Option<&Origin> {
        if let [only] = &self.origins[..] { Some(only) } else { None }
    }
}

impl fmt::Debug for BlockGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Block")?;
        let (sources, destinations) = self.sides.nodes.split_at(self.node_types().len());
        for (src, dst) in sources.iter().zip(destinations) {
            write!(
                f,
                "\n  {:?}: {} sources {:?}, {} destinations {:?}",
                src.name,
                src.count(),
                src.frame,
                dst.count(),
                dst.frame
            )?;
        }
        self.relations()
            .try_for_each(|edges| write!(f, "\n  {} edges {} {:?}", edges.num_edges(), edges.label(), edges.edata()))
    }
}
