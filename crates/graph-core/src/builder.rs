use embergraph_kernels::{Error, Id, Result, Topology, checked_count};

use crate::{
    Frame, Graph,
    graph::{EdgeSet, NodeSet},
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
/// [`DuplicateType`](embergraph_kernels::Error::DuplicateType) for a name that is declared twice,
/// [`UnknownType`](embergraph_kernels::Error::UnknownType) for a relation between types that are not declared yet,
/// and [`InRelation`](embergraph_kernels::Error::InRelation) for bad ends.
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
    #[doc(hidden)]
    pub fn edges_from(self, relation: (&str, &str, &str), make: impl FnOnce([usize; 2]) -> Result<Topology>) -> Self {
        self.attempt(|builder| {
            let types = [builder.find(relation.0)?, builder.find(relation.2)?];
            if builder.edges.iter().any(|(name, ends, _)| name == relation.1 && *ends == types) {
                return Err(Error::duplicate("relation", format!("{relation:?}")));
            }
            let topology = make(types.map(|index| builder.nodes[index].1)).map_err(|cause| match relation.1 {
                crate::graph::DEFAULT_RELATION => cause,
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
        self.nodes.iter().position(|(name, _)| name == node_type).ok_or_else(|| {
            let known = self.nodes.iter().map(|(name, _)| format!("{name:?}")).collect();
            Error::unknown_type("node type", format!("{node_type:?}"), known)
        })
    }
}
