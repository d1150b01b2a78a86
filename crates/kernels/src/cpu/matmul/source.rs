//! A tall factor, which is widened and passes its gate as its rows are read.

use std::ops::Range;

use pulp::Simd;

use super::super::{
    gate,
    halves::Half,
    matrix::Matrix,
    panel::SIDE,
    simd::{Real, vectorized},
    table::Table,
};
use crate::Gate;

#[derive(Clone, Copy)]
pub(in crate::cpu) struct Source<'a, T> {
    pub table: Table<'a, T>,
    pub gate: Option<Gate>,
}

impl<'a, T: Real> Source<'a, T> {
    /// Some rows where they lie, or else in `scratch`.
    #[inline(always)]
    pub(super) fn rows<'s, S: Simd>(&self, simd: S, rows: Range<usize>, scratch: &'s mut Vec<T>) -> Matrix<'s, T>
    where
        'a: 's,
    {
        let (span, width) = (rows.start * self.table.width..rows.end * self.table.width, self.table.width);
        let Some(own) = self.gate else { return Matrix { data: self.table.span(simd, span, scratch), width } };
        scratch.resize(span.len(), T::zero());
        self.gated(simd, own, span.start, scratch);
        Matrix { data: scratch, width }
    }

    /// The same for a table in bf16, in which they stay.
    #[inline(always)]
    pub(super) fn brain_rows<'s, S: Simd>(&self, simd: S, rows: Range<usize>, scratch: &'s mut Vec<u16>) -> &'s [u16]
    where
        'a: 's,
    {
        let span = rows.start * self.table.width..rows.end * self.table.width;
        let Some(own) = self.gate else { return &self.table.halves()[span] };
        let mut values = [T::zero(); 512];
        scratch.resize(span.len(), 0);
        for (start, bits) in span.step_by(values.len()).zip(scratch.chunks_mut(values.len())) {
            self.gated(simd, own, start, &mut values[..bits.len()]);
            Half::Brain.narrow(&values[..bits.len()], bits);
        }
        scratch
    }

    #[inline(never)]
    fn gated<S: Simd>(&self, simd: S, own: Gate, start: usize, out: &mut [T]) {
        vectorized(
            simd,
            #[inline(always)]
            || {
                for (start, out) in (start..).step_by(1024).zip(out.chunks_mut(1024)) {
                    self.table.read(simd, start, out);
                    gate::apply(own, out, start);
                }
            },
        )
    }

    /// What `value`, which is stored at `at`, becomes.
    #[inline(always)]
    pub(super) fn passed(&self, value: T, at: usize) -> T {
        let mut value = [value];
        if let Some(own) = self.gate {
            gate::apply(own, &mut value, at);
        }
        value[0]
    }

    /// The address of the first row, and the bytes of each.
    pub(super) fn place(&self) -> [usize; 2] {
        [self.table.address(0).addr(), self.table.row_bytes()]
    }

    /// The share of a sample that is not 0. What follows from it changes only rounding.
    pub(super) fn density(&self) -> f64 {
        const SAMPLE: u64 = 256;
        let length = self.table.len() as u64;
        if length < 64 * SAMPLE {
            return 1.0;
        }
        let places = (0..SAMPLE).map(|draw| (draw * 0x9e37_79b9 % length) as usize);
        places.filter(|&at| !self.passed(self.table.get(at), at).is_zero()).count() as f64 / SAMPLE as f64
    }

    /// The time that it takes as the left factor when its zeros are skipped, as a share of the time when they are not.
    pub(super) fn skipping_cost(&self, columns: usize) -> f64 {
        // An element that is not skipped takes as long as a whole panel's row, however narrow the panel.
        (1.5 * self.density() * SIDE as f64 + 4.0) / columns.min(SIDE) as f64
    }
}
