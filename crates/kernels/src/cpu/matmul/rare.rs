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
    CHUNK, Source,
};

const MOST_DENSITY: f64 = 0.04;

/// The other factor, if `lhs` is such a one. It must be finite, since a 0 turns anything else into NaN.
pub(super) fn other_factor<'a, T: Real>(lhs: Source<T>, rhs: &'a Host<T>) -> Option<Matrix<'a, T>> {
    let is_rare = lhs.table.width >= 4 * rhs.table().width && Source { gate: None, ..lhs }.density() <= MOST_DENSITY;
    is_rare.then(|| rhs.matrix()).filter(|rhs| rhs.data.iter().fold(true, |finite, value| finite & value.is_finite()))
}

/// The row, the column and the value of all that passes the gate. No step branches on where the zeros are, which cannot
/// be predicted.
#[inline(always)]
fn entries<T: Real, S: Simd>(simd: S, lhs: Source<T>, rows: Range<usize>) -> Vec<(usize, usize, T)> {
    let (width, first, mut scratch) = (lhs.table.width, rows.start * lhs.table.width, Vec::new());
    let values = lhs.table.span(simd, first..rows.end * width, &mut scratch);
    let mark = |mask: u32, (step, value): (usize, &T)| mask | u32::from(!value.is_zero()) << step;
    let ((whole, rest), mut count) = (values.as_chunks::<32>(), 0);
    let mut marked = vec![(0, 0); whole.len() + 1];
    for (number, values) in whole.iter().enumerate() {
        let mask = values.iter().enumerate().fold(0, mark);
        marked[count] = (32 * number, mask);
        count += usize::from(mask != 0);
    }
    marked[count] = (32 * whole.len(), rest.iter().enumerate().fold(0, mark));
    count += usize::from(marked[count].1 != 0);

    // Each round takes one element from every group that has any left.
    let mut entries = Vec::with_capacity(2 * count);
    while count > 0 {
        let (groups, mut kept) = (std::mem::take(&mut count), entries.len());
        entries.resize(kept + groups, (0, 0, T::zero()));
        for group in 0..groups {
            let (start, mask) = marked[group];
            let at = start + mask.trailing_zeros() as usize;
            entries[kept] = (rows.start + at / width, at % width, lhs.passed(values[at], first + at));
            kept += usize::from(!entries[kept].2.is_zero());
            marked[count] = (start, mask & (mask - 1));
            count += usize::from(marked[count].1 != 0);
        }
        entries.truncate(kept);
    }
    entries
}

#[inline(always)]
fn add_scaled<T: Real, S: Simd>(simd: S, out: &mut [T], factor: T, row: &[T]) {
    let (mut outs, mut terms) =
        (out[..row.len()].chunks_exact_mut(Vector::<T, S>::LANES), row.chunks_exact(Vector::<T, S>::LANES));
    for (out, terms) in (&mut outs).zip(&mut terms) {
        Vector::load(simd, terms, 0).mul_add(Vector::splat(simd, factor), Vector::load(simd, out, 0)).store(out);
    }
    outs.into_remainder().iter_mut().zip(terms.remainder()).for_each(|(out, &term)| *out += term * factor);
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
        for (row, column, value) in entries(simd, lhs, rows) {
            add_scaled(simd, &mut out[(row - top) * rhs.width..], value, rhs.row(column));
        }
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
        let piece = &pieces[piece.start];
        for top in piece.clone().step_by(CHUNK) {
            for (row, column, value) in entries(simd, lhs, top..piece.end.min(top + CHUNK)) {
                add_scaled(simd, &mut out[column * rhs.width..], value, rhs.row(row));
            }
        }
    }
}
