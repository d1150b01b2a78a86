//! Elementwise and row-wise kernels, written so that the compiler vectorises them.

use super::{
    exp::exp_nonpositive,
    host::Host,
    matrix::Matrix,
    simd::Real,
    tasks::{by_rows, fill_plain, ranges_of, update},
};
use crate::{Activation, DropoutMask, index::UNLABELLED};

pub(super) fn overwrite<T: Real>(table: Host<T>, ids: &[u32], rows: Matrix<T>) -> Vec<T> {
    let mut table = table.into_vec().unwrap_or_else(|shared| update(*shared, 1, |_, _| {}));
    for (&id, row) in ids.iter().zip(rows.data.chunks_exact(rows.width)) {
        table[id as usize * rows.width..][..rows.width].copy_from_slice(row);
    }
    table
}

#[inline(always)]
fn add_row<T: Real>(total: &mut [T], row: &[T]) {
    for (total, &value) in total.iter_mut().zip(row) {
        *total += value;
    }
}

pub(super) fn add_bias<T: Real>(x: Host<T>, bias: &[T]) -> Vec<T> {
    update(
        x,
        bias.len(),
        #[inline(always)]
        |_, [rows]| {
            for row in rows.chunks_exact_mut(bias.len()) {
                add_row(row, bias);
            }
        },
    )
}

/// A tree of sums whose shape depends on the number of rows alone.
pub(super) fn column_sum<T: Real>(x: Matrix<T>) -> Vec<T> {
    let pieces = ranges_of(x.rows(), 256);
    let [sums] = fill_plain(
        by_rows(pieces.len(), 256 * x.width),
        [x.width],
        #[inline(always)]
        |chosen, [sums]| {
            for (rows, sum) in pieces[chosen].iter().zip(sums.chunks_exact_mut(x.width)) {
                for row in rows.clone() {
                    add_row(sum, x.row(row));
                }
            }
        },
    );
    if pieces.len() == 1 { sums } else { column_sum(Matrix { data: &sums, ..x }) }
}

/// Replaces each value by `function(value, beside)` and applies the mask. `first` is the position
/// of `values[0]`.
#[inline(always)]
fn masked<T: Real>(
    values: &mut [T],
    beside: impl Iterator<Item = T>,
    first: usize,
    mask: DropoutMask,
    function: impl Fn(T, T) -> T,
) {
    let scale = T::of(mask.scale);
    for (offset, (value, beside)) in values.iter_mut().zip(beside).enumerate() {
        let result = function(*value, beside) * scale;
        *value = if mask.keeps((first as u32).wrapping_add(offset as u32)) { result } else { T::zero() };
    }
}

pub(super) fn activate<T: Real>(x: Host<T>, activation: Activation, mask: DropoutMask) -> Vec<T> {
    let (zero, one) = (T::zero(), T::one());
    update(
        x,
        1,
        #[inline(always)]
        |range, [x]| {
            let (first, unused) = (range.start, range.map(|_| zero));
            match activation {
                Activation::Identity => masked(
                    x,
                    unused,
                    first,
                    mask,
                    #[inline(always)]
                    |x, _| x,
                ),
                Activation::Relu => masked(
                    x,
                    unused,
                    first,
                    mask,
                    #[inline(always)]
                    |x, _| if x < zero { zero } else { x },
                ),
                Activation::Elu => masked(
                    x,
                    unused,
                    first,
                    mask,
                    #[inline(always)]
                    |x, _| {
                        let below = exp_nonpositive(x) - one;
                        if x < zero { below } else { x }
                    },
                ),
            }
        },
    )
}

pub(super) fn activate_grad<T: Real>(
    grad: Host<T>,
    out: Option<Matrix<T>>,
    activation: Activation,
    mask: DropoutMask,
) -> Vec<T> {
    let Some(out) = out else { return activate(grad, Activation::Identity, mask) };
    let (zero, one, unscale) = (T::zero(), T::one(), T::of(mask.scale.recip()));
    update(
        grad,
        1,
        #[inline(always)]
        |range, [grad]| {
            let (first, out) = (range.start, out.data[range].iter().copied());
            match activation {
                Activation::Elu => masked(
                    grad,
                    out,
                    first,
                    mask,
                    #[inline(always)]
                    |grad, out| if out > zero { grad } else { grad * (out * unscale + one) },
                ),
                _ => masked(
                    grad,
                    out,
                    first,
                    mask,
                    #[inline(always)]
                    |grad, out| if out > zero { grad } else { zero },
                ),
            }
        },
    )
}

pub(super) fn cross_entropy<T: Real>(logits: Matrix<T>, classes: &[u32], scale: f64) -> [Vec<T>; 2] {
    let scale = T::of(scale);
    fill_plain(
        by_rows(logits.rows(), logits.width),
        [1, logits.width],
        #[inline(always)]
        |rows, [losses, slopes]| {
            for (row, (loss, slopes)) in rows.zip(losses.iter_mut().zip(slopes.chunks_exact_mut(logits.width))) {
                if classes[row] == UNLABELLED {
                    continue;
                }
                let (logits, class) = (logits.row(row), classes[row] as usize);
                let top = logits.iter().fold(T::neg_infinity(), |top, &logit| if logit > top { logit } else { top });
                for (slope, &logit) in slopes.iter_mut().zip(logits) {
                    *slope = exp_nonpositive(logit - top);
                }
                let total = slopes.iter().fold(T::zero(), |total, &term| total + term);
                *loss = (total.ln() - (logits[class] - top)) * scale;
                let share = scale / total;
                slopes.iter_mut().for_each(|slope| *slope = *slope * share);
                slopes[class] += -scale;
            }
        },
    )
}
