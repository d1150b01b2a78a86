//! SpMM with sum or mean.

use std::ops::Range;

use pulp::Simd;
use rayon::prelude::*;

use super::{
    Matrix, Real,
    memory::{ahead, prefetch},
    row_sum::{Gathered, Scaled},
    simd::Vector,
    tasks::{Task, by_edges, by_rows, fill, fill_with, ranges_of},
};
use crate::{Binary, Reduce, kernel::Spmm};

/// An edge's narrow operand.
#[derive(Clone, Copy)]
pub(super) struct Weights<'a, T> {
    pub op: Binary,
    rows: Gathered<'a, T>,
    /// Whether it has a value for every column.
    full: bool,
}

impl<'a, T: Real> Weights<'a, T> {
    pub fn of(spmm: &'a Spmm, table: Option<Matrix<'a, T>>, width: usize) -> Option<Self> {
        let ((op, lookup), table) = spmm.weights.zip(table)?;
        Some(Self {
            op,
            rows: Gathered { table, ids: lookup.ids(&spmm.rows) },
            full: table.width == width && width > 1,
        })
    }

    /// The number of runs of columns that share a weight; a full operand counts as one run.
    #[inline(always)]
    pub fn runs(&self) -> usize {
        if self.full { 1 } else { self.rows.table.width }
    }

    #[inline(always)]
    fn shared<S: Simd>(&self, simd: S, position: usize, run: usize) -> Vector<T, S> {
        let Gathered { table: Matrix { data, width }, ids } = self.rows;
        prefetch(data, ahead(ids, position) * width + run);
        Vector::splat(simd, data[ids[position] as usize * width + run])
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, position: usize, run: usize, column: usize) -> Vector<T, S> {
        if self.full { self.rows.load::<S, 1>(simd, position, column)[0] } else { self.shared(simd, position, run) }
    }
}

/// `MODE` picks the inner loop at compile time.
struct Sum<'a, T, const MODE: u8> {
    spmm: &'a Spmm,
    values: Gathered<'a, T>,
    weights: Option<Weights<'a, T>>,
    row_scales: Option<&'a [T]>,
}

const COPY: u8 = 0;
const SCALED: u8 = 1;
const GENERAL: u8 = 2;

impl<T: Real, const MODE: u8> Task<T, 1> for Sum<'_, T, MODE> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let (values, width) = (self.values, self.values.table.width);
        let runs = self.weights.map_or(1, |weights| weights.runs());
        let length = width / runs;
        for (row, out) in rows.zip(out.chunks_exact_mut(width)) {
            let span = self.spmm.rows.span(row);
            if MODE == COPY {
                values.sum_into(
                    simd,
                    span.clone(),
                    0,
                    out,
                    #[inline(always)]
                    |_, _, value, total: Vector<T, S>| total + value,
                );
            } else if let Some(weights) = self.weights {
                for run in 0..runs {
                    let out = &mut out[run * length..][..length];
                    if MODE == SCALED {
                        let factor = Scaled(
                            #[inline(always)]
                            |position| weights.shared(simd, position, run),
                        );
                        values.sum_into(simd, span.clone(), run * length, out, factor);
                    } else {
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

fn sum_all_columns<T: Real>(
    spmm: &Spmm,
    table: Matrix<T>,
    weights: Option<Matrix<T>>,
    row_scales: Option<Matrix<T>>,
) -> Vec<T> {
    let values = Gathered { table, ids: spmm.values.ids(&spmm.rows) };
    let (weights, row_scales) = (Weights::of(spmm, weights, table.width), row_scales.map(|scales| scales.data));
    let (ranges, widths) = (by_edges(&spmm.rows, table.width), [table.width]);
    let [out] = match weights {
        None => fill(ranges, widths, &Sum::<T, COPY> { spmm, values, weights, row_scales }),
        Some(Weights { op: Binary::Mul, full: false, .. }) => {
            fill(ranges, widths, &Sum::<T, SCALED> { spmm, values, weights, row_scales })
        }
        Some(_) => fill(ranges, widths, &Sum::<T, GENERAL> { spmm, values, weights, row_scales }),
    };
    out
}

/// How much of a gathered table can be expected to stay in the last cache.
const CACHED_BYTES: usize = 16 << 20;
/// The columns in a band.
const BAND: usize = 64;
/// With fewer reads of each row than this, copying a band costs more than it saves.
const READS_PER_ROW: usize = 48;

/// Where the table is larger than the cache and a band of its columns is not, it sums band by band.
pub(super) fn sum<T: Real>(
    spmm: &Spmm,
    table: Matrix<T>,
    weights: Option<Matrix<T>>,
    row_scales: Option<Matrix<T>>,
) -> Vec<T> {
    let fits = |columns: usize| table.rows() * columns * size_of::<T>() <= CACHED_BYTES;
    let reread = spmm.rows.num_edges() >= READS_PER_ROW * table.rows().max(spmm.rows.num_rows());
    if fits(table.width) || !fits(BAND) || !reread || weights.is_some_and(|weights| weights.width > 1) {
        return sum_all_columns(spmm, table, weights, row_scales);
    }
    let [mut out] = fill_with(by_rows(spmm.rows.num_rows(), table.width), [table.width], &|_, _| {});
    for columns in ranges_of(table.width, BAND) {
        let width = columns.len();
        let [band] = fill_with(by_rows(table.rows(), width), [width], &|rows, [band]| {
            rows.zip(band.chunks_exact_mut(width))
                .for_each(|(row, band)| band.copy_from_slice(&table.row(row)[columns.clone()]))
        });
        let sums = sum_all_columns(spmm, Matrix { data: &band, width }, weights, row_scales);
        let rows = out.par_chunks_exact_mut(table.width).zip(sums.par_chunks_exact(width));
        rows.for_each(|(out, sums)| out[columns.clone()].copy_from_slice(sums));
    }
    out
}
