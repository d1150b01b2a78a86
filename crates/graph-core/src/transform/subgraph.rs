//! Parts of a graph that remember their original ids.

use std::collections::BTreeSet;

use embergraph_error::Result;
use embergraph_kernels::{Endpoint, Id, RawIndex, Selection, checked_ids};

use super::Kept;
use crate::{Graph, RelationKey};

/// Refuses an id that is given twice.
fn distinct(what: &'static str, ids: Vec<u32>, count: usize) -> Result<Option<Selection>> {
    let chosen = Selection::new(what, ids, count)?;
    chosen.check_distinct(what)?;
    Ok(Some(chosen))
}

/// Subgraphs carry their fields along, and keep the ids that they had here in the int field
/// [`ORIGINAL_ID`](crate::ORIGINAL_ID). The forms that end in `_of` take ids for several node types
/// or relations; one that they do not name has none.
impl Graph {
    /// The distinct `nodes`, numbered in the order given, and the edges between them.
    pub fn node_subgraph(&self, nodes: impl IntoIterator<Item: Id>) -> Result<Self> {
        self.node_subgraph_of([(self.only_node_type()?, nodes)])
    }

    /// [`Self::node_subgraph`] with several node types.
    pub fn node_subgraph_of<'a>(
        &self,
        nodes: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item: Id>)>,
    ) -> Result<Self> {
        self.keeping_nodes(self.by_type(nodes)?)?.with_edges_between_its_nodes(self)?.extract_with_ids(self)
    }

    /// The distinct `edges`, numbered in the order given, and their ends in ascending order.
    pub fn edge_subgraph(&self, edges: impl IntoIterator<Item: Id>) -> Result<Self> {
        self.edge_subgraph_of([((), edges)])
    }

    /// [`Self::edge_subgraph`] with several relations.
    pub fn edge_subgraph_of(
        &self,
        edges: impl IntoIterator<Item = (impl RelationKey, impl IntoIterator<Item: Id>)>,
    ) -> Result<Self> {
        let mut chosen = vec![Vec::new(); self.edges.len()];
        let mut ends = vec![BTreeSet::new(); self.nodes.len()];
        for (key, ids) in edges {
            let relation = self.relation(key)?;
            let (set, ids) = (relation.set(), checked_ids("edge", ids, relation.num_edges())?);
            for end in [Endpoint::Src, Endpoint::Dst] {
                ends[set.types[end as usize]].extend(ids.iter().map(|&edge| set.topology.ends(end)[edge as usize]));
            }
            chosen[relation.index].extend(ids);
        }
        let mut kept = self.keeping_nodes(ends)?;
        for ((kept, ids), set) in kept.edges.iter_mut().zip(chosen).zip(&self.edges) {
            *kept = distinct("edge", ids, set.topology.num_edges())?;
        }
        kept.extract_with_ids(self)
    }

    /// All nodes, and the edges into `nodes` in their order.
    pub fn in_subgraph(&self, nodes: impl IntoIterator<Item: Id>) -> Result<Self> {
        self.in_subgraph_of([(self.only_node_type()?, nodes)])
    }

    /// [`Self::in_subgraph`] with several node types.
    pub fn in_subgraph_of<'a>(
        &self,
        nodes: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item: Id>)>,
    ) -> Result<Self> {
        self.incident(Endpoint::Dst, self.by_type(nodes)?)
    }

    /// All nodes, and the edges out of `nodes` in their order.
    pub fn out_subgraph(&self, nodes: impl IntoIterator<Item: Id>) -> Result<Self> {
        self.out_subgraph_of([(self.only_node_type()?, nodes)])
    }

    /// [`Self::out_subgraph`] with several node types.
    pub fn out_subgraph_of<'a>(
        &self,
        nodes: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item: Id>)>,
    ) -> Result<Self> {
        self.incident(Endpoint::Src, self.by_type(nodes)?)
    }

    /// The nodes that reach `nodes` within `hops` edges, in ascending order, and the edges between them.
    pub fn khop_in_subgraph(&self, nodes: impl IntoIterator<Item: Id>, hops: usize) -> Result<Self> {
        self.khop_in_subgraph_of([(self.only_node_type()?, nodes)], hops)
    }

    /// [`Self::khop_in_subgraph`] with several node types.
    pub fn khop_in_subgraph_of<'a>(
        &self,
        nodes: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item: Id>)>,
        hops: usize,
    ) -> Result<Self> {
        self.within(hops, Endpoint::Dst, self.by_type(nodes)?)
    }

    /// The nodes that `nodes` reach within `hops` edges, in ascending order, and the edges between them.
    pub fn khop_out_subgraph(&self, nodes: impl IntoIterator<Item: Id>, hops: usize) -> Result<Self> {
        self.khop_out_subgraph_of([(self.only_node_type()?, nodes)], hops)
    }

    /// [`Self::khop_out_subgraph`] with several node types.
    pub fn khop_out_subgraph_of<'a>(
        &self,
        nodes: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item: Id>)>,
        hops: usize,
    ) -> Result<Self> {
        self.within(hops, Endpoint::Src, self.by_type(nodes)?)
    }

    fn by_type<'a>(
        &self,
        nodes: impl IntoIterator<Item = (&'a str, impl IntoIterator<Item: Id>)>,
    ) -> Result<Vec<Vec<u32>>> {
        let mut lists = vec![Vec::new(); self.nodes.len()];
        for (node_type, ids) in nodes {
            let index = self.node_type(node_type)?;
            lists[index].extend(checked_ids("node", ids, self.nodes[index].count())?);
        }
        Ok(lists)
    }

    fn keeping_nodes(&self, nodes: Vec<impl IntoIterator<Item = u32>>) -> Result<Kept> {
        let chosen =
            nodes.into_iter().zip(&self.nodes).map(|(ids, set)| distinct("node", Vec::from_iter(ids), set.count()));
        Ok(Kept { nodes: chosen.collect::<Result<_>>()?, ..Kept::all_of(self) })
    }

    fn incident(&self, end: Endpoint, nodes: Vec<Vec<u32>>) -> Result<Self> {
        let mut kept = Kept::all_of(self);
        for (kept, set) in kept.edges.iter_mut().zip(&self.edges) {
            let edges =
                nodes[set.types[end as usize]].iter().flat_map(|&node| set.topology.edges_at(end, node as usize));
            *kept = Some(Selection::new("edge", BTreeSet::from_iter(edges), set.topology.num_edges())?);
        }
        kept.extract_with_ids(self)
    }

    fn within(&self, hops: usize, end: Endpoint, mut frontier: Vec<Vec<u32>>) -> Result<Self> {
        let mut reached: Vec<BTreeSet<u32>> = frontier.iter().map(|nodes| nodes.iter().copied().collect()).collect();
        for _ in 0..hops {
            let mut next = vec![Vec::new(); self.nodes.len()];
            for set in &self.edges {
                let [near, far] = [end, end.opposite()].map(|end| set.types[end as usize]);
                let neighbors = frontier[near].iter().flat_map(|&node| set.topology.neighbors_at(end, node as usize));
                next[far].extend(neighbors.filter(|&&node| reached[far].insert(node)));
            }
            if next.iter().all(Vec::is_empty) {
                break;
            }
            frontier = next;
        }
        self.keeping_nodes(reached)?.with_edges_between_its_nodes(self)?.extract_with_ids(self)
    }
}
