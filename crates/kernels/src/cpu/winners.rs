//! SpMM with max or min, and its gradients. A winner is a position in the adjacency.

use std::ops::Range;

use burn::tensor::{DType, TensorData};
use pulp::Simd;
use rayon::prelude::*;

use super::{
    gather::{Gathered, Tile, has_few_tiles},
    matrix::Matrix,
    outlet::{Buffer, Outlet},
    simd::{Real, Vector},
    table::Table,
    tasks::{of_edges, ranges_of, zeros},
    visit::{Batch, Part, Trip, Visit},
};
use crate::{
    Reduce,
    index::Adjacency,
    kernel::{Lookup, Spmm},
    memory::{Scattered, prefetch_run},
};

struct Extreme<'a, T> {
    lookup: Lookup,
    table: Table<'a, T>,
    /// -1 for min, which is the negated max of the negated messages.
    sign: T,
}

impl<T: Real> Extreme<'_, T> {
    /// Whether `value` takes the place of `best`. A tie keeps the earlier edge, and so does a best that is already NaN.
    fn beats(&self, value: T, best: T) -> bool {
        !best.is_nan() && (value.is_nan() || value * self.sign > best * self.sign)
    }

    /// One number at a time, for a tile that may have a NaN.
    #[cold]
    fn with_nan(&self, ids: &[u32], first: usize, columns: Range<usize>, [out, winners]: [&mut [T]; 2]) {
        for column in columns {
            let values = ids.iter().map(|&id| self.table.get(id as usize * self.table.width + column)).zip(first..);
            let best = values.reduce(|best, next| if self.beats(next.0, best.0) { next } else { best });
            (out[column], winners[column]) =
                best.map_or((T::zero(), T::zero()), |(value, at)| (value, T::from_index(at)));
        }
    }

    /// `first` is where the edges at `span` start in the adjacency.
    #[inline(always)]
    fn tile<S: Simd, const K: usize>(
        &self,
        simd: S,
        rows: &Gathered<T>,
        (span, first): (Range<usize>, usize),
        tile: &Tile<T>,
        [out, winners]: [&mut [T]; 2],
    ) {
        let (sign, offset) = (Vector::splat(simd, self.sign), first.wrapping_sub(span.start));
        let mut best = [Vector::splat(simd, T::neg_infinity()); K];
        let (mut winner, mut total) = ([Vector::splat(simd, T::from_index(first)); K], Vector::zero(simd));
        rows.for_each::<S, K, false>(
            simd,
            span.clone(),
            tile,
            #[inline(always)]
            |position, values| {
                let (here, mut sum) = (Vector::splat(simd, T::from_index(position.wrapping_add(offset))), values[0]);
                for k in 0..K {
                    let message = sign * values[k];
                    winner[k] = message.if_at_most(best[k], winner[k], here);
                    best[k] = message.if_at_most(best[k], best[k], message);
                    sum = if k == 0 { sum } else { sum + values[k] };
                }
                // Adding finds a NaN in fewer steps than comparing does.
                total = total + sum;
            },
        );
        if total.sum().is_nan() {
            return self.with_nan(&rows.ids[span], first, tile.first..tile.end, [out, winners]);
        }
        for best in &mut best {
            *best = *best * sign;
        }
        tile.store(best, out);
        tile.store(winner, winners);
    }
}

impl<T: Real> Visit<T, 2> for Extreme<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, part: &Part, [out, winners]: &mut [Batch<T>; 2]) {
        let (rows, tiles) =
            (Gathered::new(self.table, part.ids(self.lookup)), Tile::cover::<S>(self.table.width, 1, 4, false));
        for (run, span) in part.spans() {
            let (out, winners) = (out.next(), winners.next());
            if span.is_empty() {
                out.fill(T::zero());
                winners.fill(T::zero());
                continue;
            }
            for tile in &tiles {
                let (edges, both) = ((span.clone(), run.span().start), [&mut *out, &mut *winners]);
                match tile.vectors {
                    1 => self.tile::<S, 1>(simd, &rows, edges, tile, both),
                    2 if const { !has_few_tiles::<T, S>() } => self.tile::<S, 2>(simd, &rows, edges, tile, both),
                    3 if const { !has_few_tiles::<T, S>() } => self.tile::<S, 3>(simd, &rows, edges, tile, both),
                    _ => self.tile::<S, 4>(simd, &rows, edges, tile, both),
                }
            }
        }
    }

    fn merge(&self, [values, winners]: [Matrix<T>; 2]) -> [Vec<T>; 2] {
        let of_column = |column: usize| {
            let pieces = (column..values.data.len()).step_by(values.width);
            let best =
                pieces.fold(column, |best, at| if self.beats(values.data[at], values.data[best]) { at } else { best });
            (values.data[best], winners.data[best])
        };
        <(_, _)>::from_iter((0..values.width).map(of_column)).into()
    }
}

pub(super) fn reduce<T: Real>(spmm: &Spmm, table: Table<T>, mut outlets: [Outlet<T>; 2]) -> [Buffer<T>; 2] {
    let sign = if spmm.reduce == Reduce::Min { -T::one() } else { T::one() };
    Trip::new(&spmm.rows, spmm.values, table).along(&mut outlets, &Extreme { lookup: spmm.values, table, sign });
    outlets.map(Outlet::into_buffer)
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
pub(super) fn node_grad<T: Real>(incoming: &Adjacency, sources: usize, grad: Table<T>, winners: Matrix<T>) -> Vec<T> {
    const ROWS_AHEAD: usize = 4;
    let (rows, width) = (grad.rows(), grad.width);
    let neighbors = &incoming.neighbors()[..];
    let mut out = zeros(sources * width);
    let sums = Scattered::new(&mut out);
    let whole_cache_lines = width.div_ceil(rayon::current_num_threads()).next_multiple_of(16);
    ranges_of(width, whole_cache_lines).into_par_iter().for_each(|columns| {
        let mut scratch = Vec::new();
        for row in (0..rows).filter(|&row| !incoming.span(row).is_empty()) {
            grad.prefetch((row + 2 * ROWS_AHEAD) * width + columns.start, columns.len());
            prefetch_run(winners.data, (row + 2 * ROWS_AHEAD) * width + columns.start, columns.len());
            // The winners of a row without edges are 0, which is as harmless to ask for as any.
            let later = &winners.row((row + ROWS_AHEAD).min(rows - 1))[columns.clone()];
            for (column, winner) in columns.clone().zip(later) {
                sums.prefetch(neighbors[winner.to_index()] as usize * width + column);
            }
            let grad =
                grad.span(pulp::Scalar::new(), row * width + columns.start..row * width + columns.end, &mut scratch);
            let winners = &winners.row(row)[columns.clone()];
            for (column, (&grad, winner)) in columns.clone().zip(grad.iter().zip(winners)) {
                // SAFETY: this column belongs to this thread alone.
                unsafe { *sums.at(neighbors[winner.to_index()] as usize * width + column) += grad };
            }
        }
    });
    out
}

pub(super) fn edge_grad<T: Real>(incoming: &Adjacency, grad: Table<T>, winners: Matrix<T>) -> Vec<T> {
    let edge_ids = &incoming.edge_ids()[..];
    let mut out = zeros(incoming.num_edges() * grad.width);
    let sums = Scattered::new(&mut out);
    of_edges(incoming, 1 << 13).into_par_iter().for_each(|rows| {
        for row in rows.filter(|&row| !incoming.span(row).is_empty()) {
            for (column, winner) in winners.row(row).iter().enumerate() {
                let position = winner.to_index();
                assert!(incoming.span(row).contains(&position));
                // SAFETY: the winner is an edge of this row, and an edge belongs to one row only.
                unsafe {
                    *sums.at(edge_ids[position] as usize * grad.width + column) = grad.get(row * grad.width + column)
                };
            }
        }
    });
    out
}
