use std::ops::Range;

use super::{Ids, Selection, Topology};
use crate::kind::Endpoint;

/// The destinations that have one in-degree.
#[derive(Debug, Clone)]
pub struct Bucket {
    pub degree: usize,
    /// Positions in [`Buckets::nodes`].
    pub nodes: Range<usize>,
}

/// The destinations that have edges, sorted by in-degree, and their edges in the same order.
#[derive(Debug)]
pub struct Buckets {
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
    pub(super) fn of(topology: &Topology) -> Self {
        let incoming = topology.adjacency(Endpoint::Dst);
        let degree = |node: u32| incoming.span(node as usize).len();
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
            edge_ids.extend_from_slice(&incoming.edge_ids()[incoming.span(node as usize)]);
        }
        let edge_ids = Selection::of_valid(Ids::shared(edge_ids), topology.num_edges());
        Self {
            buckets,
            positions: Selection::of_valid(Ids::shared(positions), topology.num_dst()),
            nodes: Selection::of_valid(Ids::shared(nodes), topology.num_dst()),
            topology: topology.select_edges(&edge_ids),
            edge_ids,
        }
    }
}
