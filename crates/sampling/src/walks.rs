//! Random walks along the edges' direction.

use embergraph_error::{Error, Result};
use embergraph_graph_core::{Graph, RelationKey};
use embergraph_kernels::{Edges, Endpoint, Id, RawIndex, Topology, checked_ids};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rayon::prelude::*;

use crate::{Random, draw::key_of};

/// The most nodes in the walks of one call.
const NODE_LIMIT: usize = 1 << 30;
/// After this many refused steps, all neighbours are weighed.
const TRIES: usize = 16;

#[derive(Debug, Clone)]
struct Bias {
    /// Of going back, of staying beside the node before, and of moving on. The largest is 1.
    chances: [f64; 3],
    /// The same edges in the order of their destinations, so that each node's successors are sorted.
    sorted: Topology,
}

impl Bias {
    fn step(&self, before: u32, successors: &[u32], random: &mut Random) -> Option<u32> {
        let beside = self.sorted.neighbors_at(Endpoint::Src, before as usize);
        let chance = |&next: &u32| {
            self.chances[if next == before { 0 } else { 1 + usize::from(beside.binary_search(&next).is_err()) }]
        };
        for _ in 0..TRIES {
            let next = successors.choose(random)?;
            if random.random::<f64>() < chance(next) {
                return Some(*next);
            }
        }
        successors.choose_weighted(random, chance).ok().copied()
    }
}

/// Walks that take a random outgoing edge at each step.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node or edge that is not there,
/// [`UnknownType`](embergraph_error::Error::UnknownType) for a name that the graph lacks,
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) where one of several types or relations must be named,
/// [`Mismatch`](embergraph_error::Error::Mismatch) for a metapath whose steps do not meet, and
/// [`Setting`](embergraph_error::Error::Setting) for a bad length or bias.
#[derive(Debug, Clone)]
pub struct RandomWalk {
    /// The edges of the steps, over and over.
    cycle: Vec<Topology>,
    steps: usize,
    bias: Option<Bias>,
}

impl RandomWalk {
    /// Walks of `steps` uniform steps within one set of nodes.
    pub fn uniform<G: Edges>(graph: &G, steps: usize) -> Result<Self> {
        let edges = graph.topology()?;
        edges.check_square("a random walk")?;
        Ok(Self { cycle: vec![edges.clone()], steps, bias: None })
    }

    /// The walks of Grover and Leskovec's node2vec. After the first step, an edge back to the node before
    /// counts `1 / p`, one to a successor of that node 1, and any other `1 / q`.
    pub fn node2vec<G: Edges>(graph: &G, steps: usize, p: f64, q: f64) -> Result<Self> {
        if let Some(value) = [p, q].into_iter().find(|value| !(1e-9..=1e9).contains(value)) {
            return Err(Error::setting("node2vec's p or q", value, "from 1e-9 to 1e9"));
        }
        let (uniform, edges, least) = (Self::uniform(graph, steps)?, graph.topology()?, p.min(q).min(1.0));
        let incoming = edges.incoming();
        let destinations = incoming.edge_ids.iter().map(|&edge| edges.dst()[edge as usize]);
        let sorted = Topology::new(edges.num_src(), edges.num_dst(), incoming.sources, destinations)?;
        let bias = Bias { chances: [least / p, least, least / q], sorted: sorted.clone() };
        Ok(Self { cycle: vec![sorted], bias: Some(bias), ..uniform })
    }

    /// Walks that follow the relations of `path` in turn, `repeats` times. Each relation starts at the type
    /// at which the one before it ends.
    pub fn metapath(graph: &Graph, path: impl IntoIterator<Item: RelationKey>, repeats: usize) -> Result<Self> {
        let path = path.into_iter().map(|key| graph.relation(key)).collect::<Result<Vec<_>>>()?;
        if path.is_empty() {
            return Err(Error::Empty { op: "a metapath", what: "relation" });
        }
        let following = path.iter().skip(1).chain(path.first().filter(|_| repeats > 1));
        if let Some((first, next)) = path.iter().zip(following).find(|(first, next)| first.name().2 != next.name().0) {
            let [first, next] = [first, next].map(|relation| format!("{:?}", relation.name()));
            return Err(Error::mismatch("the end of a step and the start of the next", first, next));
        }
        let cycle = path.iter().map(|relation| relation.edge_list().clone()).collect();
        Ok(Self { cycle, steps: path.len().saturating_mul(repeats), bias: None })
    }

    /// A walk from each of `starts`, which is its first node. It ends early at a node without an edge.
    pub fn walks(&self, starts: impl IntoIterator<Item: Id>, seed: u64) -> Result<Vec<Vec<u32>>> {
        let starts = checked_ids("start node", starts, self.cycle[0].num_src())?;
        let nodes = starts.len().saturating_mul(self.steps.saturating_add(1));
        if nodes > NODE_LIMIT {
            return Err(Error::TooMany { what: "nodes in the walks", count: nodes, limit: NODE_LIMIT });
        }
        // Built here once, and not by each thread.
        self.cycle.iter().for_each(|edges| _ = edges.reversed().incoming());
        let walk = |(index, &start): (usize, &u32)| {
            let (mut random, mut walk) = (Random::seed_from_u64(key_of(seed, index)), vec![start]);
            for edges in self.cycle.iter().cycle().take(self.steps) {
                let successors = edges.neighbors_at(Endpoint::Src, walk[walk.len() - 1] as usize);
                let next = match (&self.bias, &walk[..]) {
                    (Some(bias), &[.., before, _]) => bias.step(before, successors, &mut random),
                    _ => successors.choose(&mut random).copied(),
                };
                let Some(next) = next else { break };
                walk.push(next);
            }
            walk
        };
        Ok(starts.par_iter().enumerate().map(walk).collect())
    }
}
