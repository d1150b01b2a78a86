//! The inner loop of dense and block products: a tile of the result, held in registers.

use pulp::Simd;

use super::simd::{Real, Vector};

/// A left factor, whose element in `row` at `step` is `data[row * down + step * along]`.
#[derive(Clone, Copy)]
pub(super) struct Left<'a, T> {
    pub data: &'a [T],
    pub down: usize,
    pub along: usize,
}

impl<T> Left<'_, T> {
    #[inline(always)]
    pub fn below(self, rows: usize) -> Self {
        Self { data: &self.data[rows * self.down..], ..self }
    }
}

/// Adds the product of the first rows of `lhs` and of `steps` rows of `rhs`, which are `stride` apart.
/// `on_step` is for prefetches, and must be `#[inline(always)]`.
#[inline(always)]
pub(super) fn multiply_add<T: Real, S: Simd, const ROWS: usize, const VECTORS: usize>(
    simd: S,
    Left { data: lhs, down, along }: Left<T>,
    (rhs, stride): (&[T], usize),
    steps: usize,
    totals: &mut [[Vector<T, S>; VECTORS]; ROWS],
    on_step: impl Fn(usize),
) {
    let lhs = &lhs[..(ROWS - 1) * down + (steps - 1) * along + 1];
    let rhs = &rhs[..(steps - 1) * stride + VECTORS * Vector::<T, S>::LANES];
    for step in 0..steps {
        on_step(step);
        // SAFETY: `rhs` was cut to hold these vectors at the last step.
        let factors: [_; VECTORS] = unsafe { Vector::load_unchecked(simd, rhs, step * stride) };
        for (row, totals) in totals.iter_mut().enumerate() {
            // SAFETY: `lhs` was cut to hold the last row at the last step.
            let scale = Vector::splat(simd, unsafe { *lhs.get_unchecked(row * down + step * along) });
            for (total, factor) in totals.iter_mut().zip(factors) {
                *total = factor.mul_add(scale, *total);
            }
        }
    }
}
