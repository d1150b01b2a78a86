//! Edges of several types between one set of nodes.

use std::sync::Arc;

use easy_ext::ext;
use embergraph_error::{Error, Result};
use embergraph_kernels::{Derived, Edges, Id, Origin, Selection, Topology, Value};

use crate::Graph;

/// Edges that have a type each, as relational layers and scorers take them.
///
/// It groups them on first use and keeps that, and a clone shares it.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a type that is not below the number of types, and
/// [`Shape`](embergraph_error::Error::Shape) unless each edge has one.
#[derive(Debug, Clone)]
pub struct TypedEdges {
    topology: Topology,
    types: Selection,
    origin: Option<Origin>,
    derived: Arc<Derived>,
}

impl TypedEdges {
    /// The edges of `graph` with `types`, one for each in id order, which are below `num_types`.
    pub fn new<G: Edges>(graph: &G, types: impl IntoIterator<Item: Id>, num_types: usize) -> Result<Self> {
        let (topology, types) = (graph.topology()?.clone(), Selection::new("edge type", types, num_types)?);
        if types.ids().len() != topology.num_edges() {
            let (expected, found) = ([topology.num_edges()], [types.ids().len()]);
            return Err(Error::shape("TypedEdges", "the list of types", &expected, &found));
        }
        Ok(Self { topology, types, origin: graph.origin().cloned(), derived: Arc::default() })
    }

    /// The number of types.
    pub fn num_types(&self) -> usize {
        self.types.table_rows()
    }

    /// Each edge's type, in id order.
    pub fn types(&self) -> &[u32] {
        self.types.ids()
    }

    /// Each edge's source, type and destination, in id order.
    pub fn triples(&self) -> impl ExactSizeIterator<Item = [usize; 3]> + Clone + '_ {
        self.topology.edges().zip(self.types.ids()).map(|((src, dst), &kind)| [src, kind as usize, dst])
    }
}

impl Edges for TypedEdges {
    fn topology(&self) -> Result<&Topology> {
        Ok(&self.topology)
    }

    fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }
}

/// What layers keep with typed edges. `embergraph` does not export it.
#[ext(TypeIndex)]
pub impl TypedEdges {
    /// The types, ready for gathering.
    fn type_selection(&self) -> &Selection {
        &self.types
    }

    /// The value of that type which is kept with these edges.
    fn derived<T: Value>(&self, make: impl FnOnce() -> T) -> &T {
        self.derived.get_or_make(make)
    }
}

impl Graph {
    /// All edges, each with the position of its relation as its type. Nodes and edges are numbered
    /// as by [`Self::to_homogeneous`]. O(edges).
    pub fn typed_edges(&self) -> Result<TypedEdges> {
        let types =
            (0u32..).zip(self.relations()).flat_map(|(kind, edges)| std::iter::repeat_n(kind, edges.num_edges()));
        TypedEdges::new(&self.merged_topology()?, types, self.edges.len())
    }
}
