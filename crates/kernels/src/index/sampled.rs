//! What sampled edges know of the graph that they were drawn from.

use std::{panic::RefUnwindSafe, sync::Arc};

use super::Topology;
use crate::{Endpoint, Result};

/// How a node's edges to itself count.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Loops {
    AsGiven,
    /// As in [`Topology::with_one_loop_each`].
    One,
    None,
}

/// A way to count the edges that have a node as their `end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Degree {
    pub end: Endpoint,
    pub loops: Loops,
    pub weighted: bool,
}

impl Degree {
    pub const INCOMING: Self = Self { end: Endpoint::Dst, loops: Loops::AsGiven, weighted: false };
}

/// How a sample's destinations are related to its sources.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Destinations {
    /// They are of another type.
    Apart,
    /// They are the first sources.
    First,
    /// They are all the sources, though only the first ones have edges.
    All,
}

/// The degrees in the whole graph of a sample's nodes at one end.
pub type WholeDegrees = Arc<dyn Fn(Degree, Endpoint) -> Result<Vec<f32>> + Send + Sync + RefUnwindSafe>;

#[derive(Clone)]
#[allow(missing_debug_implementations, reason = "it is internal, and holds a function")]
pub struct Sampled {
    pub destinations: Destinations,
    pub degrees: WholeDegrees,
}

#[doc(hidden)]
impl Topology {
    /// Whether it is a sample in which destination `v` is source `v`.
    pub fn is_block(&self) -> bool {
        self.sampled().is_some_and(|sampled| sampled.destinations != Destinations::Apart)
    }

    /// A block with each of its sources as a destination, and anything else as it is.
    pub fn squared(&self) -> Self {
        let Some(sampled) = self.sampled().filter(|_| self.is_block()) else { return self.clone() };
        let ends = [Endpoint::Src, Endpoint::Dst].map(|end| self.shared_ends(end));
        let whole = sampled.degrees.clone();
        let degrees = Arc::new(move |degree: Degree, _| whole(degree, Endpoint::Src));
        Self::of_valid(ends, [self.num_src(); 2]).marked(Sampled { destinations: Destinations::All, degrees })
    }

    /// For each destination, how many edges of the whole graph each of its sampled ones stands for.
    pub fn shares(&self) -> Result<Vec<f32>> {
        let Some(sampled) = self.sampled() else { return Ok(vec![1.0; self.num_dst()]) };
        let (whole, offsets) = ((sampled.degrees)(Degree::INCOMING, Endpoint::Dst)?, self.incoming().offsets);
        Ok(whole.iter().zip(offsets.windows(2)).map(|(all, span)| all / (span[1] - span[0]).max(1) as f32).collect())
    }
}
