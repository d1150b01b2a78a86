//! SpMM with max or min, and its gradients. A winner is a position in the adjacency.

use std::ops::Range;

use burn::tensor::{DType, TensorData};
use pulp::Simd;
use rayon::prelude::*;

use super::{
    direct::Direct,
    matrix::Matrix,
    outlet::{Buffer, Outlet},
    part::Part,
    reader::{Reader, with_way},
    simd::{Real, Vector, WIDEST, vectorized},
    table::Table,
    tasks::{of_edges, ranges_of, zeros},
    tiles::{Tiles, cover, has_few_tiles},
    visit::{Batch, Trip, Visit},
};
use crate::{
    Reduce,
    index::Adjacency,
    kernel::{Lookup, Spmm},
    memory::{Scattered, prefetch_run},
};

/// The most in a tile, which has as many for its winners.
const VECTORS: usize = 4;

struct Extreme<'a, T, const MIN: bool> {
    lookup: Lookup,
    table: Table<'a, T>,
}

impl<T: Real, const MIN: bool> Extreme<'_, T, MIN> {
    /// Whether `value` takes the place of `best`. A tie keeps the earlier edge, and so does a best that is already NaN.
    fn beats(&self, value: T, best: T) -> bool {
        !best.is_nan() && (value.is_nan() || if MIN { value < best } else { value > best })
    }

    /// The best values of some `columns` and their places, one number at a time, for a tile that may have a NaN.
    #[cold]
    fn with_nan(&self, ids: &[u32], first: usize, columns: Range<usize>) -> [[T; VECTORS * WIDEST]; 2] {
        let mut found = [[T::zero(); VECTORS * WIDEST]; 2];
        for (at, column) in columns.enumerate() {
            let values = ids.iter().map(|&id| self.table.get(id as usize * self.table.width + column)).zip(first..);
            if let Some((value, place)) =
                values.reduce(|best, next| if self.beats(next.0, best.0) { next } else { best })
            {
                (found[0][at], found[1][at]) = (value, T::from_index(place));
            }
        }
        found
    }

    #[inline(never)]
    fn tiles<S: Simd, const K: usize, const WAY: u8>(&self, simd: S, part: &Part, tiles: &Tiles, outs: [Direct<T>; 2]) {
        vectorized(
            simd,
            #[inline(always)]
            move || {
                let (reader, zero) =
                    (Reader::<T, K, WAY>::new::<S>(self.table, (part, self.lookup), tiles), Vector::zero(simd));
                for (run, span) in part.spans() {
                    let (first, worst) = (run.span().start, if MIN { T::infinity() } else { T::neg_infinity() });
                    let start = if span.is_empty() { [T::zero(); 2] } else { [worst, T::from_index(first)] };
                    for &tile in &tiles.list {
                        let (mut best, mut winner) =
                            ([Vector::splat(simd, start[0]); K], [Vector::splat(simd, start[1]); K]);
                        let (mut total, offset) = (zero, first.wrapping_sub(span.start));
                        // SAFETY: the tile is one of the reader's.
                        unsafe {
                            reader.for_each(
                                simd,
                                span.clone(),
                                tile,
                                #[inline(always)]
                                |position, values| {
                                    let (here, mut sum) =
                                        (Vector::splat(simd, T::from_index(position.wrapping_add(offset))), values[0]);
                                    for k in 0..K {
                                        let [lower, upper] =
                                            if MIN { [best[k], values[k]] } else { [values[k], best[k]] };
                                        winner[k] = lower.if_at_most(upper, winner[k], here);
                                        best[k] = lower.if_at_most(upper, best[k], values[k]);
                                        sum = if k == 0 { sum } else { sum + values[k] };
                                    }
                                    // Adding finds a NaN in fewer steps than comparing does.
                                    total = total + sum;
                                },
                            )
                        };
                        if total.sum().is_nan() {
                            let found =
                                self.with_nan(&part.ids(self.lookup)[span.clone()], first, tile.first..tile.end);
                            for k in 0..K {
                                let at = tile.column::<T, S, K>(k) - tile.first;
                                (best[k], winner[k]) =
                                    (Vector::load(simd, &found[0], at), Vector::load(simd, &found[1], at));
                            }
                        }
                        // SAFETY: the tiles were made for their columns.
                        unsafe {
                            outs[0].store::<S, K, WAY>(simd, run, tile, best);
                            outs[1].store::<S, K, WAY>(simd, run, tile, winner);
                        }
                    }
                }
            },
        )
    }
}

impl<T: Real, const MIN: bool> Visit<T, 2> for Extreme<'_, T, MIN> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, part: &Part, outs: &mut [Batch<T>; 2]) {
        // SAFETY: the tiles cover their columns, and each is stored for every run.
        let outs = outs.each_mut().map(|out| unsafe { out.direct() });
        assert!(outs.iter().all(|out| out.columns() == self.table.width));
        for tiles in &cover::<T, S>(self.table.width, 1, VECTORS, false) {
            macro_rules! tiles {
                ($vectors:expr) => {
                    with_way!(self.table, VECTORS, WAY => self.tiles::<S, $vectors, WAY>(simd, part, tiles, outs))
                };
            }
            match tiles.vectors {
                1 => tiles!(1),
                2 if const { !has_few_tiles::<T, S>() } => tiles!(2),
                3 if const { !has_few_tiles::<T, S>() } => tiles!(3),
                _ => tiles!(4),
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
    let (trip, lookup) = (Trip::new(&spmm.rows, spmm.values, table), spmm.values);
    match spmm.reduce {
        Reduce::Min => trip.along(&mut outlets, &Extreme::<T, true> { lookup, table }),
        _ => trip.along(&mut outlets, &Extreme::<T, false> { lookup, table }),
    }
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
