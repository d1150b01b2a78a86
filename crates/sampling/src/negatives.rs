//! Pairs of nodes to set against links.

use std::sync::Arc;

use embergraph_error::{Error, Result};
use embergraph_kernels::{Edges, Endpoint, Id, RawIndex, Topology, checked_ids};
use rand::{
    RngExt, SeedableRng,
    distr::{Distribution, weighted::WeightedIndex},
};

use crate::Random;

/// A pair that this many draws do not find is left out.
const DRAWS: usize = 100;
/// The most pairs in one call.
const PAIR_LIMIT: usize = 1 << 28;

/// Draws pairs of a source and a destination that are no edges of a relation. A clone is cheap.
///
/// Where nearly all pairs are edges it gives fewer than were asked for: it tries 100 times for each.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a source that is not there,
/// [`Setting`](embergraph_error::Error::Setting) for a bad power, and
/// [`TooMany`](embergraph_error::Error::TooMany) past 2^28 pairs.
#[derive(Debug, Clone)]
#[must_use]
pub struct NegativeSampler {
    pub(crate) edges: Topology,
    by_degree: Option<Arc<WeightedIndex<f64>>>,
    avoids_edges: bool,
    avoids_loops: bool,
}

impl NegativeSampler {
    /// Draws destinations uniformly.
    pub fn new<G: Edges>(graph: &G) -> Result<Self> {
        Ok(Self { edges: graph.topology()?.clone(), by_degree: None, avoids_edges: true, avoids_loops: false })
    }

    /// Draws a destination in proportion to its in-degree to this power, from 0 to 16. word2vec has 0.75.
    pub fn with_degree_power(self, power: f64) -> Result<Self> {
        if !(0.0..=16.0).contains(&power) {
            return Err(Error::setting("the power of the degrees", power, "from 0 to 16"));
        }
        let chances = self.edges.degrees(Endpoint::Dst).map(|degree| (degree as f64).powf(power));
        let no_edges = |_| Error::Empty { op: "drawing by degree", what: "edge" };
        Ok(Self { by_degree: Some(WeightedIndex::new(chances).map_err(no_edges)?.into()), ..self })
    }

    /// Whether a pair that is an edge is drawn again, which reads the destination's edges. The default is true.
    pub fn with_edges_avoided(self, avoids_edges: bool) -> Self {
        Self { avoids_edges, ..self }
    }

    /// Whether a pair of equal ids is drawn again, as suits one node type. The default is false.
    pub fn with_loops_avoided(self, avoids_loops: bool) -> Self {
        Self { avoids_loops, ..self }
    }

    fn draw(&self, count: usize, seed: u64, source: impl Fn(usize, &mut Random) -> u32) -> Result<Topology> {
        if count > PAIR_LIMIT {
            return Err(Error::TooMany { what: "negatives", count, limit: PAIR_LIMIT });
        }
        let (edges, mut random) = (&self.edges, Random::seed_from_u64(seed));
        let is_negative = |&(src, dst): &(u32, u32)| {
            !(self.avoids_loops && src == dst
                || self.avoids_edges && edges.neighbors_at(Endpoint::Dst, dst as usize).contains(&src))
        };
        let pair = |index: usize| {
            let candidate = |_| {
                let src = source(index, &mut random);
                let dst = match &self.by_degree {
                    Some(chances) => chances.sample(&mut random),
                    None => random.random_range(0..edges.num_dst()),
                };
                (src, dst as u32)
            };
            (0..DRAWS).map(candidate).find(is_negative)
        };
        let count = if edges.num_src() == 0 || edges.num_dst() == 0 { 0 } else { count };
        let (src, dst): (Vec<u32>, Vec<u32>) = (0..count).filter_map(pair).unzip();
        Topology::new(edges.num_src(), edges.num_dst(), src, dst)
    }

    /// `each` pairs from each of `sources` in turn.
    pub fn for_sources(&self, sources: impl IntoIterator<Item: Id>, each: usize, seed: u64) -> Result<Topology> {
        let sources = checked_ids("source node", sources, self.edges.num_src())?;
        self.draw(sources.len().saturating_mul(each), seed, |index, _| sources[index / each])
    }

    /// `count` pairs with uniform sources. A pair can come more than once.
    pub fn pairs(&self, count: usize, seed: u64) -> Result<Topology> {
        self.draw(count, seed, |_, random| random.random_range(0..self.edges.num_src() as u32))
    }
}
