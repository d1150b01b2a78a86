use std::fmt;

use embergraph_error::{Error, Result};
use embergraph_kernels::{Edges, Origin, Topology};

use crate::{Frame, FrameMut, FrameRows, Graph, graph::EdgeSet};

/// Names a relation: its name where that is unique, `(source type, name, destination type)`, or
/// `()` in a graph with only one.
pub trait RelationKey: sealed::Sealed {
    /// The relation's position among [`Graph::relations`].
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
    /// Set in a block.
    pub(crate) origin: Option<&'g Origin>,
}

impl<'g> Relation<'g> {
    /// The source type, the relation's own name, and the destination type.
    pub fn name(&self) -> (&'g str, &'g str, &'g str) {
        self.graph.name_of(self.set())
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

    /// The edges, which [`Edges::topology`] gives too.
    pub fn edge_list(&self) -> &'g Topology {
        &self.set().topology
    }

    /// The positions of the source and destination types.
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
        if self.set().is_within_a_type() {
            Ok(())
        } else {
            Err(Error::BetweenTypes { op, relations: vec![self.label()] })
        }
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

    fn origin(&self) -> Option<&Origin> {
        self.origin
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
    /// Set in a block.
    pub(crate) origin: Option<&'g Origin>,
}

impl RelationMut<'_> {
    /// The same relation, for reading.
    pub fn view(&self) -> Relation<'_> {
        Relation { graph: self.graph, index: self.index, origin: self.origin }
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

    /// The same relation for a shorter time.
    pub fn reborrow(&mut self) -> RelationMut<'_> {
        RelationMut { graph: self.graph, index: self.index, origin: self.origin }
    }
}

impl Edges for RelationMut<'_> {
    fn topology(&self) -> Result<&Topology> {
        Ok(&self.view().set().topology)
    }

    fn origin(&self) -> Option<&Origin> {
        self.origin
    }
}

impl Graph {
    /// The relations, in the order in which they were declared.
    pub fn relations(&self) -> impl ExactSizeIterator<Item = Relation<'_>> {
        (0..self.edges.len()).map(|index| Relation { graph: self, index, origin: None })
    }

    /// One relation: by its name, by `(source type, name, destination type)`, or `()` for the only one.
    pub fn relation(&self, key: impl RelationKey) -> Result<Relation<'_>> {
        Ok(Relation { index: key.position_in(self)?, graph: self, origin: None })
    }

    /// One relation, to change it or pass messages along it.
    pub fn relation_mut(&mut self, key: impl RelationKey) -> Result<RelationMut<'_>> {
        Ok(RelationMut { index: key.position_in(self)?, graph: self, origin: None })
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
}

impl Edges for Graph {
    fn topology(&self) -> Result<&Topology> {
        Ok(&self.relation(())?.set().topology)
    }
}
