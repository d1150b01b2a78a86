//! The inner loop of SpMM and attention: a sum of gathered rows, held in registers.

use std::ops::Range;

use pulp::Simd;

use super::{
    Matrix, Real,
    memory::{AHEAD, ahead, prefetch_run},
    simd::Vector,
};

/// A hub is summed in pieces of this many edges, which bounds the rounding error.
pub(super) const PIECE: usize = 1024;
/// A row too wide for the registers takes several passes. They share pieces this short, so that
/// each pass finds the rows in the cache and its prefetches fetch the next piece.
const WIDE_PIECE: usize = AHEAD;
/// The most vectors of columns in one pass.
const TILE: usize = 8;

/// The rows `table[ids[position]]`.
#[derive(Clone, Copy)]
pub(super) struct Gathered<'a, T> {
    pub table: Matrix<'a, T>,
    pub ids: &'a [u32],
}

/// How the gathered rows are added up. The methods must be `#[inline(always)]`.
pub(super) trait Terms<T: Real, S: Simd> {
    /// Adds the `values` of the row at `position`, which start at `column`, to `totals`.
    fn add<const K: usize>(
        &self,
        position: usize,
        column: usize,
        values: [Vector<T, S>; K],
        totals: &mut [Vector<T, S>; K],
    );
}

/// From the position, the column, the value and the total, the new total.
impl<T: Real, S: Simd, F: Fn(usize, usize, Vector<T, S>, Vector<T, S>) -> Vector<T, S>> Terms<T, S> for F {
    #[inline(always)]
    fn add<const K: usize>(
        &self,
        position: usize,
        column: usize,
        values: [Vector<T, S>; K],
        totals: &mut [Vector<T, S>; K],
    ) {
        for k in 0..K {
            totals[k] = self(position, column + k * Vector::<T, S>::LANES, values[k], totals[k]);
        }
    }
}

/// Each row times one factor, which is a function of its position.
pub(super) struct Scaled<F>(pub F);

impl<T: Real, S: Simd, F: Fn(usize) -> Vector<T, S>> Terms<T, S> for Scaled<F> {
    #[inline(always)]
    fn add<const K: usize>(
        &self,
        position: usize,
        _: usize,
        values: [Vector<T, S>; K],
        totals: &mut [Vector<T, S>; K],
    ) {
        let factor = self.0(position);
        for k in 0..K {
            totals[k] = values[k].mul_add(factor, totals[k]);
        }
    }
}

impl<T: Real> Gathered<'_, T> {
    /// `K` vectors of the row at `position`, from `column` on. Asks for the same of a later row.
    #[inline(always)]
    pub fn load<S: Simd, const K: usize>(&self, simd: S, position: usize, column: usize) -> [Vector<T, S>; K] {
        self.load_row(simd, self.ids[position] as usize, ahead(self.ids, position), column)
    }

    #[inline(always)]
    fn load_row<S: Simd, const K: usize>(&self, simd: S, row: usize, later: usize, column: usize) -> [Vector<T, S>; K] {
        let Matrix { data, width } = self.table;
        prefetch_run(data, later * width + column, K * Vector::<T, S>::LANES);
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
                done += match out.len().div_ceil(Vector::<T, S>::LANES) {
                    1 => self.tile::<S, 1>(simd, piece, column, out, fresh, &terms),
                    2 => self.tile::<S, 2>(simd, piece, column, out, fresh, &terms),
                    3 => self.tile::<S, 3>(simd, piece, column, out, fresh, &terms),
                    4 | 7 => self.tile::<S, 4>(simd, piece, column, out, fresh, &terms),
                    5 => self.tile::<S, 5>(simd, piece, column, out, fresh, &terms),
                    6 => self.tile::<S, 6>(simd, piece, column, out, fresh, &terms),
                    _ => self.tile::<S, TILE>(simd, piece, column, out, fresh, &terms),
                };
            }
            start = piece.end;
        }
    }

    /// Sums `K` vectors' worth of columns, and returns how many that is.
    #[inline(always)]
    fn tile<S: Simd, const K: usize>(
        &self,
        simd: S,
        positions: Range<usize>,
        column: usize,
        out: &mut [T],
        fresh: bool,
        terms: &impl Terms<T, S>,
    ) -> usize {
        let (lanes, ids) = (Vector::<T, S>::LANES, &self.ids[positions.clone()]);
        // Narrow rows go by faster, so they are asked for earlier.
        let distance = if K <= 2 { 2 * AHEAD } else { AHEAD };
        let later = self.ids.get(positions.start + distance..positions.end + distance).unwrap_or(ids);
        let mut totals = [Vector::zero(simd); K];
        for (step, (&row, &later)) in ids.iter().zip(later).enumerate() {
            let values = self.load_row::<S, K>(simd, row as usize, later as usize, column);
            terms.add(positions.start + step, column, values, &mut totals);
        }
        for (k, total) in totals.into_iter().enumerate() {
            let total = if fresh { total } else { total + Vector::load(simd, out, k * lanes) };
            total.store(&mut out[k * lanes..]);
        }
        K * lanes
    }
}
