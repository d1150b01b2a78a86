//! Adding and removing nodes and edges in place.

use std::ops::Range;

use embergraph_error::{Error, Result};
use embergraph_kernels::{Id, Selection, Topology, checked_count, checked_ids};

use crate::{Graph, RelationMut, transform::Kept};

const NO_IDS: [u32; 0] = [];

/// The ids below `count` that are not among `removed`.
fn remaining(what: &'static str, removed: impl IntoIterator<Item: Id>, count: usize) -> Result<Selection> {
    let mut stays = vec![true; count];
    checked_ids(what, removed, count)?.into_iter().for_each(|id| stays[id as usize] = false);
    Selection::new(what, (0..count).filter(|&id| stays[id]), count)
}

impl Graph {
    /// Adds nodes to the only node type. See [`Self::add_nodes_of`].
    pub fn add_nodes(&mut self, count: usize) -> Result<Range<usize>> {
        let only = self.only_node_type()?.to_owned();
        self.add_nodes_of(&only, count)
    }

    /// Adds `count` nodes and returns their ids. Their fields come from the initializers.
    pub fn add_nodes_of(&mut self, node_type: &str, count: usize) -> Result<Range<usize>> {
        let index = self.node_type(node_type)?;
        if self.batch_size.is_some() {
            return Err(Error::batched("new nodes"));
        }
        let before = self.nodes[index].count();
        let after = checked_count("nodes", before.saturating_add(count))?;
        self.nodes[index].frame.grow(count)?;
        self.nodes[index].membership.take();
        for set in self.edges.iter_mut().filter(|set| set.types.contains(&index)) {
            let [num_src, num_dst] = set.types.map(|index| self.nodes[index].count());
            set.topology.append(&Topology::new(num_src, num_dst, NO_IDS, NO_IDS)?)?;
        }
        Ok(before..after)
    }

    /// Removes nodes of the only node type. See [`Self::remove_nodes_of`].
    pub fn remove_nodes(&mut self, nodes: impl IntoIterator<Item: Id>) -> Result<()> {
        let only = self.only_node_type()?.to_owned();
        self.remove_nodes_of(&only, nodes)
    }

    /// Removes nodes and their edges. The other nodes keep their order and are numbered from 0
    /// again. As in DGL, the relations at that type then have their edges in the order of their
    /// sources; [`Self::node_subgraph`] keeps the order of the edges instead.
    pub fn remove_nodes_of(&mut self, node_type: &str, nodes: impl IntoIterator<Item: Id>) -> Result<()> {
        let index = self.node_type(node_type)?;
        let mut kept = Kept::all_of(self);
        kept.nodes[index] = Some(remaining("node", nodes, self.nodes[index].count())?);
        let mut kept = kept.with_edges_between_its_nodes(self)?;
        for (edges, set) in kept.edges.iter_mut().zip(&self.edges) {
            let Some(edges) = edges else { continue };
            let mut by_source = edges.ids().to_vec();
            by_source.sort_by_key(|&edge| set.topology.src()[edge as usize]);
            *edges = Selection::new("edge", by_source, edges.table_rows())?;
        }
        *self = kept.extract(self)?;
        Ok(())
    }

    /// [`RelationMut::add_edge`] on the only relation.
    pub fn add_edge(&mut self, src: impl Id, dst: impl Id) -> Result<usize> {
        self.relation_mut(())?.add_edge(src, dst)
    }

    /// [`RelationMut::add_edges`] on the only relation.
    pub fn add_edges(
        &mut self,
        src: impl IntoIterator<Item: Id>,
        dst: impl IntoIterator<Item: Id>,
    ) -> Result<Range<usize>> {
        self.relation_mut(())?.add_edges(src, dst)
    }

    /// [`RelationMut::remove_edges`] on the only relation.
    pub fn remove_edges(&mut self, edges: impl IntoIterator<Item: Id>) -> Result<()> {
        self.relation_mut(())?.remove_edges(edges)
    }
}

impl RelationMut<'_> {
    /// Adds one edge between existing nodes and returns its id. Amortised O(1).
    pub fn add_edge(&mut self, src: impl Id, dst: impl Id) -> Result<usize> {
        Ok(self.add_edges([src], [dst])?.start)
    }

    /// Adds the edges `src[i] -> dst[i]` and returns their ids. Their fields come from the
    /// initializers. Amortised O(new edges).
    pub fn add_edges(
        &mut self,
        src: impl IntoIterator<Item: Id>,
        dst: impl IntoIterator<Item: Id>,
    ) -> Result<Range<usize>> {
        let set = self.view().set();
        let more = Topology::new(set.topology.num_src(), set.topology.num_dst(), src, dst)?;
        if self.graph.batch_size.is_some() {
            let [from, to] = set.types.map(|index| self.graph.node_membership(index).dst());
            if let Some((src, dst)) = more.edges().find(|&(src, dst)| from[src] != to[dst]) {
                return Err(Error::batched(format!("the edge {src} -> {dst} between two of its graphs")));
            }
        }
        let before = set.topology.num_edges();
        let after = checked_count("edges", before + more.num_edges())?;
        let set = &mut self.graph.edges[self.index];
        set.frame.grow(more.num_edges())?;
        set.topology.append(&more)?;
        set.membership.take();
        Ok(before..after)
    }

    /// Removes edges by id. The rest keep their order and are numbered from 0 again. O(edges).
    pub fn remove_edges(&mut self, edges: impl IntoIterator<Item: Id>) -> Result<()> {
        let mut kept = Kept::all_of(self.graph);
        kept.edges[self.index] = Some(remaining("edge", edges, self.view().num_edges())?);
        *self.graph = kept.extract(self.graph)?;
        Ok(())
    }
}
