//! One set of a block's edges.

use std::sync::Arc;

use easy_ext::ext;
use embergraph_error::Result;
use embergraph_kernels::{Degree, Destinations, Edges, Endpoint, Origin, RawIndex, Topology};

/// Sampled edges, with what they know of the graph that they were drawn from. A layer takes them with a row for
/// each source, and normalises by that graph's degrees.
#[derive(Debug, Clone)]
pub struct BlockEdges {
    topology: Topology,
    origin: Origin,
}

/// How samplers make a block's edges, and layers read them. `embergraph` does not export it.
#[ext(Sampling)]
pub impl BlockEdges {
    /// Unless they are apart, there are no more destinations than sources.
    fn new(topology: Topology, origin: Origin) -> Self {
        assert!(origin.destinations == Destinations::Apart || topology.num_dst() <= topology.num_src());
        Self { topology, origin }
    }

    /// The same edges with each source as a destination. They must be within one node type.
    fn squared(&self) -> Self {
        assert!(self.origin.destinations != Destinations::Apart);
        let topology = self.topology.rewired([Endpoint::Src, Endpoint::Dst], [self.topology.num_src(); 2]);
        let whole = self.origin.degrees.clone();
        let degrees = Arc::new(move |degree: Degree, _| whole(degree, Endpoint::Src));
        Self { topology, origin: Origin { destinations: Destinations::All, degrees, drawn: None } }
    }

    /// The degrees in the whole graph of the nodes at `end`.
    fn whole_degrees(&self, degree: Degree, end: Endpoint) -> Result<Vec<f32>> {
        (self.origin.degrees)(degree, end)
    }

    /// For each destination, how many edges of the whole graph each of its sampled ones stands for.
    fn shares(&self) -> Result<Vec<f32>> {
        let (whole, own) = (self.whole_degrees(Degree::INCOMING, Endpoint::Dst)?, self.topology.degrees(Endpoint::Dst));
        Ok(whole.iter().zip(own).map(|(all, own)| all / own.max(1) as f32).collect())
    }

    /// [`Self::shares`] of the edges that were drawn. In a plain sum, one that was removed since is then missed.
    fn drawn_shares(&self) -> Result<Vec<f32>> {
        let drawn = self.origin.drawn.clone().filter(|drawn| drawn.num_dst() == self.topology.num_dst());
        Self { topology: drawn.unwrap_or_else(|| self.topology.clone()), origin: self.origin.clone() }.shares()
    }

    /// Those of `edges`, if they are sampled.
    fn of(edges: &impl Edges) -> Result<Option<BlockEdges>> {
        edges.origin().map(|origin| Ok(Self::new(edges.topology()?.clone(), origin.clone()))).transpose()
    }
}

impl Edges for BlockEdges {
    fn topology(&self) -> Result<&Topology> {
        Ok(&self.topology)
    }

    fn origin(&self) -> Option<&Origin> {
        Some(&self.origin)
    }
}
