//! The inner loop of SpMM and attention: a sum of gathered rows, held in registers.

use std::ops::Range;

use pulp::Simd;

use super::{
    Matrix, Real,
    memory::{ahead, prefetch_run},
    simd::Vector,
};

/// A hub is summed in pieces of this many edges, which bounds the rounding error and keeps a
/// piece's ids cached while each tile of columns walks them.
const PIECE: usize = 1024;

/// The rows `table[ids[position]]`.
#[derive(Clone, Copy)]
pub(super) struct Gathered<'a, T> {
    pub table: Matrix<'a, T>,
    pub ids: &'a [u32],
}

impl<T: Real> Gathered<'_, T> {
    /// `K` vectors of the row at `position`, from `column` on. Asks for the same of a later row.
    #[inline(always)]
    pub fn load<S: Simd, const K: usize>(&self, simd: S, position: usize, column: usize) -> [Vector<T, S>; K] {
        let Matrix { data, width } = self.table;
        prefetch_run(data, ahead(self.ids, position) * width + column, K * Vector::<T, S>::LANES);
        Vector::load_many(simd, data, self.ids[position] as usize * width + column)
    }

    /// Adds the terms of the rows at `positions` to `out`, which stands for the columns from `first`.
    /// `add(position, column, values, total)` returns the new total, and must be `#[inline(always)]`.
    #[inline(always)]
    pub fn sum_into<S: Simd>(
        &self,
        simd: S,
        positions: Range<usize>,
        first: usize,
        out: &mut [T],
        add: impl Fn(usize, usize, Vector<T, S>, Vector<T, S>) -> Vector<T, S>,
    ) {
        let mut start = positions.start;
        while start < positions.end {
            let piece = start..positions.end.min(start + PIECE);
            let mut done = 0;
            while done < out.len() {
                let (piece, column, out) = (piece.clone(), first + done, &mut out[done..]);
                let fresh = start == positions.start;
                done += match out.len().div_ceil(Vector::<T, S>::LANES) {
                    1 => self.tile::<S, 1>(simd, piece, column, out, fresh, &add),
                    2 => self.tile::<S, 2>(simd, piece, column, out, fresh, &add),
                    3 => self.tile::<S, 3>(simd, piece, column, out, fresh, &add),
                    4..8 => self.tile::<S, 4>(simd, piece, column, out, fresh, &add),
                    _ => self.tile::<S, 8>(simd, piece, column, out, fresh, &add),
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
        add: &impl Fn(usize, usize, Vector<T, S>, Vector<T, S>) -> Vector<T, S>,
    ) -> usize {
        let lanes = Vector::<T, S>::LANES;
        let mut totals = [Vector::zero(simd); K];
        for position in positions {
            let values = self.load::<S, K>(simd, position, column);
            for k in 0..K {
                totals[k] = add(position, column + k * lanes, values[k], totals[k]);
            }
        }
        for (k, total) in totals.into_iter().enumerate() {
            let total = if fresh { total } else { total + Vector::load(simd, out, k * lanes) };
            total.store(&mut out[k * lanes..]);
        }
        K * lanes
    }
}
