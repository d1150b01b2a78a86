//! Sums of gathered rows in which each run of columns, such as a head, has a factor for each edge.
//!
//! A task packs its factors beforehand. Fetched beside the rows, they would wait behind those for memory.

use std::{cell::Cell, ops::Range};

use pulp::Simd;

use super::{
    matrix::Matrix,
    row_sum::{Gathered, Terms, Tile},
    simd::{Real, Vector},
};
use crate::{
    memory::{FAR, Scattered, ahead},
    prefetch,
};

/// The rows of `table` at `ids`, one after another.
#[inline(always)]
pub(super) fn pack<T: Real>(Matrix { data, width }: Matrix<T>, ids: &[u32]) -> Vec<T> {
    if width == 1 {
        return ids.iter().map(|&id| data[id as usize]).collect();
    }
    let mut packed = Vec::with_capacity(ids.len() * width);
    for (position, &id) in ids.iter().enumerate() {
        prefetch(data, ahead(ids, position, FAR) * width);
        packed.extend_from_slice(&data[id as usize * width..][..width]);
    }
    packed
}

/// The reverse of [`pack`].
///
/// # Safety
/// No other thread may use the rows at `ids`.
#[inline(always)]
pub(super) unsafe fn unpack<T: Real>(Matrix { data, width }: Matrix<T>, ids: &[u32], table: &Scattered<T>) {
    for (position, (&id, row)) in ids.iter().zip(data.chunks_exact(width)).enumerate() {
        table.prefetch(ahead(ids, position, FAR) * width);
        for (column, &value) in row.iter().enumerate() {
            // SAFETY: see above.
            unsafe { *table.at(id as usize * width + column) = value };
        }
    }
}

/// Rows, and a factor for each of their runs at the positions from `start` on.
#[derive(Clone, Copy)]
pub(super) struct Scaled<'a, T> {
    rows: Gathered<'a, T>,
    factors: Matrix<'a, T>,
    start: usize,
    /// The columns of a run, and those that one pass over the edges sums.
    length: usize,
    pass: usize,
    /// A column's run is `first_run + (column >> shift)`.
    first_run: usize,
    shift: u32,
}

impl<'a, T: Real> Scaled<'a, T> {
    /// One pass takes all runs where they are whole vectors that a shift can tell apart, and else one.
    #[inline(always)]
    pub fn new<S: Simd>(rows: Gathered<'a, T>, factors: Matrix<'a, T>, start: usize) -> Self {
        let length = rows.table.width / factors.width;
        let (pass, shift) = match length.is_power_of_two() && length >= Vector::<T, S>::LANES {
            true => (rows.table.width, length.ilog2()),
            false => (length, usize::BITS - 1),
        };
        Self { rows, factors, start, length, pass, first_run: 0, shift }
    }

    /// Where the factor of `column` at `position` is.
    #[inline(always)]
    fn index(&self, position: usize, column: usize) -> usize {
        (position - self.start) * self.factors.width + self.run(column)
    }

    #[inline(always)]
    fn run(&self, column: usize) -> usize {
        self.first_run + (column >> self.shift)
    }

    /// Writes the sum over `span`, if it has edges, to `out`.
    #[inline(always)]
    pub fn sum_into<S: Simd>(&self, simd: S, span: Range<usize>, out: &mut [T]) {
        for (first_run, out) in out.chunks_exact_mut(self.pass).enumerate() {
            self.rows.sum_into(simd, span.clone(), first_run * self.length, out, Self { first_run, ..*self });
        }
    }

    /// [`Self::sum_into`], and also adds each run's dot product with `own` to `dots`, which are laid out as
    /// the factors are.
    #[inline(always)]
    pub fn sum_with_dots<S: Simd>(&self, simd: S, span: Range<usize>, out: &mut [T], own: &[T], dots: &mut [T]) {
        let dots = Cell::from_mut(dots).as_slice_of_cells();
        for (first_run, out) in out.chunks_exact_mut(self.pass).enumerate() {
            let (scaled, first) = (Self { first_run, ..*self }, first_run * self.length);
            self.rows.sum_into(simd, span.clone(), first, out, WithDots { scaled, own, end: first + self.pass, dots });
        }
    }
}

impl<T: Real, S: Simd> Terms<T, S> for Scaled<'_, T> {
    #[inline(always)]
    fn add<const K: usize>(&self, position: usize, column: usize, values: Tile<T, S, K>, totals: &mut Tile<T, S, K>) {
        let (simd, lanes) = (values[0].1, Vector::<T, S>::LANES);
        let is_one_run = self.run(column) == self.run(column + (K - 1) * lanes);
        let mut factor = Vector::splat(simd, self.factors.data[self.index(position, column)]);
        for k in 0..K {
            if !is_one_run {
                factor = Vector::splat(simd, self.factors.data[self.index(position, column + k * lanes)]);
            }
            totals[k] = values[k].mul_add(factor, totals[k]);
        }
    }
}

struct WithDots<'a, T> {
    scaled: Scaled<'a, T>,
    own: &'a [T],
    /// Of the pass.
    end: usize,
    dots: &'a [Cell<T>],
}

impl<T: Real, S: Simd> Terms<T, S> for WithDots<'_, T> {
    #[inline(always)]
    fn add<const K: usize>(&self, position: usize, column: usize, values: Tile<T, S, K>, totals: &mut Tile<T, S, K>) {
        let Self { scaled, own, end, dots } = self;
        scaled.add(position, column, values, totals);
        let (simd, lanes) = (values[0].1, Vector::<T, S>::LANES);
        let (own, last): ([_; K], _) = (Vector::load_many(simd, own, column), column + (K - 1) * lanes);
        let mut dot = (values[K - 1] * own[K - 1]).first(end - last);
        for k in (0..K - 1).rev() {
            let after = column + (k + 1) * lanes;
            if scaled.run(after - lanes) != scaled.run(after) {
                let cell = &dots[scaled.index(position, after)];
                cell.set(cell.get() + std::mem::replace(&mut dot, Vector::zero(simd)).sum());
            }
            dot = values[k].mul_add(own[k], dot);
        }
        let cell = &dots[scaled.index(position, column)];
        cell.set(cell.get() + dot.sum());
    }
}
