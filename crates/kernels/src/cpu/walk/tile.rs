//! The destinations and edges that the ops are working on.

use std::ops::Range;

use super::operand::{By, MOST_ROWS};
use crate::index::Adjacency;

/// Some destinations with edges and all of those, or one hub and a chunk of its edges.
pub(super) struct Tile<'a> {
    pub adjacency: &'a Adjacency,
    pub nodes: Vec<u32>,
    /// The positions of its edges in the adjacency.
    pub span: Range<usize>,
    /// Where in the tile each destination's edges end.
    pub ends: Vec<usize>,
    /// Whether earlier chunks have begun the reductions.
    pub resumes: bool,
    owners: Vec<u32>,
    owner_nodes: Vec<u32>,
    positions: Vec<u32>,
    held: Vec<u32>,
}

impl<'a> Tile<'a> {
    /// For up to `capacity` edges, destinations or blocks.
    pub fn new(adjacency: &'a Adjacency, capacity: usize) -> Self {
        let (nodes, ends, owners, owner_nodes) = Default::default();
        let positions = (0..capacity as u32).collect();
        let held = (0..capacity).map(|row| (row % MOST_ROWS) as u32).collect();
        Self { adjacency, nodes, span: 0..0, ends, resumes: false, owners, owner_nodes, positions, held }
    }

    pub fn start_at(&mut self, position: usize, resumes: bool) {
        (self.span, self.resumes) = (position..position, resumes);
        self.nodes.clear();
        self.ends.clear();
        self.owners.clear();
        self.owner_nodes.clear();
    }

    /// Adds a destination with the next `edges`.
    pub fn push(&mut self, node: usize, edges: usize) {
        self.span.end += edges;
        self.owners.resize(self.span.len(), self.nodes.len() as u32);
        self.owner_nodes.resize(self.span.len(), node as u32);
        self.nodes.push(node as u32);
        self.ends.push(self.span.len());
    }

    #[inline(always)]
    pub fn positions(&self, count: usize) -> &[u32] {
        &self.positions[..count]
    }

    /// The rows that a step on edges, or on destinations, reads.
    #[inline(always)]
    pub fn ids(&self, by: By, walks: bool) -> &[u32] {
        match by {
            By::Position => self.positions(if walks { self.span.len() } else { self.nodes.len() }),
            By::Held => &self.held,
            By::Owner => &self.owners,
            By::Node => &self.nodes,
            By::OwnerNode => &self.owner_nodes,
            By::Neighbor => &self.adjacency.neighbors()[self.span.clone()],
            By::EdgeId => &self.adjacency.edge_ids()[self.span.clone()],
        }
    }
}
