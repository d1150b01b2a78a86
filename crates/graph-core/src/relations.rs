//! What a whole graph and a block have in common.

use embergraph_error::Result;

use crate::{Graph, Relation, RelationKey};

/// A [`Graph`] or a [`BlockGraph`](crate::BlockGraph). A model that takes this runs on either.
///
/// # Errors
/// [`UnknownType`](embergraph_error::Error::UnknownType) for a name that is not there, and
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) for one that several relations have.
pub trait Relations {
    /// The relations, in the order in which they were declared.
    fn relations(&self) -> impl ExactSizeIterator<Item = Relation<'_>>;

    /// One relation: by its name, by `(source type, name, destination type)`, or `()` for the only one.
    fn relation(&self, key: impl RelationKey) -> Result<Relation<'_>>;

    /// The rows that a layer reads for a node type: one for each node, or in a block for each source.
    fn num_sources_of(&self, node_type: &str) -> Result<usize>;
}

impl Relations for Graph {
    fn relations(&self) -> impl ExactSizeIterator<Item = Relation<'_>> {
        Graph::relations(self)
    }

    fn relation(&self, key: impl RelationKey) -> Result<Relation<'_>> {
        Graph::relation(self, key)
    }

    fn num_sources_of(&self, node_type: &str) -> Result<usize> {
        self.num_nodes_of(node_type)
    }
}

impl<G: Relations> Relations for &G {
    fn relations(&self) -> impl ExactSizeIterator<Item = Relation<'_>> {
        G::relations(self)
    }

    fn relation(&self, key: impl RelationKey) -> Result<Relation<'_>> {
        G::relation(self, key)
    }

    fn num_sources_of(&self, node_type: &str) -> Result<usize> {
        G::num_sources_of(self, node_type)
    }
}
