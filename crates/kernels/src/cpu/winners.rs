//! SpMM with max or min, and its gradients. A winner is a position in the adjacency.

use std::ops::Range;

use burn::tensor::{DType, TensorData};
use pulp::Simd;
use rayon::prelude::*;

use super::{
    matrix::Matrix,
    row_sum::Gathered,
    simd::{Real, Vector},
    tasks::{Task, by_edges, fill, ranges_of, zeros},
};
use crate::{
    Reduce,
    index::Adjacency,
    kernel::Spmm,
    memory::{Scattered, prefetch_run},
};

struct Extreme<'a, T> {
    rows: &'a Adjacency,
    values: Gathered<'a, T>,
    /// -1 for min, which is the negated max of the negated messages.
    sign: T,
}

impl<T: Real> Extreme<'_, T> {
    /// Reduces `K` vectors' worth of columns, and returns how many that is.
    #[inline(always)]
    fn tile<S: Simd, const K: usize>(
        &self,
        simd: S,
        span: Range<usize>,
        column: usize,
        [out, winners]: [&mut [T]; 2],
    ) -> usize {
        let (lanes, sign) = (Vector::<T, S>::LANES, Vector::splat(simd, self.sign));
        let mut best = [Vector::splat(simd, T::neg_infinity()); K];
        let mut winner = [Vector::splat(simd, T::from_index(span.start)); K];
        for position in span {
            let values = self.values.load::<S, K>(simd, position, column);
            let here = Vector::splat(simd, T::from_index(position));
            for k in 0..K {
                let message = sign * values[k];
                // A tie keeps the earlier edge, and so does a best that is already NaN.
                let kept = best[k];
                winner[k] = message.if_at_most(kept, winner[k], kept.if_at_most(kept, here, winner[k]));
                best[k] = message.if_at_most(kept, kept, kept.if_at_most(kept, message, kept));
            }
        }
        for k in 0..K {
            (best[k] * sign).store(&mut out[k * lanes..]);
            winner[k].store(&mut winners[k * lanes..]);
        }
        K * lanes
    }
}

impl<T: Real> Task<T, 2> for Extreme<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out, winners]: [&mut [T]; 2]) {
        let width = self.values.table.width;
        for (row, (out, winners)) in rows.zip(out.chunks_exact_mut(width).zip(winners.chunks_exact_mut(width))) {
            let (span, mut column) = (self.rows.span(row), 0);
            while column < width && !span.is_empty() {
                let parts = [&mut out[column..], &mut winners[column..]];
                column += match (width - column).div_ceil(Vector::<T, S>::LANES) {
                    1 => self.tile::<S, 1>(simd, span.clone(), column, parts),
                    2 | 3 => self.tile::<S, 2>(simd, span.clone(), column, parts),
                    _ => self.tile::<S, 4>(simd, span.clone(), column, parts),
                };
            }
        }
    }
}

pub(super) fn reduce<T: Real>(spmm: &Spmm, table: Matrix<T>) -> [Vec<T>; 2] {
    let (rows, values) = (&*spmm.rows, Gathered::new(table, spmm.values.ids(&spmm.rows)));
    let sign = if spmm.reduce == Reduce::Min { -T::one() } else { T::one() };
    fill(by_edges(rows, table.width), [table.width; 2], &Extreme { rows, values, sign })
}

/// The edge that each of the kernel's winners stands for.
pub(crate) fn winning_edges(rows: &Adjacency, winners: &TensorData) -> Vec<u32> {
    fn edges<T: Real>(rows: &Adjacency, winners: &[T]) -> Vec<u32> {
        winners.iter().map(|winner| rows.edge_ids()[winner.to_index()]).collect()
    }
    match winners.dtype() {
        DType::F64 => edges::<f64>(rows, bytemuck::cast_slice(winners.as_bytes())),
        _ => edges::<f32>(rows, bytemuck::cast_slice(winners.as_bytes())),
    }
}

/// Visits each output element once instead of each edge. Threads take columns, so that every sum
/// still runs over the destinations in order.
pub(super) fn node_grad<T: Real>(incoming: &Adjacency, sources: usize, grad: Matrix<T>, winners: Matrix<T>) -> Vec<T> {
    const ROWS_AHEAD: usize = 4;
    let width = grad.width;
    let neighbors = &incoming.neighbors()[..];
    let mut out = zeros(sources * width);
    let sums = Scattered::new(&mut out);
    let whole_cache_lines = width.div_ceil(rayon::current_num_threads()).next_multiple_of(16);
    ranges_of(width, whole_cache_lines).into_par_iter().for_each(|columns| {
        for row in (0..grad.rows()).filter(|&row| !incoming.span(row).is_empty()) {
            for matrix in [grad, winners] {
                prefetch_run(matrix.data, (row + 2 * ROWS_AHEAD) * width + columns.start, columns.len());
            }
            // The winners of a row without edges are 0, which is as harmless to ask for as any.
            let later = &winners.row((row + ROWS_AHEAD).min(grad.rows() - 1))[columns.clone()];
            for (column, winner) in columns.clone().zip(later) {
                sums.prefetch(neighbors[winner.to_index()] as usize * width + column);
            }
            let (grad, winners) = (&grad.row(row)[columns.clone()], &winners.row(row)[columns.clone()]);
            for (column, (&grad, winner)) in columns.clone().zip(grad.iter().zip(winners)) {
                // SAFETY: this column belongs to this thread alone.
                unsafe { *sums.at(neighbors[winner.to_index()] as usize * width + column) += grad };
            }
        }
    });
    out
}

pub(super) fn edge_grad<T: Real>(incoming: &Adjacency, grad: Matrix<T>, winners: Matrix<T>) -> Vec<T> {
    let edge_ids = &incoming.edge_ids()[..];
    let mut out = zeros(incoming.num_edges() * grad.width);
    let sums = Scattered::new(&mut out);
    by_edges(incoming, grad.width).into_par_iter().for_each(|rows| {
        for row in rows.filter(|&row| !incoming.span(row).is_empty()) {
            for (column, (&term, winner)) in grad.row(row).iter().zip(winners.row(row)).enumerate() {
                let position = winner.to_index();
                assert!(incoming.span(row).contains(&position));
                // SAFETY: the winner is an edge of this row, and an edge belongs to one row only.
                unsafe { *sums.at(edge_ids[position] as usize * grad.width + column) = term };
            }
        }
    });
    out
}
