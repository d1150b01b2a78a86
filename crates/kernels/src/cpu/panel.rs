//! One step of a matrix product: some rows times a panel of the right factor that stays in the first cache.
//!
//! Where the left factor is mostly zeros, as it is after a ReLU and dropout, only its other elements
//! are multiplied.

use std::ops::Range;

use pulp::Simd;

use super::{
    lookahead::Advance,
    matrix::Matrix,
    simd::{Real, Vector, WIDEST},
    tile::{Left, multiply_add},
};
use crate::memory::aligned;

/// The most rows and columns of a panel. One bit of a `u64` stands for each row.
pub(super) const SIDE: usize = 64;

/// A copy of some rows of a matrix, cut into panels that are each contiguous.
pub(super) struct Panels<T> {
    buffer: Vec<T>,
    /// Between the rows of a panel.
    pub stride: usize,
    height: usize,
    pub columns: usize,
}

impl<T: Real> Panels<T> {
    pub fn new(height: usize, columns: usize) -> Self {
        let stride = if columns < WIDEST { columns } else { columns.next_multiple_of(WIDEST).min(SIDE) };
        // Room to align the start, and to read a whole vector from the last element.
        Self { buffer: vec![T::zero(); columns.div_ceil(SIDE) * height * stride + 2 * WIDEST], stride, height, columns }
    }

    #[inline(always)]
    fn start(&self, row: usize, column: usize) -> usize {
        aligned(&self.buffer) + (column / SIDE * self.height + row) * self.stride + column % SIDE
    }

    #[inline(always)]
    pub fn at(&self, row: usize, column: usize) -> &[T] {
        &self.buffer[self.start(row, column)..]
    }

    /// Its rows from `row` on.
    #[inline(always)]
    pub fn below(&self, row: usize) -> Factor<'_, T> {
        Factor {
            data: self.at(row, 0),
            stride: self.stride,
            between: self.height * self.stride,
            columns: self.columns,
            out_width: self.columns,
        }
    }

    /// Copies `rows` of `source`, from the column `first` on.
    #[inline(always)]
    pub fn copy<S: Simd>(&mut self, simd: S, source: Matrix<T>, rows: Range<usize>, first: usize) {
        let columns = self.columns.min(source.width - first);
        for left in (0..columns).step_by(SIDE) {
            let start = self.start(0, left);
            for (index, row) in rows.clone().enumerate() {
                // Lanes past the row's end are overwritten by the next row.
                for column in (0..SIDE.min(columns - left)).step_by(Vector::<T, S>::LANES) {
                    Vector::load(simd, source.data, row * source.width + first + left + column)
                        .store(&mut self.buffer[start + index * self.stride + column..]);
                }
            }
        }
    }

    pub fn of(source: Matrix<T>, transposed: bool) -> Self {
        let (down, along) = if transposed { (1, source.width) } else { (source.width, 1) };
        let [height, columns] = if transposed { [source.width, source.rows()] } else { [source.rows(), source.width] };
        let mut panels = Self::new(height, columns);
        for first in (0..columns).step_by(SIDE) {
            for row in 0..height {
                let start = panels.start(row, first);
                for (column, out) in (first..).zip(&mut panels.buffer[start..][..SIDE.min(columns - first)]) {
                    *out = source.data[row * down + column * along];
                }
            }
        }
        panels
    }

    /// Zeros are skipped only beside finite values, since they turn the others into NaN.
    #[inline(always)]
    pub fn is_finite(&self) -> bool {
        self.buffer.iter().fold(true, |finite, value| finite & value.is_finite())
    }
}

/// Up to `SIDE` rows and steps of a left factor.
#[derive(Clone, Copy)]
pub(super) struct Block<'a, T> {
    pub lhs: Left<'a, T>,
    pub rows: usize,
    pub steps: usize,
}

/// A right factor, with room to read a whole vector from its last element.
#[derive(Clone, Copy)]
pub(super) struct Factor<'a, T> {
    pub data: &'a [T],
    /// Between the rows of a panel, and between the starts of two panels.
    pub stride: usize,
    pub between: usize,
    pub columns: usize,
    /// Of the rows that its product is added to.
    pub out_width: usize,
}

/// A panel, and the width of the rows that its product is added to.
#[derive(Clone, Copy)]
struct Right<'a, T> {
    data: &'a [T],
    stride: usize,
    columns: usize,
    out_width: usize,
}

impl<T: Real> Block<'_, T> {
    /// Adds its product with the first rows of `rhs` to `out`.
    #[inline(always)]
    pub fn add_product<S: Simd>(
        self,
        simd: S,
        rhs: Factor<T>,
        skip_zeros: bool,
        out: &mut [T],
        next: &mut impl Advance,
    ) {
        let masks = if skip_zeros { self.nonzero_steps() } else { [0; SIDE] };
        for first in (0..rhs.columns).step_by(SIDE) {
            let (data, columns) = (&rhs.data[first / SIDE * rhs.between..], SIDE.min(rhs.columns - first));
            let (panel, mut row) = (Right { data, stride: rhs.stride, columns, out_width: rhs.out_width }, 0);
            while row < self.rows {
                let (below, out) = (Self { lhs: self.lhs.below(row), ..self }, &mut out[row * rhs.out_width + first..]);
                row += match self.rows - row {
                    _ if skip_zeros => below.sparse_row(simd, masks[row], panel, out, next),
                    6 | 7 | 9.. => below.dense_rows::<S, 6>(simd, panel, out, next),
                    4.. => below.dense_rows::<S, 4>(simd, panel, out, next),
                    _ => below.dense_rows::<S, 1>(simd, panel, out, next),
                };
            }
        }
    }

    /// For each row, a bit for each step at which it is not zero.
    #[inline(always)]
    fn nonzero_steps(self) -> [u64; SIDE] {
        let (Left { data, down, along }, mut halves) = (self.lhs, [[0u32; SIDE]; 2]);
        // Each loop reads memory in order, and in words as wide as an f32, so that it is vectorised.
        for (first, masks) in (0..self.steps).step_by(32).zip(&mut halves) {
            let steps = 32.min(self.steps - first);
            if along == 1 {
                for (row, mask) in masks[..self.rows].iter_mut().enumerate() {
                    let values = &data[row * down + first..][..steps];
                    let mark = |mask: u32, (step, value): (usize, &T)| mask | u32::from(!value.is_zero()) << step;
                    *mask = match values.first_chunk::<32>() {
                        Some(whole) => whole.iter().enumerate().fold(0, mark),
                        None => values.iter().enumerate().fold(0, mark),
                    };
                }
            } else {
                for step in 0..steps {
                    for (mask, value) in masks.iter_mut().zip(&data[(first + step) * along..][..self.rows]) {
                        *mask |= u32::from(!value.is_zero()) << step;
                    }
                }
            }
        }
        let mut masks = [0; SIDE];
        for (row, mask) in masks.iter_mut().enumerate() {
            *mask = u64::from(halves[0][row]) | u64::from(halves[1][row]) << 32;
        }
        masks
    }

    /// Returns `ROWS`.
    #[inline(always)]
    fn dense_rows<S: Simd, const ROWS: usize>(
        self,
        simd: S,
        panel: Right<T>,
        out: &mut [T],
        next: &mut impl Advance,
    ) -> usize {
        next.advance(ROWS);
        let mut column = 0;
        while column < panel.columns {
            column += match (panel.columns - column).div_ceil(Vector::<T, S>::LANES) {
                4.. if S::REGISTER_COUNT >= 32 => self.dense_tile::<S, ROWS, 4>(simd, panel, column, out),
                2.. => self.dense_tile::<S, ROWS, 2>(simd, panel, column, out),
                _ => self.dense_tile::<S, ROWS, 1>(simd, panel, column, out),
            };
        }
        ROWS
    }

    #[inline(always)]
    fn dense_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        self,
        simd: S,
        panel: Right<T>,
        column: usize,
        out: &mut [T],
    ) -> usize {
        let mut totals = [[Vector::zero(simd); VECTORS]; ROWS];
        multiply_add(simd, self.lhs, (&panel.data[column..], panel.stride), self.steps, &mut totals, |_| {});
        let length = VECTORS * Vector::<T, S>::LANES;
        // A constant length spares each row its checks, which a product of few steps feels.
        if column + length <= panel.columns {
            for (row, totals) in totals.into_iter().enumerate() {
                Vector::add_all(totals, &mut out[row * panel.out_width + column..][..length]);
            }
        } else {
            for (row, totals) in totals.into_iter().enumerate() {
                Vector::add_all(totals, &mut out[row * panel.out_width + column..][..panel.columns - column]);
            }
        }
        length
    }

    /// Returns 1.
    #[inline(always)]
    fn sparse_row<S: Simd>(self, simd: S, mask: u64, panel: Right<T>, out: &mut [T], next: &mut impl Advance) -> usize {
        next.advance(1);
        let mut column = 0;
        while column < panel.columns && mask != 0 {
            let (rhs, out) = ((&panel.data[column..], panel.stride), &mut out[column..panel.columns]);
            column += with_vectors!(out.len().div_ceil(Vector::<T, S>::LANES), K => {
                Vector::add_all(self.sparse_tile::<S, K>(simd, mask, rhs), out);
                K * Vector::<T, S>::LANES
            });
        }
        1
    }

    #[inline(always)]
    fn sparse_tile<S: Simd, const K: usize>(
        self,
        simd: S,
        mut mask: u64,
        (rhs, stride): (&[T], usize),
    ) -> [Vector<T, S>; K] {
        let last = mask.ilog2() as usize;
        let lhs = &self.lhs.data[..last * self.lhs.along + 1];
        let rhs = &rhs[..last * stride + K * Vector::<T, S>::LANES];
        let mut totals = [Vector::zero(simd); K];
        while mask != 0 {
            let step = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            // SAFETY: both factors were cut to hold the last step.
            let (scale, factors): (T, [_; K]) = unsafe {
                (*lhs.get_unchecked(step * self.lhs.along), Vector::load_unchecked(simd, rhs, step * stride))
            };
            for (total, factor) in totals.iter_mut().zip(factors) {
                *total = factor.mul_add(Vector::splat(simd, scale), *total);
            }
        }
        totals
    }
}
