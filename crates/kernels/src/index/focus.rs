//! The destinations that a loss reads, and the edges that reach them.

use std::sync::{Arc, OnceLock};

use easy_ext::ext;
use embergraph_error::{Error, Result};

use super::{Adjacency, Cache, Id, Topology, cached, checked_ids, lists::rewritten};
use crate::Endpoint;

/// With a larger share of the edges, leaving out the others is not worth an index.
const MOST_EDGES: f64 = 0.75;

/// The destinations whose rows will be read, such as the training nodes. A layer that is given it leaves out the edges
/// into all others, forward and backward, and so **those others' rows mean nothing**.
///
/// Make it once: it keeps the indices of the edges that remain, and a clone shares them.
///
/// # Errors
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node that is no destination, and
/// [`Bipartite`](embergraph_error::Error::Bipartite) unless the edges are within one set of nodes.
#[derive(Debug, Clone)]
pub struct Focus(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    edges: Topology,
    /// For each node whether it is read, unless nearly all edges lead to one that is.
    chosen: Option<Vec<bool>>,
    widened: OnceLock<Focus>,
    lists: Cache<(Endpoint, bool), Arc<Adjacency>>,
    /// By whether they have added loops.
    parts: Cache<bool, Topology>,
}

impl Focus {
    pub(crate) fn on_nodes(edges: &Topology, nodes: impl IntoIterator<Item: Id>) -> Result<Self> {
        let mut chosen = vec![false; edges.check_square("a focus")?];
        checked_ids("node", nodes, chosen.len())?.into_iter().for_each(|node| chosen[node as usize] = true);
        Ok(Self::on(edges, chosen))
    }

    fn on(edges: &Topology, chosen: Vec<bool>) -> Self {
        let kept = edges.dst().iter().filter(|&&dst| chosen[dst as usize]).count();
        let chosen = (kept as f64 <= MOST_EDGES * edges.num_edges() as f64).then_some(chosen);
        let (widened, lists, parts) = Default::default();
        Self(Arc::new(Inner { edges: edges.clone(), chosen, widened, lists, parts }))
    }

    /// That of the layer before: these nodes, and the sources of their edges.
    pub fn widened(&self) -> &Self {
        let Some(chosen) = &self.0.chosen else { return self };
        cached(&self.0.widened, || {
            let mut wider = chosen.clone();
            self.0.edges.edges().for_each(|(src, dst)| wider[src] |= chosen[dst]);
            Self::on(&self.0.edges, wider)
        })
    }

    /// [`Topology::lists`] of the edges that remain.
    pub(crate) fn lists(&self, end: Endpoint, adds_loops: bool) -> Arc<Adjacency> {
        let all = self.0.edges.lists(end, adds_loops);
        let Some(chosen) = &self.0.chosen else { return all };
        self.0.lists.get_or_make((end, adds_loops), || {
            let fill = |row: u32, old: &[u32], new: &mut Vec<u32>| match end {
                Endpoint::Dst => new.extend_from_slice(if chosen[row as usize] { old } else { &[] }),
                Endpoint::Src => new.extend(old.iter().filter(|&&dst| chosen[dst as usize])),
            };
            let most = self.0.edges.dst().iter().filter(|&&dst| chosen[dst as usize]).count() + chosen.len();
            rewritten(&all, most, fill).sharing(self.0.edges.locality(), true)
        })
    }
}

/// How layers read a focus. `embergraph` does not export it.
#[ext(Focusing)]
pub impl Focus {
    /// Refuses other edges than those that it was made for.
    fn check(&self, edges: &Topology) -> Result<()> {
        match self.0.edges == *edges {
            true => Ok(()),
            false => Err(Error::mismatch(
                "the edges",
                format!("{:?} of the focus", self.0.edges),
                format!("another {edges:?}"),
            )),
        }
    }

    /// What remains of `edges`, which are its own, or those with a loop for each node.
    fn part_of(&self, edges: &Topology, has_added_loops: bool) -> Topology {
        match &self.0.chosen {
            Some(chosen) => self.0.parts.get_or_make(has_added_loops, || edges.edges_into(chosen)),
            None => edges.clone(),
        }
    }
}
