//! What operations and layers take as their edges: a plain index, or one that was sampled from a larger graph.

use std::{fmt, panic::RefUnwindSafe, sync::Arc};

use embergraph_error::Result;

use crate::{Endpoint, Focus, Id, Topology};

/// Anything that stands for the edges of one relation: a topology, a relation, a graph that has only one, or a
/// sampled block.
pub trait Edges {
    /// Its edges, as a plain index.
    fn topology(&self) -> Result<&Topology>;

    /// For a block, what it knows of the graph that it was sampled from. A wrapper passes this on.
    fn origin(&self) -> Option<&Origin> {
        None
    }
}

impl Edges for Topology {
    fn topology(&self) -> Result<&Topology> {
        Ok(self)
    }
}

/// How a node's edges to itself count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Loops {
    /// Each as one edge.
    AsGiven,
    /// As one, whether it has none or several.
    One,
    /// Not at all.
    None,
}

/// A way to count a node's edges.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Degree {
    /// The end that the node is.
    pub end: Endpoint,
    /// How its loops count.
    pub loops: Loops,
    /// Whether an edge counts as its weight.
    pub weighted: bool,
}

impl Degree {
    /// The plain in-degree.
    pub const INCOMING: Self = Self { end: Endpoint::Dst, loops: Loops::AsGiven, weighted: false };
}

/// How a block's destinations are related to its sources.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Destinations {
    /// They are of another type.
    Apart,
    /// They are the first sources.
    First,
    /// They are all the sources, though only the first ones have edges.
    All,
}

/// The degrees in the whole graph of a block's nodes at one end.
pub type WholeDegrees = Arc<dyn Fn(Degree, Endpoint) -> Result<Vec<f32>> + Send + Sync + RefUnwindSafe>;

/// What a block's nodes are in the graph that it was sampled from. It holds when edges are added to the block or
/// removed.
#[derive(Clone)]
pub struct Origin {
    /// Which sources are destinations too.
    pub destinations: Destinations,
    /// What layers that normalise divide by.
    pub degrees: WholeDegrees,
    /// The edges as they were sampled, if they may have changed since.
    pub drawn: Option<Topology>,
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Origin({:?})", self.destinations)
    }
}

impl Focus {
    /// On `nodes` of `graph`.
    pub fn new(graph: &impl Edges, nodes: impl IntoIterator<Item: Id>) -> Result<Self> {
        Self::on_nodes(graph.topology()?, nodes)
    }
}
