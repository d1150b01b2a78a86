use std::fmt;

use embergraph_kernels::{Edges, Error, Result, Topology};

use crate::{Frame, FrameMut, Graph, graph::EdgeSet};

/// Names a relation: its name where that is unique, `(source type, name, destination type)`, or
/// `()` in a graph with only one.
pub trait RelationKey: sealed::Sealed {
    #[doc(hidden)]
    fn position_in(&self, graph: &Graph) -> Result<usize>;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for () {}
    impl Sealed for &str {}
    impl Sealed for (&str, &str, &str) {}
}

fn find(graph: &Graph, key: &dyn fmt::Debug, matches: impl Fn((&str, &str, &str)) -> bool) -> Result<usize> {
    let found = || graph.relations().filter(|relation| matches(relation.name()));
    let mut rest = found();
    match (rest.next(), rest.next()) {
        (Some(only), None) => Ok(only.index),
        (None, _) => Err(Error::unknown_type("relation", format!("{key:?}"), graph.relation_labels())),
        _ => Err(Error::not_one("relation", found().map(|relation| relation.label()).collect())),
    }
}

impl RelationKey for () {
    fn position_in(&self, graph: &Graph) -> Result<usize> {
        graph.edata().check_unambiguous().map(|()| 0)
    }
}

impl RelationKey for &str {
    fn position_in(&self, graph: &Graph) -> Result<usize> {
        find(graph, self, |(_, name, _)| name == *self)
    }
}

impl RelationKey for (&str, &str, &str) {
    fn position_in(&self, graph: &Graph) -> Result<usize> {
        find(graph, self, |name| name == *self)
    }
}

/// One relation of a graph, with the nodes at its ends.
///
/// It implements petgraph's visitor traits, so that petgraph's algorithms run on it without a copy.
/// Between two node types, petgraph sees destination `v` as node `num_src + v`.
#[derive(Clone, Copy)]
pub struct Relation<'g> {
    pub(crate) graph: &'g Graph,
    pub(crate) index: usize,
}

impl<'g> Relation<'g> {
    /// The source type, the relation's own name, and the destination type.
    pub fn name(&self) -> (&'g str, &'g str, &'g str) {
        let [src, dst] = self.set().types.map(|index| self.graph.nodes[index].name.as_str());
        (src, &self.set().name, dst)
    }

    /// The number of edges.
    pub fn num_edges(&self) -> usize {
        self.set().topology.num_edges()
    }

    /// The fields of the edges.
    pub fn edata(&self) -> &'g Frame {
        &self.set().frame
    }

    /// The fields of the source type.
    pub fn src_data(&self) -> &'g Frame {
        &self.graph.nodes[self.set().types[0]].frame
    }

    /// The fields of the destination type.
    pub fn dst_data(&self) -> &'g Frame {
        &self.graph.nodes[self.set().types[1]].frame
    }

    #[doc(hidden)]
    pub fn edge_list(&self) -> &'g Topology {
        &self.set().topology
    }

    /// [`Self::name`], or in a block that of the relation that it was sampled from.
    #[doc(hidden)]
    pub fn original_name(&self) -> (&'g str, &'g str, &'g str) {
        let (src, name, dst) = self.name();
        (src, name, self.edge_list().sampled().and(dst.strip_suffix(crate::DESTINATIONS)).unwrap_or(dst))
    }

    /// The positions of the source and destination types.
    #[doc(hidden)]
    pub fn types(&self) -> [usize; 2] {
        self.set().types
    }

    pub(crate) fn set(&self) -> &'g EdgeSet {
        &self.graph.edges[self.index]
    }

    pub(crate) fn label(&self) -> String {
        format!("{:?}", self.name())
    }

    pub(crate) fn check_within_a_type(&self, op: &'static str) -> Result<()> {
        if self.set().is_within_a_type() { Ok(()) } else { Err(Error::between_types(op, vec![self.label()])) }
    }
}

impl fmt::Debug for Relation<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Relation{}", self.label())
    }
}

impl Edges for Relation<'_> {
    fn topology(&self) -> Result<&Topology> {
        Ok(&self.set().topology)
    }
}

/// One relation of a graph, open for changes and for message passing.
///
/// # Errors
/// A change fails as the same one on a [`Graph`] does.
#[derive(Debug)]
pub struct RelationMut<'g> {
    pub(crate) graph: &'g mut Graph,
    pub(crate) index: usize,
}

impl RelationMut<'_> {
    /// The same relation, for reading.
    pub fn view(&self) -> Relation<'_> {
        Relation { graph: self.graph, index: self.index }
    }

    /// The fields of the edges.
    pub fn edata_mut(&mut self) -> FrameMut<'_> {
        FrameMut(&mut self.graph.edges[self.index].frame)
    }

    /// The fields of the source type.
    pub fn src_data_mut(&mut self) -> FrameMut<'_> {
        let src = self.view().set().types[0];
        FrameMut(&mut self.graph.nodes[src].frame)
    }

    /// The fields of the destination type, which message passing writes to.
    pub fn dst_data_mut(&mut self) -> FrameMut<'_> {
        let dst = self.view().set().types[1];
        FrameMut(&mut self.graph.nodes[dst].frame)
    }

    #[doc(hidden)]
    pub fn reborrow(&mut self) -> RelationMut<'_> {
        RelationMut { graph: self.graph, index: self.index }
    }
}

impl Edges for RelationMut<'_> {
    fn topology(&self) -> Result<&Topology> {
        Ok(&self.view().set().topology)
    }
}
