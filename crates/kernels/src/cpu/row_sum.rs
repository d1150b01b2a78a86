//! The inner loop of SpMM and attention: a sum of gathered rows, held in registers.

use std::ops::Range;

use pulp::Simd;

use super::{
    matrix::Matrix,
    simd::{Real, TILE, Vector},
};
use crate::{
    memory::{LINE, ahead, distance, prefetch_run},
    prefetch,
};

/// A hub is summed in pieces of this many edges, which bounds the rounding error.
pub(super) const PIECE: usize = 1024;
/// A row too wide for the registers takes several passes. They share pieces this short, so that
/// each pass finds the rows in the cache and its prefetches fetch the next piece.
const WIDE_PIECE: usize = 16;
/// No more than this much of a whole row is asked for ahead; the processor follows the rest.
const PREFETCHED_ELEMENTS: usize = 128;

/// The rows `table[ids[position]]`.
#[derive(Clone, Copy)]
pub(super) struct Gathered<'a, T> {
    pub table: Matrix<'a, T>,
    pub ids: &'a [u32],
    distance: usize,
    /// Whether rows start inside cache lines, and so can reach into one more.
    straddles: bool,
}

/// Consecutive vectors of one row.
pub(super) type Tile<T, S, const K: usize> = [Vector<T, S>; K];

/// How the gathered rows are added up. The methods must be `#[inline(always)]`.
pub(super) trait Terms<T: Real, S: Simd> {
    /// Adds the `values` of the row at `position`, which start at `column`, to `totals`.
    fn add<const K: usize>(&self, position: usize, column: usize, values: Tile<T, S, K>, totals: &mut Tile<T, S, K>);
}

/// From the position, the column, the value and the total, the new total.
impl<T: Real, S: Simd, F: Fn(usize, usize, Vector<T, S>, Vector<T, S>) -> Vector<T, S>> Terms<T, S> for F {
    #[inline(always)]
    fn add<const K: usize>(&self, position: usize, column: usize, values: Tile<T, S, K>, totals: &mut Tile<T, S, K>) {
        for k in 0..K {
            totals[k] = self(position, column + k * Vector::<T, S>::LANES, values[k], totals[k]);
        }
    }
}

impl<'a, T: Real> Gathered<'a, T> {
    #[inline(always)]
    pub fn new(table: Matrix<'a, T>, ids: &'a [u32]) -> Self {
        let (address, bytes) = (table.data.as_ptr().addr(), table.width * size_of::<T>());
        let straddles = !(address | bytes).is_multiple_of(bytes.next_power_of_two().min(LINE));
        Self { table, ids, distance: distance::<T>(table.width), straddles }
    }

    /// Where the row for `position` starts. Asks for a later row.
    #[inline(always)]
    pub fn start(&self, position: usize) -> usize {
        let Matrix { data, width } = self.table;
        prefetch_run(data, ahead(self.ids, position, self.distance) * width, width.min(PREFETCHED_ELEMENTS));
        self.ids[position] as usize * width
    }

    /// `K` vectors of the row at `position`, from `column` on. Asks for the same of a later row.
    #[inline(always)]
    pub fn load<S: Simd, const K: usize>(&self, simd: S, position: usize, column: usize) -> [Vector<T, S>; K] {
        self.load_row(simd, self.ids[position] as usize, ahead(self.ids, position, self.distance), column)
    }

    #[inline(always)]
    fn load_row<S: Simd, const K: usize>(&self, simd: S, row: usize, later: usize, column: usize) -> [Vector<T, S>; K] {
        let Matrix { data, width } = self.table;
        let (start, length) = (later * width + column, K * Vector::<T, S>::LANES);
        prefetch_run(data, start, length);
        if self.straddles {
            prefetch(data, start + length.min(width - column) - 1);
        }
        Vector::load_many(simd, data, row * width + column)
    }

    /// Writes the sum of the terms of the rows at `positions`, if there are any, to `out`, which
    /// stands for the columns from `first`.
    #[inline(always)]
    pub fn sum_into<S: Simd>(
        &self,
        simd: S,
        positions: Range<usize>,
        first: usize,
        out: &mut [T],
        terms: impl Terms<T, S>,
    ) {
        let vectors = out.len().div_ceil(Vector::<T, S>::LANES);
        let length = if vectors > TILE && positions.len() <= PIECE { WIDE_PIECE } else { PIECE };
        let mut start = positions.start;
        while start < positions.end {
            let piece = start..positions.end.min(start + length);
            let mut done = 0;
            while done < out.len() {
                let (piece, column, out) = (piece.clone(), first + done, &mut out[done..]);
                let fresh = start == positions.start;
                done += with_vectors!(out.len().div_ceil(Vector::<T, S>::LANES), K => {
                    let totals = self.tile::<S, K>(simd, piece, column, &terms);
                    if fresh { Vector::store_all(totals, out) } else { Vector::add_all(totals, out) }
                    K * Vector::<T, S>::LANES
                });
            }
            start = piece.end;
        }
    }

    /// The sums of `K` vectors' worth of columns.
    #[inline(always)]
    fn tile<S: Simd, const K: usize>(
        &self,
        simd: S,
        positions: Range<usize>,
        column: usize,
        terms: &impl Terms<T, S>,
    ) -> [Vector<T, S>; K] {
        let ids = &self.ids[positions.clone()];
        let later = self.ids.get(positions.start + self.distance..positions.end + self.distance).unwrap_or(ids);
        let mut totals = [Vector::zero(simd); K];
        for (step, (&row, &later)) in ids.iter().zip(later).enumerate() {
            let values = self.load_row::<S, K>(simd, row as usize, later as usize, column);
            terms.add(positions.start + step, column, values, &mut totals);
        }
        totals
    }
}
