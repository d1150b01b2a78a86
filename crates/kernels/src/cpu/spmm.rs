//! SpMM with sum or mean.

use std::ops::Range;

use pulp::Simd;

use super::{
    gather::{pack, unpack},
    matrix::Matrix,
    outlet::{Buffer, Outlet},
    part::Part,
    simd::{Real, Vector},
    sums::{COMBINED, DOTS, SCALED, SUMS, Terms},
    table::Table,
    tasks::{Task, by_rows, revise, zeros},
    visit::{Batch, Trip, Visit},
};
use crate::{
    Binary, Reduce,
    index::Adjacency,
    kernel::{Lookup, Spmm},
    memory::{LINE, Scattered, aligned},
};

struct Sum<'a, T> {
    values: (Lookup, Table<'a, T>),
    weights: Option<((Binary, Lookup), Table<'a, T>)>,
}

impl<T: Real> Visit<T, 1> for Sum<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, part: &Part, [out]: &mut [Batch<T>; 1]) {
        let (terms, out) = (Terms::of(self.values.1, self.values.0, 1), Some(out));
        let Some(((op, lookup), weights)) = self.weights else {
            return terms.pass::<S, SUMS>(simd, part, out, &mut []);
        };
        if weights.width == self.values.1.width && weights.width > 1 {
            let other = Some((weights, lookup));
            return Terms { op, other, ..terms }.pass::<S, { SUMS | COMBINED }>(simd, part, out, &mut []);
        }
        let terms =
            Terms { heads: weights.width, factors: &pack(weights, &part.ids(lookup)[..part.edges]), op, ..terms };
        match op {
            Binary::Mul => terms.pass::<S, { SUMS | SCALED }>(simd, part, out, &mut []),
            _ => terms.pass::<S, { SUMS | COMBINED }>(simd, part, out, &mut []),
        }
    }
}

/// How much of a gathered table can be expected to stay in the last cache, which other programs share.
const CACHED_BYTES: usize = 16 << 20;
/// With fewer reads of each row than this, copying a band costs more than it saves.
const READS_PER_ROW: usize = 48;

/// Copies some columns of each row, times the row's scale if there are any.
struct Band<'a, T> {
    table: Table<'a, T>,
    scales: Option<Table<'a, T>>,
    columns: Range<usize>,
    stride: usize,
}

impl<T: Real> Task<T, 1> for Band<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [band]: [&mut [T]; 1]) {
        for (row, band) in rows.zip(band.chunks_exact_mut(self.stride)) {
            let (scale, start) =
                (self.scales.map_or(T::one(), |scales| scales.get(row)), row * self.table.width + self.columns.start);
            self.table.prefetch(start + 8 * self.table.width, self.columns.len());
            for column in (0..self.columns.len()).step_by(Vector::<T, S>::LANES) {
                (self.table.load(simd, start + column) * Vector::splat(simd, scale)).store(&mut band[column..]);
            }
        }
    }
}

/// The columns of a band, where each row is read so often that aligned copies which stay in the cache are worth it.
fn band_of<T: Real>(rows: &Adjacency, table: Table<T>, is_scaled: bool) -> Option<usize> {
    let (lines, line) = (CACHED_BYTES / LINE / table.rows(), LINE / size_of::<T>());
    let reread = rows.num_edges() >= READS_PER_ROW * table.rows().max(rows.num_rows());
    let as_it_is = !is_scaled && table.row_bytes() <= lines * LINE && table.width.is_power_of_two();
    (reread && !as_it_is && lines >= 2).then_some(lines * line)
}

fn in_bands<T: Real>(rows: &Adjacency, table: Table<T>, scales: Option<Table<T>>, outlet: &mut [Outlet<T>; 1]) {
    let line = LINE / size_of::<T>();
    let stride_of = |columns: usize| columns.next_multiple_of(line).min(columns.next_power_of_two());
    let mut buffer = zeros(table.rows() * stride_of(outlet[0].columns().len()) + line);
    while !outlet[0].is_done() {
        let (columns, start) = (outlet[0].columns(), aligned(&buffer));
        let stride = stride_of(columns.len());
        let band = &mut buffer[start..][..table.rows() * stride];
        revise(by_rows(table.rows(), stride), stride, band, &Band { table, scales, columns: columns.clone(), stride });
        let band = Matrix { data: band, width: stride }.into();
        Trip::new(rows, Lookup::Neighbor, band).along(outlet, &Sum { values: (Lookup::Neighbor, band), weights: None });
    }
}

pub(super) fn sum<'a, T: Real>(
    spmm: &'a Spmm,
    table: Table<T>,
    weights: Option<Table<T>>,
    mut outlet: Outlet<'a, T>,
) -> Buffer<T> {
    outlet.divisors = (spmm.reduce == Reduce::Mean).then_some(&spmm.rows);
    let scales_rows =
        spmm.weights == Some((Binary::Mul, spmm.values)) && weights.is_some_and(|weights| weights.width == 1);
    let band = band_of(&spmm.rows, table, scales_rows)
        .filter(|_| spmm.values == Lookup::Neighbor && (weights.is_none() || scales_rows));
    outlet.band = band.unwrap_or(table.width);
    let mut outlet = [outlet];
    if band.is_some() {
        in_bands(&spmm.rows, table, weights, &mut outlet);
    } else {
        let mut trip = Trip::new(&spmm.rows, spmm.values, table);
        trip.reads_edge_ids |= spmm.weights.is_some_and(|(_, lookup)| lookup == Lookup::Edge);
        trip.heads = weights.map(|weights| weights.width).filter(|&width| width < table.width).unwrap_or(1);
        trip.along(&mut outlet, &Sum { values: (spmm.values, table), weights: spmm.weights.zip(weights) });
    }
    let [outlet] = outlet;
    outlet.into_buffer()
}

struct BothGradients<'a, T> {
    grad: Table<'a, T>,
    weights: Table<'a, T>,
    values: Table<'a, T>,
    weights_grad: Scattered<'a, T>,
}

impl<T: Real> Visit<T, 1> for BothGradients<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, part: &Part, [out]: &mut [Batch<T>; 1]) {
        let (edge_ids, heads) = (&part.edge_ids[..part.edges], self.weights.width);
        let (factors, mut dots) = (pack(self.weights, edge_ids), vec![T::zero(); part.edges * heads]);
        let terms = Terms { factors: &factors, own: self.values, ..Terms::of(self.grad, Lookup::Neighbor, heads) };
        terms.pass::<S, { SUMS | SCALED | DOTS }>(simd, part, Some(out), &mut dots);
        // SAFETY: the edge ids are a permutation, and each run is visited by one task.
        unsafe { unpack(&dots, heads, edge_ids, &self.weights_grad) };
    }
}

/// Each row of `grad` is gathered once, for the gradients of both the values and their narrow weights.
pub(super) fn both_gradients<T: Real>(
    outgoing: &Adjacency,
    [grad, weights, values]: [Table<T>; 3],
    outlet: Outlet<T>,
) -> [Buffer<T>; 2] {
    let (mut weights_grad, mut outlet, mut trip) =
        (zeros(weights.len()), [outlet], Trip::new(outgoing, Lookup::Neighbor, grad));
    (trip.reads_edge_ids, trip.heads) = (true, weights.width);
    trip.along(&mut outlet, &BothGradients { grad, weights, values, weights_grad: Scattered::new(&mut weights_grad) });
    let [values_grad] = outlet.map(Outlet::into_buffer);
    [values_grad, weights_grad.into()]
}
