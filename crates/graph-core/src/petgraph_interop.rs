//! Conversion to and from petgraph, and its visitor traits on a relation.

use std::ops::Range;

use embergraph_error::Result;
use embergraph_kernels::{Endpoint, RawIndex, checked_count};
use fixedbitset::FixedBitSet;
use petgraph::{
    Directed, Direction,
    graph::DiGraph,
    visit::{self, EdgeRef, NodeCount},
};

use crate::{Graph, Relation};

impl Graph {
    /// The nodes and edges of any petgraph graph, under its node indices and in its edge order.
    /// An undirected graph's edges are followed by their reverses, loops excepted.
    pub fn from_petgraph<G: visit::IntoEdgeReferences + visit::NodeIndexable + visit::GraphProp>(
        graph: G,
    ) -> Result<Self> {
        let edges =
            || graph.edge_references().map(|edge| (graph.to_index(edge.source()), graph.to_index(edge.target())));
        let reverses = edges().filter(|(src, dst)| !graph.is_directed() && src != dst).map(|(src, dst)| (dst, src));
        Self::from_edges(graph.node_bound(), edges().chain(reverses))
    }

    /// [`Relation::to_petgraph`] of the only relation.
    pub fn to_petgraph(&self) -> Result<DiGraph<(), ()>> {
        self.relation(())?.to_petgraph()
    }
}

impl<'g> Relation<'g> {
    /// A copy in which nodes and edges have their ids as indices.
    pub fn to_petgraph(&self) -> Result<DiGraph<(), ()>> {
        let mut copy = DiGraph::with_capacity(checked_count("nodes", self.node_count())?, self.num_edges());
        (0..self.node_count()).for_each(|_| _ = copy.add_node(()));
        copy.extend_with_edges(
            visit::IntoEdgeReferences::edge_references(*self).map(|edge| (edge.src as u32, edge.dst as u32)),
        );
        Ok(copy)
    }

    /// What petgraph adds to a destination's id.
    fn dst_offset(&self) -> usize {
        if self.set().is_within_a_type() { 0 } else { self.set().topology.num_src() }
    }

    fn edge(&self, id: usize) -> Edge {
        let topology = &self.set().topology;
        Edge { id, src: topology.src()[id] as usize, dst: topology.dst()[id] as usize + self.dst_offset() }
    }

    fn incident(self, node: usize, direction: Direction) -> impl Iterator<Item = Edge> + 'g {
        let (end, node) = match direction {
            Direction::Outgoing => (Endpoint::Src, Some(node)),
            Direction::Incoming => (Endpoint::Dst, node.checked_sub(self.dst_offset())),
        };
        let topology = &self.set().topology;
        let edges =
            node.filter(|&node| node < topology.count(end)).map_or(&[][..], |node| topology.edges_at(end, node));
        edges.iter().map(move |&id| self.edge(id as usize))
    }
}

/// An edge as petgraph's algorithms see it. Its id is the row of its fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    id: usize,
    src: usize,
    dst: usize,
}

impl EdgeRef for Edge {
    type NodeId = usize;
    type EdgeId = usize;
    type Weight = ();

    fn source(&self) -> usize {
        self.src
    }
    fn target(&self) -> usize {
        self.dst
    }
    fn weight(&self) -> &() {
        &()
    }
    fn id(&self) -> usize {
        self.id
    }
}

type Iter<'g, T> = Box<dyn Iterator<Item = T> + 'g>;

impl visit::GraphBase for Relation<'_> {
    type NodeId = usize;
    type EdgeId = usize;
}

impl visit::GraphRef for Relation<'_> {}
impl visit::NodeCompactIndexable for Relation<'_> {}

impl visit::GraphProp for Relation<'_> {
    type EdgeType = Directed;
}

impl visit::Data for Relation<'_> {
    type NodeWeight = ();
    type EdgeWeight = ();
}

impl NodeCount for Relation<'_> {
    fn node_count(&self) -> usize {
        self.dst_offset() + self.set().topology.num_dst()
    }
}

impl visit::EdgeCount for Relation<'_> {
    fn edge_count(&self) -> usize {
        self.num_edges()
    }
}

macro_rules! ids_are_indices {
    ($indexable:ident, $bound:ident, $count:ident) => {
        impl visit::$indexable for Relation<'_> {
            fn $bound(&self) -> usize {
                self.$count()
            }
            fn to_index(&self, id: usize) -> usize {
                id
            }
            fn from_index(&self, index: usize) -> usize {
                index
            }
        }
    };
}
ids_are_indices!(NodeIndexable, node_bound, node_count);
ids_are_indices!(EdgeIndexable, edge_bound, num_edges);

impl visit::Visitable for Relation<'_> {
    type Map = FixedBitSet;

    fn visit_map(&self) -> FixedBitSet {
        FixedBitSet::with_capacity(self.node_count())
    }
    fn reset_map(&self, map: &mut FixedBitSet) {
        map.clear();
        map.grow(self.node_count());
    }
}

impl visit::IntoNodeIdentifiers for Relation<'_> {
    type NodeIdentifiers = Range<usize>;

    fn node_identifiers(self) -> Range<usize> {
        0..self.node_count()
    }
}

impl<'g> visit::IntoNodeReferences for Relation<'g> {
    type NodeRef = (usize, ());
    type NodeReferences = Iter<'g, (usize, ())>;

    fn node_references(self) -> Self::NodeReferences {
        Box::new((0..self.node_count()).map(|node| (node, ())))
    }
}

impl<'g> visit::IntoNeighbors for Relation<'g> {
    type Neighbors = Iter<'g, usize>;

    fn neighbors(self, node: usize) -> Self::Neighbors {
        visit::IntoNeighborsDirected::neighbors_directed(self, node, Direction::Outgoing)
    }
}

impl<'g> visit::IntoNeighborsDirected for Relation<'g> {
    type NeighborsDirected = Iter<'g, usize>;

    fn neighbors_directed(self, node: usize, direction: Direction) -> Self::NeighborsDirected {
        Box::new(
            self.incident(node, direction)
                .map(move |edge| if direction == Direction::Outgoing { edge.dst } else { edge.src }),
        )
    }
}

impl<'g> visit::IntoEdgeReferences for Relation<'g> {
    type EdgeRef = Edge;
    type EdgeReferences = Iter<'g, Edge>;

    fn edge_references(self) -> Self::EdgeReferences {
        Box::new((0..self.num_edges()).map(move |id| self.edge(id)))
    }
}

impl<'g> visit::IntoEdges for Relation<'g> {
    type Edges = Iter<'g, Edge>;

    fn edges(self, node: usize) -> Self::Edges {
        Box::new(self.incident(node, Direction::Outgoing))
    }
}

impl<'g> visit::IntoEdgesDirected for Relation<'g> {
    type EdgesDirected = Iter<'g, Edge>;

    fn edges_directed(self, node: usize, direction: Direction) -> Self::EdgesDirected {
        Box::new(self.incident(node, direction))
    }
}
