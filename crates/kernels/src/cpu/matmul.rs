//! Matrix products with one long axis, which is cut by the shapes alone, so that the sums do not
//! depend on the number of threads.

use std::ops::Range;

use pulp::Simd;

use super::{
    dense::column_sum,
    lookahead::Lookahead,
    matrix::Matrix,
    panel::{Block, Panels, SIDE},
    simd::Real,
    tasks::{Task, fill, ranges_of},
    tile::Left,
};

/// The rows that meet each panel together. They and their results stay in the second cache.
const CHUNK: usize = 48;
/// The multiply-adds that pay for waking a thread.
const TASK_WORK: usize = 1 << 21;

/// The time that `factor` takes as the left one when its zeros are skipped, as a share of the time
/// when they are not. A sample of the data decides, and the answer changes only rounding.
fn skipping_cost<T: Real>(factor: Matrix<T>, columns: usize) -> f64 {
    const SAMPLE: u64 = 256;
    let length = factor.data.len() as u64;
    if length < 64 * SAMPLE {
        return 1.0;
    }
    let others = (0..SAMPLE).filter(|draw| !factor.data[(draw * 0x9e37_79b9 % length) as usize].is_zero()).count();
    // An element that is not skipped takes as long as a whole panel's row, however narrow the panel.
    (1.5 * others as f64 / SAMPLE as f64 * SIDE as f64 + 4.0) / columns.min(SIDE) as f64
}

struct Tall<'a, T> {
    lhs: Matrix<'a, T>,
    rhs: Panels<T>,
    skip_zeros: bool,
}

impl<T: Real> Task<T, 1> for Tall<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (Matrix { data, width }, columns) = (self.lhs, self.rhs.columns);
        let passes = width.div_ceil(SIDE) * columns.div_ceil(SIDE);
        for (top, out) in rows.step_by(CHUNK).zip(out.chunks_mut(CHUNK * columns)) {
            let rows = out.len() / columns;
            let mut next = Lookahead::new([self.lhs], top + CHUNK..top + 2 * CHUNK, CHUNK * passes);
            for step in (0..width).step_by(SIDE) {
                let lhs = Left { data: &data[top * width + step..], down: width, along: 1 };
                let block = Block { lhs, rows, steps: SIDE.min(width - step) };
                block.add_product(simd, self.rhs.below(step), self.skip_zeros, out, &mut next);
            }
        }
    }
}

/// `lhs * rhs` or `lhs * rhsᵀ`, where `lhs` has many rows.
pub(super) fn tall<T: Real>(lhs: Matrix<T>, rhs: Matrix<T>, transpose_rhs: bool) -> Vec<T> {
    let rhs = Panels::of(rhs, transpose_rhs);
    let (columns, skip_zeros) = (rhs.columns, skipping_cost(lhs, rhs.columns) < 1.0 && rhs.is_finite());
    let chunks = TASK_WORK.div_ceil(CHUNK * lhs.width * columns.max(16)).max((lhs.rows() / CHUNK / 64).clamp(1, 8));
    let [out] = fill(ranges_of(lhs.rows(), chunks * CHUNK), [columns], &Tall { lhs, rhs, skip_zeros });
    out
}

/// The product over each of `pieces` of the rows.
struct Transposed<'a, T> {
    factors: [Matrix<'a, T>; 2],
    pieces: &'a [Range<usize>],
    skip_zeros: bool,
}

impl<T: Real> Task<T, 1> for Transposed<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, piece: Range<usize>, [out]: [&mut [T]; 1]) {
        let ([lhs, rhs], piece) = (self.factors, &self.pieces[piece.start]);
        let (mut left, mut right) = (Panels::new(SIDE, lhs.width.min(SIDE)), Panels::new(SIDE, rhs.width));
        for top in piece.clone().step_by(SIDE) {
            let rows = top..piece.end.min(top + SIDE);
            let mut next =
                Lookahead::new(self.factors, rows.end..rows.end + SIDE, lhs.width * rhs.width.div_ceil(SIDE));
            right.copy(simd, rhs, rows.clone(), 0);
            let skip_zeros = self.skip_zeros && right.is_finite();
            for (first, out) in (0..).step_by(SIDE).zip(out.chunks_mut(SIDE * rhs.width)) {
                left.copy(simd, lhs, rows.clone(), first);
                let lhs = Left { data: left.at(0, 0), down: 1, along: left.stride };
                let block = Block { lhs, rows: out.len() / rhs.width, steps: rows.len() };
                block.add_product(simd, right.below(0), skip_zeros, out, &mut next);
            }
        }
    }
}

/// `lhsᵀ * rhs`, where both have many rows.
pub(super) fn transposed_lhs<T: Real>(lhs: Matrix<T>, rhs: Matrix<T>) -> Vec<T> {
    const PARTIAL_ELEMENTS: usize = 1 << 21;
    let (cost, swapped_cost) = (skipping_cost(lhs, rhs.width), skipping_cost(rhs, lhs.width));
    let (swapped, width) = (swapped_cost < cost.min(1.0), lhs.width * rhs.width);
    let length = lhs.rows().div_ceil((PARTIAL_ELEMENTS / width).clamp(4, 64)).max(TASK_WORK / width).max(6 * SIDE);
    let pieces = &ranges_of(lhs.rows(), length.next_multiple_of(SIDE));
    let factors = if swapped { [rhs, lhs] } else { [lhs, rhs] };
    let task = Transposed { factors, pieces, skip_zeros: swapped || cost < 1.0 };
    let [partials] = fill(ranges_of(pieces.len(), 1), [width], &task);
    let sums = column_sum(Matrix { data: &partials, width });
    match swapped {
        true => (0..lhs.width).flat_map(|row| sums[row..].iter().step_by(lhs.width).copied()).collect(),
        false => sums,
    }
}
