//! The same graph with its nodes numbered for locality.

use embergraph_error::Result;
use embergraph_kernels::{Endpoint, Links, RawIndex, Selection, checked_count};

use super::Kept;
use crate::Graph;

impl Graph {
    /// Renumbers the nodes so that those of one community are close in memory, which speeds up message
    /// passing on a graph whose features exceed the cache.
    ///
    /// Node fields move with their nodes, and [`ORIGINAL_ID`](crate::ORIGINAL_ID) has each node's id here.
    /// Edges keep their ids. It takes some dozen passes over the edges, on one thread.
    pub fn reorder_nodes(&self) -> Result<Self> {
        // The nodes of all types are numbered in one run.
        let mut starts = vec![0];
        for set in &self.nodes {
            starts.push(checked_count("nodes of all types", starts[starts.len() - 1] + set.count())?);
        }
        let mut links = Links::default();
        for (node_type, set) in self.nodes.iter().enumerate() {
            let ends = self.edges.iter().flat_map(|set| [Endpoint::Src, Endpoint::Dst].map(|end| (set, end)));
            let ends = Vec::from_iter(ends.filter(|&(set, end)| set.types[end as usize] == node_type));
            for node in 0..set.count() {
                links.add_node(ends.iter().flat_map(|&(set, end)| {
                    let start = starts[set.types[end.opposite() as usize]] as u32;
                    set.topology.neighbors_at(end, node).iter().map(move |&neighbor| (start + neighbor, 1.0))
                }));
            }
        }
        let (order, _) = links.ordered();
        let of_type = |bounds: &[usize]| {
            let nodes = order.iter().map(|&node| node as usize).filter(|node| (bounds[0]..bounds[1]).contains(node));
            Ok(Some(Selection::new("node", nodes.map(|node| node - bounds[0]), bounds[1] - bounds[0])?))
        };
        Kept { nodes: starts.windows(2).map(of_type).collect::<Result<_>>()?, ..Kept::all_of(self) }
            .extract_with_ids(self)
    }
}
