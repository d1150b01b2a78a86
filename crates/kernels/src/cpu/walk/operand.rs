//! Where an op finds its rows, and what it writes.

use std::ops::Range;

use super::super::simd::Real;
use crate::program::{Op, Product};

/// Packed rows are mapped as one run, in blocks of this many elements.
pub(super) const BLOCK: usize = 64;
/// Narrow rows go through a chain this many at a time.
pub(super) const MOST_ROWS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Base {
    Scratch,
    Input(usize),
    /// With a row for each destination or edge.
    Output(usize),
    /// What the task keeps for the sources' rows of that output.
    Pending(usize),
}

/// Which row of an operand a row of the tile reads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum By {
    Position,
    /// The position among the rows that a chain has in its registers.
    Held,
    /// The position of the edge's destination.
    Owner,
    Node,
    /// The id of the edge's destination.
    OwnerNode,
    Neighbor,
    EdgeId,
}

#[derive(Clone)]
pub(super) struct Operand {
    pub base: Base,
    pub range: Range<usize>,
    pub by: By,
    /// 0 where all read one row.
    pub stride: usize,
    pub width: usize,
}

pub(super) struct Stored {
    pub store: Op,
    pub rows: usize,
    pub width: usize,
    /// Where it is among the sums over all edges, or among the tables of the sources.
    pub at: usize,
    /// Whether its matrices are summed as `[columns, inner]`.
    pub is_transposed: bool,
}

impl Stored {
    pub fn copy_total<T: Real>(&self, totals: &[f64], out: &mut [T]) {
        for (position, out) in out.iter_mut().enumerate().filter(|_| self.store.is_total()) {
            let from = match self.store {
                Op::StoreProduct(Product { inner, columns, .. }, _) if self.is_transposed => {
                    position - position % self.width + position % columns * inner + position / columns % inner
                }
                _ => position,
            };
            *out = T::of(totals[self.at + from]);
        }
    }
}
