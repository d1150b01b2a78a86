//! Elementwise and row-wise kernels.

use cubecl::prelude::*;

use super::{
    buffer::{Buffer, Gpu, group, groups_for, vector_size},
    math::{Mask, mask_arg},
};
use crate::{Activation, DropoutMask, index::UNLABELLED};

/// The rows that one thread adds up in one level of a column sum.
const FAN_IN: usize = 32;

#[cube(launch_unchecked)]
fn sum_strided_rows<F: Float, O: Float, A: Float>(
    x: &[F],
    out: &mut [O],
    count: usize,
    stride: usize,
    #[define(F, O, A)] _types: [ElemType; 3],
) {
    if ABSOLUTE_POS >= stride {
        terminate!();
    }
    let mut total = A::from_int(0);
    #[unroll]
    for step in 0..FAN_IN {
        let at = ABSOLUTE_POS + step * stride;
        total += select(at < count, A::cast_from(x[select(at < count, at, ABSOLUTE_POS)]), A::from_int(0));
    }
    out[ABSOLUTE_POS] = O::cast_from(total);
}

/// A tree of sums whose shape depends on the number of rows alone.
pub(super) fn column_sum(gpu: &Gpu, x: &Buffer, out: &Buffer) {
    let rows = x.rows.div_ceil(FAN_IN);
    let sums = if rows == 1 { out.clone() } else { gpu.empty(rows, x.width, x.wide_dtype()) };
    // SAFETY: reads stay below the length of `x`, and `sums` has `rows` rows of its width.
    unsafe {
        sum_strided_rows::launch_unchecked(
            &gpu.client,
            groups_for(rows * x.width),
            group(),
            x.arg(),
            sums.arg(),
            x.rows * x.width,
            rows * x.width,
            [x.element(), sums.element(), x.wide()],
        )
    }
    if rows > 1 {
        column_sum(gpu, &sums, out);
    }
}

#[cube(launch_unchecked)]
fn activate_and_drop<F: Float, A: Float, N: Size>(
    x: &[Vector<F, N>],
    forward: &[Vector<F, N>],
    out: &mut [Vector<F, N>],
    count: usize,
    mask: &Mask,
    #[comptime] activation: Activation,
    #[comptime] backward: bool,
    #[define(F, A)] _types: [ElemType; 2],
) {
    if ABSOLUTE_POS >= count {
        terminate!();
    }
    let (zero, one) = (A::from_int(0), A::from_int(1));
    let mut values = Vector::<A, N>::cast_from(x[ABSOLUTE_POS]);
    let mut results = values;
    if backward {
        results = Vector::cast_from(forward[ABSOLUTE_POS]);
    }
    #[unroll]
    for lane in 0..N::value() {
        let (mut value, result) = (values.extract(lane), results.extract(lane));
        if comptime!(activation == Activation::Relu && backward) {
            value = select(result > zero, value, zero);
        } else if comptime!(activation == Activation::Relu) {
            value = select(value < zero, zero, value);
        } else if comptime!(activation == Activation::Elu && backward) {
            value = select(result > zero, value, value * (result / mask.scale.get::<A>() + one));
        } else if comptime!(activation == Activation::Elu) {
            value = select(value < zero, value.exp() - one, value);
        }
        values.insert(lane, mask.applied::<A>(ABSOLUTE_POS * N::value() + lane, value));
    }
    out[ABSOLUTE_POS] = Vector::cast_from(values);
}

/// `dropout(activation(x))` or, given its result as `forward`, its gradient for the upstream `x`.
pub(super) fn activate(
    gpu: &Gpu,
    x: &Buffer,
    forward: Option<&Buffer>,
    activation: Activation,
    mask: &DropoutMask,
    out: &Buffer,
) {
    let size = vector_size(x.rows * x.width);
    let count = x.rows * x.width / size;
    // SAFETY: the three buffers have one shape.
    unsafe {
        activate_and_drop::launch_unchecked(
            &gpu.client,
            groups_for(count),
            group(),
            size,
            x.arg(),
            forward.unwrap_or(x).arg(),
            out.arg(),
            count,
            mask_arg(mask, x.wide()),
            activation,
            forward.is_some(),
            [x.element(), x.wide()],
        )
    }
}

#[cube(launch_unchecked)]
fn row_losses<F: Float, A: Float>(
    logits: &[F],
    classes: &[u32],
    losses: &mut [A],
    normalizers: &mut [A],
    rows: usize,
    width: usize,
    scale: InputScalar,
    #[define(F, A)] _types: [ElemType; 2],
) {
    if ABSOLUTE_POS >= rows {
        terminate!();
    }
    let (start, class) = (ABSOLUTE_POS * width, classes[ABSOLUTE_POS]);
    let mut loss = A::from_int(0);
    if class != UNLABELLED {
        let mut top = A::min_value();
        for column in 0..width {
            top = max(top, A::cast_from(logits[start + column]));
        }
        let mut total = A::from_int(0);
        for column in 0..width {
            total += (A::cast_from(logits[start + column]) - top).exp();
        }
        loss = (total.ln() - (A::cast_from(logits[start + class as usize]) - top)) * scale.get::<A>();
        normalizers[2 * ABSOLUTE_POS] = top;
        normalizers[2 * ABSOLUTE_POS + 1] = total;
    }
    losses[ABSOLUTE_POS] = loss;
}

#[cube(launch_unchecked)]
fn loss_slopes<F: Float, A: Float>(
    logits: &[F],
    classes: &[u32],
    normalizers: &[A],
    slopes: &mut [F],
    rows: usize,
    width: usize,
    scale: InputScalar,
    #[define(F, A)] _types: [ElemType; 2],
) {
    let row = ABSOLUTE_POS / width;
    if row >= rows {
        terminate!();
    }
    let mut slope = A::from_int(0);
    if classes[row] != UNLABELLED {
        let chance = (A::cast_from(logits[ABSOLUTE_POS]) - normalizers[2 * row]).exp() / normalizers[2 * row + 1];
        slope =
            select(ABSOLUTE_POS % width == classes[row] as usize, chance - A::from_int(1), chance) * scale.get::<A>();
    }
    slopes[ABSOLUTE_POS] = F::cast_from(slope);
}

pub(super) fn cross_entropy(gpu: &Gpu, logits: &Buffer, classes: &Buffer, scale: f64, outputs: &[Buffer]) {
    let (&Buffer { rows, width, .. }, types) = (logits, [logits.element(), logits.wide()]);
    let (normalizers, scale) = (gpu.empty(rows, 2, logits.wide_dtype()), || InputScalar::new(scale, logits.wide()));
    // SAFETY: every buffer has a row for each row of the logits, and a class is below their width.
    unsafe {
        row_losses::launch_unchecked(
            &gpu.client,
            groups_for(rows),
            group(),
            logits.arg(),
            classes.arg(),
            outputs[0].arg(),
            normalizers.arg(),
            rows,
            width,
            scale(),
            types,
        );
        loss_slopes::launch_unchecked(
            &gpu.client,
            groups_for(rows * width),
            group(),
            logits.arg(),
            classes.arg(),
            normalizers.arg(),
            outputs[1].arg(),
            rows,
            width,
            scale(),
            types,
        )
    }
}
