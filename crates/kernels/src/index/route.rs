//! An adjacency as work for the processor: its rows in some order, with hubs cut into pieces by their size alone.

use std::{ops::Range, sync::OnceLock};

use super::{cached, csr::Csr};
use crate::with_capacity;

/// The most edges of a run. It bounds both the work of a task and the rounding error of a sum.
const LONGEST_RUN: usize = 1024;
/// A stage ends with the run in which it reaches this many edges. A run counts for `RUN_COST` more.
pub(crate) const STAGE: usize = 1024;
const RUN_COST: usize = 2;
const WHOLE: u32 = u32::MAX;

/// The edges of a row, or of a piece of one.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Run {
    pub row: u32,
    piece: u32,
    start: u32,
    end: u32,
}

impl Run {
    /// Where its edges are in the adjacency.
    #[inline(always)]
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Its number among the pieces of all hubs, if it is one.
    #[inline(always)]
    pub fn piece(&self) -> Option<usize> {
        (self.piece != WHOLE).then_some(self.piece as usize)
    }
}

/// Each row is in it once, as one run or as a hub, and so is each piece.
#[derive(Debug)]
pub(crate) struct Route {
    pub runs: Vec<Run>,
    /// Where each stage starts among the runs and among their edges, and then the ends.
    pub stages: Vec<[usize; 2]>,
    /// Each hub's row, and its pieces.
    pub hubs: Vec<(usize, Range<usize>)>,
    /// Every neighbour is below this.
    pub neighbors_below: usize,
    /// The neighbours and the edge ids in its order, unless that is the order of the rows.
    copies: Option<[OnceLock<Vec<u32>>; 2]>,
}

impl Route {
    /// `order` is a permutation of the rows.
    pub(super) fn of(rows: Csr, order: Option<&[u32]>) -> Self {
        let runs = with_capacity(rows.num_rows() + 2 * rows.num_edges() / LONGEST_RUN);
        let neighbors_below = rows.neighbors.iter().fold(0, |highest, &id| id.max(highest)) as usize + 1;
        let copies = order.map(|_| Default::default());
        let mut route = Self { runs, stages: vec![[0, 0]], hubs: Vec::new(), neighbors_below, copies };
        let (mut cost, mut edges) = (0, 0);
        let mut push = |route: &mut Self, row: usize, piece: u32, span: Range<usize>| {
            if cost >= STAGE {
                route.stages.push([route.runs.len(), edges]);
                cost = 0;
            }
            (cost, edges) = (cost + span.len() + RUN_COST, edges + span.len());
            route.runs.push(Run { row: row as u32, piece, start: span.start as u32, end: span.end as u32 });
        };
        for place in 0..rows.num_rows() {
            let row = order.map_or(place, |order| order[place] as usize);
            let span = rows.span(row);
            if span.len() <= LONGEST_RUN {
                push(&mut route, row, WHOLE, span);
                continue;
            }
            let pieces = route.num_pieces()..route.num_pieces() + span.len().div_ceil(LONGEST_RUN);
            for (piece, start) in pieces.clone().zip(span.clone().step_by(LONGEST_RUN)) {
                push(&mut route, row, piece as u32, start..span.end.min(start + LONGEST_RUN));
            }
            route.hubs.push((row, pieces));
        }
        route.stages.push([route.runs.len(), rows.num_edges()]);
        route
    }

    /// Its edges' neighbours in turn, from those of the adjacency that it was made from.
    pub fn neighbors<'a>(&'a self, given: &'a [u32]) -> &'a [u32] {
        self.copies.as_ref().map_or(given, |[copy, _]| self.in_turn(given, copy))
    }

    /// The same for the edge ids.
    pub fn edge_ids<'a>(&'a self, given: &'a [u32]) -> &'a [u32] {
        self.copies.as_ref().map_or(given, |[_, copy]| self.in_turn(given, copy))
    }

    fn in_turn<'a>(&self, given: &[u32], kept: &'a OnceLock<Vec<u32>>) -> &'a [u32] {
        cached(kept, || {
            let mut copy = with_capacity(given.len());
            self.runs.iter().for_each(|run| copy.extend_from_slice(&given[run.span()]));
            copy
        })
        .as_slice()
    }

    pub fn num_pieces(&self) -> usize {
        self.hubs.last().map_or(0, |(_, pieces)| pieces.end)
    }
}
