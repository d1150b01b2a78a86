//! Prefetching for kernels that read rows in order.

use std::ops::Range;

use super::matrix::Matrix;
use crate::memory::{LINE, prefetch_run};

/// Prefetches, to be spread over some work.
pub(super) trait Advance {
    /// Must be `#[inline(always)]`.
    fn advance(&mut self, units: usize);
}

/// Asks for some rows of one or two matrices bit by bit, while the rows before them are worked on.
pub(super) struct Lookahead<'a, T> {
    rest: [&'a [T]; 2],
    /// The elements to ask for with each unit of work.
    pace: usize,
}

impl<'a, T> Lookahead<'a, T> {
    /// Spreads `rows`, which may pass the end, over `units` of work.
    #[inline(always)]
    pub fn new<const N: usize>(matrices: [Matrix<'a, T>; N], rows: Range<usize>, units: usize) -> Self {
        let mut rest: [&[T]; 2] = [&[]; 2];
        for (rest, Matrix { data, width }) in rest.iter_mut().zip(matrices) {
            *rest = &data[data.len().min(rows.start * width)..data.len().min(rows.end * width)];
        }
        Self { rest, pace: (rest[0].len() + rest[1].len()).div_ceil(units).next_multiple_of(LINE / size_of::<T>()) }
    }
}

impl<T> Advance for Lookahead<'_, T> {
    #[inline(always)]
    fn advance(&mut self, units: usize) {
        if self.rest[0].is_empty() {
            self.rest = [self.rest[1], &[]];
        }
        let (now, later) = self.rest[0].split_at(self.rest[0].len().min(units * self.pace));
        prefetch_run(now, 0, now.len());
        self.rest[0] = later;
    }
}
