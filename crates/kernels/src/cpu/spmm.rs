//! SpMM with sum or mean.

use std::ops::Range;

use pulp::Simd;

use super::{
    matrix::Matrix,
    row_sum::Gathered,
    scaled_sum::{Scaled, pack, unpack},
    simd::{Real, Vector},
    tasks::{Task, by_edges, by_rows, fill, ranges_of, revise, zeros},
};
use crate::{
    Binary, Reduce,
    index::Adjacency,
    kernel::{Lookup, Spmm},
    memory::{FAR, LINE, Scattered, ahead, aligned},
    prefetch,
};

/// An edge's narrow operand.
#[derive(Clone, Copy)]
struct Weights<'a, T> {
    op: Binary,
    rows: Gathered<'a, T>,
    /// Whether it has a value for every column.
    full: bool,
}

impl<'a, T: Real> Weights<'a, T> {
    fn of(spmm: &'a Spmm, table: Option<Matrix<'a, T>>, width: usize) -> Option<Self> {
        let ((op, lookup), table) = spmm.weights.zip(table)?;
        Some(Self { op, rows: Gathered::new(table, lookup.ids(&spmm.rows)), full: table.width == width && width > 1 })
    }

    /// The number of runs of columns that share a weight; a full operand counts as one run.
    #[inline(always)]
    fn runs(&self) -> usize {
        if self.full { 1 } else { self.rows.table.width }
    }

    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, position: usize, run: usize, column: usize) -> Vector<T, S> {
        if self.full {
            return self.rows.load::<S, 1>(simd, position, column)[0];
        }
        let Gathered { table: Matrix { data, width }, ids, .. } = self.rows;
        prefetch(data, ahead(ids, position, FAR) * width + run);
        Vector::splat(simd, data[ids[position] as usize * width + run])
    }
}

/// `MODE` picks the inner loop at compile time.
struct Sum<'a, T, const MODE: u8> {
    spmm: &'a Spmm,
    values: Gathered<'a, T>,
    weights: Option<Weights<'a, T>>,
    row_scales: Option<&'a [T]>,
    /// The width of the output, and those of its columns that `values` start with.
    width: usize,
    columns: Range<usize>,
}

const COPY: u8 = 0;
const SCALED: u8 = 1;
const GENERAL: u8 = 2;

impl<T: Real, const MODE: u8> Task<T, 1> for Sum<'_, T, MODE> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (values, width) = (self.values, self.width);
        let runs = self.weights.map_or(1, |weights| weights.runs());
        let (length, edges) = (self.columns.len() / runs, self.spmm.rows.spans(&rows));
        let factors = match self.weights {
            Some(weights) if MODE == SCALED => pack(weights.rows.table, &weights.rows.ids[edges.clone()]),
            _ => Vec::new(),
        };
        let scaled = Scaled::new::<S>(values, Matrix { data: &factors, width: runs }, edges.start);
        for (row, out) in rows.zip(out.chunks_exact_mut(width)) {
            let (span, out) = (self.spmm.rows.span(row), &mut out[self.columns.clone()]);
            if MODE == COPY {
                values.sum_into(
                    simd,
                    span.clone(),
                    0,
                    out,
                    #[inline(always)]
                    |_, _, value, total: Vector<T, S>| total + value,
                );
            } else if MODE == SCALED {
                scaled.sum_into(simd, span.clone(), out);
            } else if let Some(weights) = self.weights {
                for (run, out) in out.chunks_exact_mut(length).enumerate() {
                    values.sum_into(
                        simd,
                        span.clone(),
                        run * length,
                        out,
                        #[inline(always)]
                        |position, column, value: Vector<T, S>, total| {
                            total + value.apply(weights.op, weights.load(simd, position, run, column))
                        },
                    );
                }
            }
            if let Some(scales) = self.row_scales {
                let scale = scales[row];
                out.iter_mut().for_each(|value| *value = *value * scale);
            } else if self.spmm.reduce == Reduce::Mean && span.len() > 1 {
                let degree = T::of(span.len() as f64);
                out.iter_mut().for_each(|value| *value = *value / degree);
            }
        }
    }
}

/// How much of a gathered table can be expected to stay in the last cache, which other programs share.
const CACHED_BYTES: usize = 8 << 20;
/// With fewer reads of each row than this, copying a band costs more than it saves.
const READS_PER_ROW: usize = 48;

/// Copies some columns of each row, times the row's scale if there are any.
struct Band<'a, T> {
    table: Matrix<'a, T>,
    scales: Option<Matrix<'a, T>>,
    columns: Range<usize>,
    stride: usize,
}

impl<T: Real> Task<T, 1> for Band<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, _: S, rows: Range<usize>, [band]: [&mut [T]; 1]) {
        for (row, band) in rows.zip(band.chunks_exact_mut(self.stride)) {
            let scale = self.scales.map_or(T::one(), |scales| scales.data[row]);
            band.iter_mut().zip(&self.table.row(row)[self.columns.clone()]).for_each(|(to, &from)| *to = from * scale);
        }
    }
}

/// Where each row is read often, it sums band by band, from aligned copies that stay in the cache.
fn in_bands<T: Real>(sum: &Sum<T, COPY>, scales: Option<Matrix<T>>) -> Option<Vec<T>> {
    let (rows, table, line) = (&sum.spmm.rows, sum.values.table, LINE / size_of::<T>());
    let lines = (CACHED_BYTES / LINE / table.rows()).max(2);
    let reread = rows.num_edges() >= READS_PER_ROW * table.rows().max(rows.num_rows());
    let as_it_is = scales.is_none() && table.width <= lines * line && table.width.is_power_of_two();
    if !reread || as_it_is || table.rows() * lines * LINE > 2 * CACHED_BYTES {
        return None;
    }
    let mut out = zeros(rows.num_rows() * table.width);
    let stride_of = |columns: usize| columns.next_multiple_of(line).min(columns.next_power_of_two());
    let mut buffer = zeros(table.rows() * stride_of(table.width.min(lines * line)) + line);
    for columns in ranges_of(table.width, lines * line) {
        let (start, stride) = (aligned(&buffer), stride_of(columns.len()));
        let band = &mut buffer[start..][..table.rows() * stride];
        revise(by_rows(table.rows(), stride), stride, band, &Band { table, scales, columns: columns.clone(), stride });
        let values = Gathered::new(Matrix { data: band, width: stride }, sum.values.ids);
        revise(
            by_edges(rows, stride),
            table.width,
            &mut out,
            &Sum::<T, COPY> { values, columns, weights: None, ..*sum },
        );
    }
    Some(out)
}

pub(super) fn sum<T: Real>(
    spmm: &Spmm,
    table: Matrix<T>,
    weight_table: Option<Matrix<T>>,
    row_scales: Option<Matrix<T>>,
) -> Vec<T> {
    let (values, width) = (Gathered::new(table, spmm.values.ids(&spmm.rows)), table.width);
    let (weights, row_scales) = (Weights::of(spmm, weight_table, width), row_scales.map(|scales| scales.data));
    let plain = Sum::<T, COPY> { spmm, values, weights, row_scales, width, columns: 0..width };
    let scales_rows = spmm.weights == Some((Binary::Mul, spmm.values)) && weight_table.is_some_and(|w| w.width == 1);
    if spmm.values == Lookup::Neighbor
        && (weights.is_none() || scales_rows)
        && let Some(out) = in_bands(&plain, weight_table)
    {
        return out;
    }
    let (ranges, columns) = (by_edges(&spmm.rows, width), 0..width);
    let [out] = match weights {
        None => fill(ranges, [width], &plain),
        Some(Weights { op: Binary::Mul, full: false, .. }) => {
            fill(ranges, [width], &Sum::<T, SCALED> { spmm, values, weights, row_scales, width, columns })
        }
        Some(_) => fill(ranges, [width], &Sum::<T, GENERAL> { spmm, values, weights, row_scales, width, columns }),
    };
    out
}

struct BothGradients<'a, T> {
    outgoing: &'a Adjacency,
    grad: Gathered<'a, T>,
    weights: Matrix<'a, T>,
    values: Matrix<'a, T>,
    weights_grad: Scattered<'a, T>,
}

impl<T: Real> Task<T, 1> for BothGradients<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let Self { outgoing, grad, weights, values, ref weights_grad } = *self;
        let edges = outgoing.spans(&rows);
        let edge_ids = &outgoing.edge_ids()[edges.clone()];
        let (factors, mut dots) = (pack(weights, edge_ids), vec![T::zero(); edges.len() * weights.width]);
        let scaled = Scaled::new::<S>(grad, Matrix { data: &factors, ..weights }, edges.start);
        for (row, out) in rows.zip(out.chunks_exact_mut(values.width)) {
            scaled.sum_with_dots(simd, outgoing.span(row), out, &values.data[row * values.width..], &mut dots);
        }
        // SAFETY: the edge ids are a permutation, and each row is visited by one task.
        unsafe { unpack(Matrix { data: &dots, ..weights }, edge_ids, weights_grad) };
    }
}

/// Each row of `grad` is gathered once, for the gradients of both the values and their narrow weights.
pub(super) fn both_gradients<T: Real>(outgoing: &Adjacency, inputs: &[Matrix<T>]) -> [Vec<T>; 2] {
    let &[grad, weights, values] = inputs else { unreachable!("the kernel has three inputs") };
    let mut weights_grad = zeros(weights.data.len());
    let task = BothGradients {
        outgoing,
        grad: Gathered::new(grad, outgoing.neighbors()),
        weights,
        values,
        weights_grad: Scattered::new(&mut weights_grad),
    };
    let [values_grad] = fill(by_edges(outgoing, values.width), [values.width], &task);
    [values_grad, weights_grad]
}
