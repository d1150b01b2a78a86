//! A topology's destinations by their in-degree, for user reducers.

use std::ops::Range;

use embergraph_error::Result;
use embergraph_kernels::{Endpoint, RawIndex, Selection, Topology};

/// The destinations that have one in-degree.
#[derive(Debug, Clone)]
pub(crate) struct Bucket {
    pub degree: usize,
    /// Positions in [`Buckets::nodes`].
    pub nodes: Range<usize>,
}

/// The destinations that have edges, sorted by in-degree, and their edges in the same order.
#[derive(Debug)]
pub(crate) struct Buckets {
    pub buckets: Vec<Bucket>,
    pub nodes: Selection,
    /// For each destination its position in `nodes`. Those without edges follow in id order.
    pub positions: Selection,
    /// The ids of the edges, node after node.
    pub edge_ids: Selection,
    /// The edges in the order of `edge_ids`.
    pub topology: Topology,
}

impl Buckets {
    /// They are worked out once.
    pub fn of(topology: &Topology) -> Result<&Self> {
        topology.derived(|| Self::sorted(topology)).as_ref().map_err(Clone::clone)
    }

    fn sorted(topology: &Topology) -> Result<Self> {
        let edges_into = |node: u32| topology.edges_at(Endpoint::Dst, node as usize);
        let degree = |node: u32| edges_into(node).len();
        let mut nodes: Vec<u32> = (0..topology.num_dst() as u32).filter(|&node| degree(node) > 0).collect();
        nodes.sort_by_key(|&node| degree(node));

        let mut buckets: Vec<Bucket> = Vec::new();
        for equal in nodes.chunk_by(|&a, &b| degree(a) == degree(b)) {
            let start = buckets.last().map_or(0, |last| last.nodes.end);
            buckets.push(Bucket { degree: degree(equal[0]), nodes: start..start + equal.len() });
        }
        let mut positions = vec![0; topology.num_dst()];
        let without_edges = (0..topology.num_dst() as u32).filter(|&node| degree(node) == 0);
        let mut edge_ids = Vec::with_capacity(topology.num_edges());
        for (position, node) in nodes.iter().copied().chain(without_edges).enumerate() {
            positions[node as usize] = position as u32;
            edge_ids.extend_from_slice(edges_into(node));
        }
        let edge_ids = Selection::new("edge", edge_ids, topology.num_edges())?;
        Ok(Self {
            buckets,
            positions: Selection::new("node", positions, topology.num_dst())?,
            nodes: Selection::new("node", nodes, topology.num_dst())?,
            topology: topology.select_edges(&edge_ids),
            edge_ids,
        })
    }
}
