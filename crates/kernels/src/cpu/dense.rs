//! Elementwise and row-wise kernels, written so that the compiler vectorises them.

use std::ops::Range;

use pulp::Simd;

use super::{
    gate,
    host::Host,
    matrix::Matrix,
    outlet::{Buffer, Outlet, add, converted},
    simd::Real,
    table::Table,
    tasks::{Task, by_rows, fill, fill_plain, ranges_of, revise},
};
use crate::{AdamStep, Gate};

pub(super) fn overwrite<T: Real>(table: Host<T>, ids: &[u32], rows: Matrix<T>) -> Buffer<T> {
    let mut table = table.into_buffer().unwrap_or_else(|shared| converted(shared.table(), shared.table().half()));
    for (&id, row) in ids.iter().zip(rows.data.chunks_exact(rows.width)) {
        let span = id as usize * rows.width..(id as usize + 1) * rows.width;
        match &mut table {
            Buffer::Full(values) => values[span].copy_from_slice(row),
            Buffer::Halves(half, bits) => half.narrow(row, &mut bits[span]),
        }
    }
    table
}

/// The rows that are added one after the other.
const SUMMED_ROWS: usize = 256;

struct PieceSums<'a, T>(Table<'a, T>);

impl<T: Real> Task<T, 1> for PieceSums<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, pieces: Range<usize>, [sums]: [&mut [T]; 1]) {
        let (width, rows, mut scratch) = (self.0.width, self.0.rows(), Vec::new());
        for (piece, sum) in pieces.zip(sums.chunks_exact_mut(width)) {
            let span = piece * SUMMED_ROWS * width..rows.min((piece + 1) * SUMMED_ROWS) * width;
            for row in self.0.span(simd, span, &mut scratch).chunks_exact(width) {
                add(sum, row);
            }
        }
    }
}

/// A tree of sums whose shape depends on the number of rows alone.
pub(super) fn column_sum<T: Real>(x: Table<T>) -> Vec<T> {
    let (pieces, width) = (x.rows().div_ceil(SUMMED_ROWS), x.width);
    let [sums] = fill(by_rows(pieces, SUMMED_ROWS * width), [width], &PieceSums(x));
    if pieces == 1 { sums } else { column_sum(Matrix { data: &sums, width }.into()) }
}

/// What is done to the elements of a tensor, which are read from `source` unless they are changed where they lie.
struct Change<'a, T> {
    source: Option<Table<'a, T>>,
    what: What<'a, T>,
}

#[derive(Clone, Copy)]
pub(super) enum What<'a, T> {
    Bias(&'a [T]),
    Gate(Gate),
    /// With what the gate gave.
    Gradient(Gate, Table<'a, T>),
}

impl<T: Real> What<'_, T> {
    fn width(&self) -> usize {
        if let Self::Bias(bias) = self { bias.len() } else { 1 }
    }
}

impl<T: Real> Task<T, 1> for Change<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [values]: [&mut [T]; 1]) {
        if let Some(source) = self.source {
            source.read(simd, rows.start * self.what.width(), values);
        }
        match self.what {
            What::Bias(bias) => {
                for row in values.chunks_exact_mut(bias.len()) {
                    add(row, bias);
                }
            }
            What::Gate(own) => gate::apply(own, values, rows.start),
            What::Gradient(own, out) => {
                gate::gradient_from_output(own, values, out.span(simd, rows.clone(), &mut Vec::new()), rows.start)
            }
        }
    }
}

/// Changes `input` in its own buffer, or else on the way to a new one.
pub(super) fn changed<T: Real>(input: Host<T>, what: What<T>) -> Buffer<T> {
    let (shape @ [rows, width], half) = ([input.table().len() / what.width(), what.width()], input.table().half());
    match if half.is_none() { input.into_buffer() } else { Err(input.into()) } {
        Ok(own) => {
            let mut values = own.full();
            revise(by_rows(rows, width), width, &mut values, &Change { source: None, what });
            values.into()
        }
        Err(shared) => Outlet::new(shape, half).filled(&Change { source: Some(shared.table()), what }),
    }
}

pub(super) fn adam<T: Real>(step: AdamStep, inputs: [&[T]; 4]) -> [Vec<T>; 3] {
    let [kept_1, kept_2, rate, epsilon, decay] =
        [step.betas[0], step.betas[1], step.rate, step.epsilon, step.decay].map(T::of);
    let [new_1, new_2] = step.betas.map(|beta| T::of(1.0 - beta));
    fill_plain(
        ranges_of(inputs[0].len(), 1 << 14),
        [1; 3],
        #[inline(always)]
        |range, outputs| {
            let [weights, grads, firsts, seconds] = inputs.map(|input| &input[range.clone()]);
            let [new_weights, new_firsts, new_seconds] = outputs.map(|output| &mut output[..weights.len()]);
            for at in 0..weights.len() {
                let grad = weights[at] * decay + grads[at];
                let (first, second) = (firsts[at] * kept_1 + grad * new_1, seconds[at] * kept_2 + grad * grad * new_2);
                (new_firsts[at], new_seconds[at]) = (first, second);
                new_weights[at] = weights[at] - rate * (first / (second.sqrt() + epsilon));
            }
        },
    )
}
