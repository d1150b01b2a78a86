//! Questions about the edges of one relation.

use embergraph_error::{Error, Result};
use embergraph_kernels::{Endpoint, Id, RawIndex, Topology, checked_id, checked_ids};

use crate::{BlockGraph, Graph, Relation, RelationMut, Relations};

/// Questions about a relation, or about a graph that has only one.
///
/// The first question after a change builds an index in O(nodes + edges). After that each costs in
/// proportion to the edges of the nodes that it names.
///
/// # Errors
/// [`Ambiguous`](embergraph_error::Error::Ambiguous) on a graph with several relations,
/// [`IdOutOfRange`](embergraph_error::Error::IdOutOfRange) for a node or edge that is not there, and
/// [`NoSuchEdge`](embergraph_error::Error::NoSuchEdge) from `edge_ids`. The orders give
/// [`BetweenTypes`](embergraph_error::Error::BetweenTypes) on a bipartite relation, and the topological one
/// [`Cycle`](embergraph_error::Error::Cycle).
pub trait Queries: Sized + sealed::Sealed {
    /// The relation that is asked about.
    fn as_relation(&self) -> Result<Relation<'_>>;

    /// Each edge's source and destination, in id order.
    fn edges(&self) -> Result<Vec<(usize, usize)>> {
        Ok(topology(self)?.edges().collect())
    }

    /// The number of edges into each destination.
    fn in_degrees(&self) -> Result<Vec<usize>> {
        Ok(topology(self)?.degrees(Endpoint::Dst).collect())
    }

    /// The number of edges out of each source.
    fn out_degrees(&self) -> Result<Vec<usize>> {
        Ok(topology(self)?.degrees(Endpoint::Src).collect())
    }

    /// The ids of the edges into `nodes`, node after node and ascending within each.
    fn in_edges(&self, nodes: impl IntoIterator<Item: Id>) -> Result<Vec<usize>> {
        listed(topology(self)?, Endpoint::Dst, nodes, Topology::edges_at)
    }

    /// The ids of the edges out of `nodes`, node after node and ascending within each.
    fn out_edges(&self, nodes: impl IntoIterator<Item: Id>) -> Result<Vec<usize>> {
        listed(topology(self)?, Endpoint::Src, nodes, Topology::edges_at)
    }

    /// The source of each edge into `node`, in the order of the edges.
    fn predecessors(&self, node: impl Id) -> Result<Vec<usize>> {
        listed(topology(self)?, Endpoint::Dst, [node], Topology::neighbors_at)
    }

    /// The destination of each edge out of `node`, in the order of the edges.
    fn successors(&self, node: impl Id) -> Result<Vec<usize>> {
        listed(topology(self)?, Endpoint::Src, [node], Topology::neighbors_at)
    }

    /// Whether there is an edge `src -> dst`.
    fn has_edge(&self, src: impl Id, dst: impl Id) -> Result<bool> {
        let topology = topology(self)?;
        let src = checked_id("source node", src, 0, topology.num_src())?;
        let dst = checked_id("destination node", dst, 0, topology.num_dst())?;
        Ok(edges_between(topology, src, dst).next().is_some())
    }

    /// For each pair, the ids of all edges `src[i] -> dst[i]`. A pair without an edge is an error.
    fn edge_ids(&self, src: impl IntoIterator<Item: Id>, dst: impl IntoIterator<Item: Id>) -> Result<Vec<usize>> {
        let topology = topology(self)?;
        let mut ids = Vec::new();
        for (src, dst) in Topology::new(topology.num_src(), topology.num_dst(), src, dst)?.edges() {
            let before = ids.len();
            ids.extend(edges_between(topology, src as u32, dst as u32));
            if ids.len() == before {
                return Err(Error::no_such_edge(src, dst, topology.neighbors_at(Endpoint::Src, src)));
            }
        }
        Ok(ids)
    }

    /// The source and destination of each of `edges`.
    fn find_edges(&self, edges: impl IntoIterator<Item: Id>) -> Result<Vec<(usize, usize)>> {
        let topology = topology(self)?;
        let ends = |edge: u32| (topology.src()[edge as usize] as usize, topology.dst()[edge as usize] as usize);
        Ok(checked_ids("edge", edges, topology.num_edges())?.into_iter().map(ends).collect())
    }

    /// The nodes that `sources` reach, grouped by their distance. O(nodes + edges).
    fn bfs_order(&self, sources: impl IntoIterator<Item: Id>) -> Result<Vec<Vec<usize>>> {
        self.as_relation()?.check_within_a_type("a breadth-first order")?;
        let topology = topology(self)?;
        let mut seen = vec![false; topology.num_src()];
        let mut is_new = |node: usize| !std::mem::replace(&mut seen[node], true);
        let sources = checked_ids("node", sources, topology.num_src())?;
        let first = sources.into_iter().map(|node| node as usize).filter(|&node| is_new(node)).collect();
        Ok(frontiers(topology, first, is_new))
    }

    /// All nodes, in groups that come after those of all their predecessors. O(nodes + edges).
    fn topological_order(&self) -> Result<Vec<Vec<usize>>> {
        self.as_relation()?.check_within_a_type("a topological order")?;
        let mut waiting = self.in_degrees()?;
        let first = (0..waiting.len()).filter(|&node| waiting[node] == 0).collect();
        let order = frontiers(topology(self)?, first, |node| {
            waiting[node] -= 1;
            waiting[node] == 0
        });
        waiting.iter().position(|&edges| edges > 0).map_or(Ok(order), |node| Err(Error::Cycle { node }))
    }
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for super::Graph {}
    impl Sealed for super::BlockGraph {}
    impl Sealed for super::Relation<'_> {}
    impl Sealed for super::RelationMut<'_> {}
}

impl Queries for Graph {
    fn as_relation(&self) -> Result<Relation<'_>> {
        self.relation(())
    }
}

impl Queries for BlockGraph {
    fn as_relation(&self) -> Result<Relation<'_>> {
        self.relation(())
    }
}

impl Queries for Relation<'_> {
    fn as_relation(&self) -> Result<Relation<'_>> {
        Ok(*self)
    }
}

impl Queries for RelationMut<'_> {
    fn as_relation(&self) -> Result<Relation<'_>> {
        Ok(self.view())
    }
}

fn topology(asked: &impl Queries) -> Result<&Topology> {
    Ok(&asked.as_relation()?.set().topology)
}

fn listed(
    topology: &Topology,
    end: Endpoint,
    nodes: impl IntoIterator<Item: Id>,
    list: fn(&Topology, Endpoint, usize) -> &[u32],
) -> Result<Vec<usize>> {
    let nodes = checked_ids("node", nodes, topology.count(end))?;
    Ok(nodes.into_iter().flat_map(|node| list(topology, end, node as usize)).map(|&id| id as usize).collect())
}

/// Searches from the end with fewer edges.
fn edges_between(topology: &Topology, src: u32, dst: u32) -> impl Iterator<Item = usize> {
    let ways = [(Endpoint::Src, src as usize, dst), (Endpoint::Dst, dst as usize, src)];
    let [outgoing, incoming] = ways.map(|(end, node, _)| topology.edges_at(end, node).len());
    let (end, node, other) = ways[usize::from(incoming < outgoing)];
    let edges = topology.edges_at(end, node).iter().zip(topology.neighbors_at(end, node));
    edges.filter(move |&(_, &neighbor)| neighbor == other).map(|(&edge, _)| edge as usize)
}

/// Follows edges from `first`; `enters` says whether an edge's destination joins the next frontier.
fn frontiers(topology: &Topology, first: Vec<usize>, mut enters: impl FnMut(usize) -> bool) -> Vec<Vec<usize>> {
    let (mut all, mut frontier) = (Vec::new(), first);
    while !frontier.is_empty() {
        let reached = frontier.iter().flat_map(|&node| topology.neighbors_at(Endpoint::Src, node));
        let next = reached.map(|&node| node as usize).filter(|&node| enters(node)).collect();
        all.push(std::mem::replace(&mut frontier, next));
    }
    all
}
