//! The edges of a call in slices, which the backward pass can cut again.

use std::ops::Range;

use embergraph_error::Result;
use embergraph_graph_core::Frame;
use embergraph_kernels::{RawIndex, Selection, Target, Topology};

use crate::{EdgeBatch, scope::Scope, view::View};

pub(crate) const SLICE_EDGES: usize = 1 << 14;
pub(super) const TARGETS: [Target; 3] = [Target::Src, Target::Dst, Target::Edge];

pub(super) struct Slices {
    pub topology: Topology,
    nodes: Option<Selection>,
    edges: Option<Selection>,
    /// The rows of the graph at each target.
    counts: [usize; 3],
    /// Whether the edges go by destination, or else by id.
    pub is_grouped: bool,
}

/// The rows in the graph of some edges' sources, of their destinations and of themselves.
pub(super) struct Slice(pub [Selection; 3]);

impl Slice {
    pub fn batch<'a>(&'a self, frames: &'a [Frame; 3]) -> EdgeBatch<'a> {
        EdgeBatch(std::array::from_fn(|at| View::new(&frames[at], [Some(&self.0[at])])))
    }
}

impl Slices {
    pub fn of(scope: &Scope, is_grouped: bool) -> Self {
        let counts = TARGETS.map(|target| scope.frame(target).num_rows());
        Self {
            topology: scope.topology.clone(),
            nodes: scope.nodes.clone(),
            edges: scope.edges.clone(),
            counts,
            is_grouped,
        }
    }

    pub fn spans(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let edges = self.topology.num_edges();
        (0..edges).step_by(SLICE_EDGES).map(move |start| start..edges.min(start + SLICE_EDGES))
    }

    fn ids(&self, span: Range<usize>) -> impl Iterator<Item = usize> + Clone {
        let order = self.is_grouped.then(|| self.topology.incoming().edge_ids);
        span.map(move |position| order.map_or(position, |order| order[position] as usize))
    }

    pub fn slice(&self, span: Range<usize>) -> Result<Slice> {
        let in_graph = |chosen: &Option<Selection>, id: usize| chosen.as_ref().map_or(id, |it| it.ids()[id] as usize);
        let (ids, [src, dst]) = (self.ids(span), [self.topology.src(), self.topology.dst()]);
        Ok(Slice([
            Selection::new("node", ids.clone().map(|id| src[id]), self.counts[0])?,
            Selection::new("node", ids.clone().map(|id| in_graph(&self.nodes, dst[id] as usize)), self.counts[1])?,
            Selection::new("edge", ids.map(|id| in_graph(&self.edges, id)), self.counts[2])?,
        ]))
    }

    /// The destination and the length of each piece, which is the edges that a destination has in a slice.
    pub fn pieces(&self, span: Range<usize>) -> Vec<(u32, usize)> {
        let destinations = Vec::from_iter(self.ids(span).map(|id| self.topology.dst()[id]));
        destinations.chunk_by(|a, b| a == b).map(|piece| (piece[0], piece.len())).collect()
    }
}
