//! Products whose tall factor is nearly all zeros, as word counts are. Only its other elements pass its gate.

use std::ops::Range;

use pulp::Simd;

use super::{
    super::{
        host::Host,
        matrix::Matrix,
        simd::{Real, Vector},
        tasks::Task,
    },
    Source,
};

const MOST_DENSITY: f64 = 0.04;

/// The other factor, if `lhs` is such a one. It must be finite, since a 0 turns anything else into NaN.
pub(super) fn other_factor<'a, T: Real>(lhs: Source<T>, rhs: &'a Host<T>) -> Option<Matrix<'a, T>> {
    let is_rare = lhs.table.width >= 4 * rhs.table().width && Source { gate: None, ..lhs }.density() <= MOST_DENSITY;
    is_rare.then(|| rhs.matrix()).filter(|rhs| rhs.data.iter().fold(true, |finite, value| finite & value.is_finite()))
}

/// Calls `visit`, which must be `#[inline(always)]`, with the row, the column and the value of what passes the gate.
#[inline(always)]
fn for_each<T: Real, S: Simd>(simd: S, lhs: Source<T>, rows: Range<usize>, mut visit: impl FnMut(usize, usize, T)) {
    let (width, mut scratch, mut marked) =
        (lhs.table.width, Vec::new(), vec![(0, 0); lhs.table.width.div_ceil(32) + 1]);
    for row in rows {
        let (values, mut count) = (lhs.table.span(simd, row * width..(row + 1) * width, &mut scratch), 0);
        let mark = |mask: u32, (step, value): (usize, &T)| mask | u32::from(!value.is_zero()) << step;
        let (whole, rest) = values.as_chunks::<32>();
        // Without a branch, since where the others are cannot be predicted.
        for (number, values) in whole.iter().enumerate() {
            marked[count] = (32 * number, values.iter().enumerate().fold(0, mark));
            count += usize::from(marked[count].1 != 0);
        }
        marked[count] = (32 * whole.len(), rest.iter().enumerate().fold(0, mark));
        for &(first, mut mask) in &marked[..=count] {
            while mask != 0 {
                let column = first + mask.trailing_zeros() as usize;
                visit(row, column, lhs.passed(values[column], row * width + column));
                mask &= mask - 1;
            }
        }
    }
}

#[inline(always)]
fn add_scaled<T: Real, S: Simd>(simd: S, out: &mut [T], factor: T, (rows, row): (Matrix<T>, usize)) {
    let lanes = Vector::<T, S>::LANES;
    for column in (0..rows.width).step_by(lanes) {
        let total = Vector::load(simd, rows.data, row * rows.width + column)
            .mul_add(Vector::splat(simd, factor), Vector::load(simd, out, column));
        total.store(&mut out[column..rows.width]);
    }
}

#[derive(Clone, Copy)]
pub(super) struct Tall<'a, T>(Source<'a, T>, Matrix<'a, T>);

impl<'a, T: Real> Tall<'a, T> {
    pub fn new(lhs: Source<'a, T>, rhs: &'a Host<T>) -> Option<Self> {
        other_factor(lhs, rhs).map(|rhs| Self(lhs, rhs))
    }
}

impl<T: Real> Task<T, 1> for Tall<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (Self(lhs, rhs), top) = (*self, rows.start);
        for_each(
            simd,
            lhs,
            rows,
            #[inline(always)]
            |row, column, value| add_scaled(simd, &mut out[(row - top) * rhs.width..], value, (rhs, column)),
        );
    }
}

/// The product over each of `pieces` of the rows.
pub(super) struct Transposed<'a, T> {
    pub lhs: Source<'a, T>,
    pub rhs: Matrix<'a, T>,
    pub pieces: &'a [Range<usize>],
}

impl<T: Real> Task<T, 1> for Transposed<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, piece: Range<usize>, [out]: [&mut [T]; 1]) {
        let Self { lhs, rhs, pieces } = *self;
        for_each(
            simd,
            lhs,
            pieces[piece.start].clone(),
            #[inline(always)]
            |row, column, value| add_scaled(simd, &mut out[column * rhs.width..], value, (rhs, row)),
        );
    }
}
