//! Cross-entropy, and its gradient.

use std::ops::Range;

use pulp::Simd;

use super::{
    matrix::Matrix,
    outlet::{Buffer, Outlet},
    simd::{Real, Vector},
    table::Table,
    tasks::{Task, by_rows, fill},
};
use crate::index::UNLABELLED;

#[derive(Clone, Copy)]
pub(super) struct Loss<'a, T> {
    pub logits: Table<'a, T>,
    pub classes: &'a [u32],
    pub scale: T,
}

impl<T: Real> Task<T, 2> for Loss<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [losses, softmax]: [&mut [T]; 2]) {
        let (width, mut scratch) = (self.logits.width, Vec::new());
        let all = self.logits.span(simd, rows.start * width..rows.end * width, &mut scratch);
        for (index, &class) in self.classes[rows].iter().enumerate().filter(|&(_, &class)| class != UNLABELLED) {
            let logits = &all[index * width..][..width];
            let top = logits.iter().fold(T::neg_infinity(), |top, &logit| if logit > top { logit } else { top });
            let mut total = Vector::zero(simd);
            for column in (0..width).step_by(Vector::<T, S>::LANES) {
                let powers =
                    (Vector::load(simd, all, index * width + column) - Vector::splat(simd, top)).exp_nonpositive();
                total = total + powers.first(width - column);
            }
            losses[index] = (total.sum().ln() - (logits[class as usize] - top)) * self.scale;
            softmax[2 * index..][..2].copy_from_slice(&[top, total.sum()]);
        }
    }
}

struct Slopes<'a, T>(Loss<'a, T>, Matrix<'a, T>);

impl<T: Real> Task<T, 1> for Slopes<'_, T> {
    #[inline(always)]
    fn run<S: Simd>(&self, simd: S, rows: Range<usize>, [out]: [&mut [T]; 1]) {
        let Self(Loss { logits, classes, scale }, softmax) = *self;
        for (row, out) in rows.zip(out.chunks_exact_mut(logits.width)).filter(|&(row, _)| classes[row] != UNLABELLED) {
            let (top, share) =
                (Vector::splat(simd, softmax.row(row)[0]), Vector::splat(simd, scale / softmax.row(row)[1]));
            for column in (0..logits.width).step_by(Vector::<T, S>::LANES) {
                ((logits.load(simd, row * logits.width + column) - top).exp_nonpositive() * share)
                    .store(&mut out[column..]);
            }
            out[classes[row] as usize] += -scale;
        }
    }
}

impl<T: Real> Loss<'_, T> {
    pub fn forward(self) -> [Vec<T>; 2] {
        fill(by_rows(self.logits.rows(), 4 * self.logits.width), [1, 2], &self)
    }

    pub fn backward(self, softmax: Matrix<T>, upstream: T, outlet: Outlet<T>) -> Buffer<T> {
        outlet.filled(&Slopes(Self { scale: self.scale * upstream, ..self }, softmax))
    }
}
