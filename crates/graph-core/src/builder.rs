use embergraph_error::{Error, Result};
use embergraph_kernels::{Id, Topology, checked_count};

use crate::{
    Frame, FrameRows, Graph,
    graph::{DEFAULT_NODE_TYPE, DEFAULT_RELATION, EdgeSet, NodeSet, position_among},
};

/// Builds a graph from node types and then the relations between them. The first error is kept
/// for [`build`](Self::build).
///
/// ```
/// use embergraph::prelude::*;
///
/// let nodes = Graph::builder().nodes("user", 3).nodes("game", 2);
/// let g = nodes.edges(("user", "plays", "game"), [0, 2], [1, 1]).build()?;
/// assert_eq!(g.relation("plays")?.in_degrees()?, [0, 2]);
/// # Ok::<_, embergraph::Error>(())
/// ```
///
/// # Errors
/// [`DuplicateType`](embergraph_error::Error::DuplicateType) for a name that is declared twice,
/// [`UnknownType`](embergraph_error::Error::UnknownType) for a relation between types that are not declared yet,
/// and [`InRelation`](embergraph_error::Error::InRelation) for bad ends.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct GraphBuilder {
    nodes: Vec<(String, usize)>,
    edges: Vec<(String, [usize; 2], Topology)>,
    error: Option<Error>,
}

impl GraphBuilder {
    /// Declares a node type with `count` nodes.
    pub fn nodes(self, node_type: &str, count: usize) -> Self {
        self.attempt(|builder| {
            if builder.find(node_type).is_ok() {
                return Err(Error::duplicate("node type", format!("{node_type:?}")));
            }
            builder.nodes.push((node_type.into(), checked_count("nodes", count)?));
            Ok(())
        })
    }

    /// Declares the relation `(source type, name, destination type)` with the edges `src[i] -> dst[i]`.
    pub fn edges(
        self,
        relation: (&str, &str, &str),
        src: impl IntoIterator<Item: Id>,
        dst: impl IntoIterator<Item: Id>,
    ) -> Self {
        self.edges_from(relation, |[num_src, num_dst]| Topology::new(num_src, num_dst, src, dst))
    }

    /// [`Self::edges`], with a function from the numbers of sources and destinations to such edges.
    pub fn edges_from(self, relation: (&str, &str, &str), make: impl FnOnce([usize; 2]) -> Result<Topology>) -> Self {
        self.attempt(|builder| {
            let types = [builder.find(relation.0)?, builder.find(relation.2)?];
            if builder.edges.iter().any(|(name, ends, _)| name == relation.1 && *ends == types) {
                return Err(Error::duplicate("relation", format!("{relation:?}")));
            }
            let counts = types.map(|index| builder.nodes[index].1);
            let fitting = |topology: Topology| match [topology.num_src(), topology.num_dst()] {
                found if found == counts => Ok(topology),
                found => Err(Error::shape("a relation", "the topology", &counts, &found)),
            };
            let topology = make(counts).and_then(fitting).map_err(|cause| match relation.1 {
                DEFAULT_RELATION => cause,
                _ => cause.in_relation(format!("{relation:?}")),
            })?;
            builder.edges.push((relation.1.into(), types, topology));
            Ok(())
        })
    }

    /// The graph, or the first thing that was wrong.
    pub fn build(self) -> Result<Graph> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let nodes = self.nodes.iter().map(|(name, count)| NodeSet::new(name, Frame::blank(*count)));
        let edges = self.edges.into_iter().map(|(name, types, topology)| EdgeSet::new(&name, types, topology));
        Ok(Graph::assemble(nodes.collect(), edges.collect(), None))
    }

    fn attempt(mut self, step: impl FnOnce(&mut Self) -> Result<()>) -> Self {
        if self.error.is_none() {
            self.error = step(&mut self).err();
        }
        self
    }

    fn find(&self, node_type: &str) -> Result<usize> {
        position_among(|| self.nodes.iter().map(|(name, _)| name.as_str()), node_type)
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

    /// Starts a graph with named node types and relations.
    pub fn builder() -> GraphBuilder {
        GraphBuilder::default()
    }
}
