//! The edges that a layer sends rows along.

use std::ops::Deref;

use embergraph_error::Result;
use embergraph_kernels::{Destinations, Edges, Origin, RawIndex, Topology};

/// A topology, and for a block what it knows of the whole graph.
#[derive(Debug, Clone)]
pub(crate) struct Hop {
    pub topology: Topology,
    pub origin: Option<Origin>,
}

impl Hop {
    pub fn of(edges: &impl Edges) -> Result<Self> {
        Ok(Self { topology: edges.topology()?.clone(), origin: edges.origin().cloned() })
    }

    /// The edges of a whole graph turned round, which keep what is worked out for them.
    pub fn turned(&self) -> Self {
        struct Turned(Topology);
        Self { topology: self.derived(|| Turned(self.reversed())).0.clone(), origin: None }
    }

    /// Whether it is sampled, and destination `v` is source `v`.
    pub fn is_block(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| origin.destinations != Destinations::Apart)
    }
}

impl Deref for Hop {
    type Target = Topology;

    fn deref(&self) -> &Topology {
        &self.topology
    }
}

impl Edges for Hop {
    fn topology(&self) -> Result<&Topology> {
        Ok(&self.topology)
    }

    fn origin(&self) -> Option<&Origin> {
        self.origin.as_ref()
    }
}
