//! Cross-entropy, and its gradient.

use cubecl::prelude::*;

use super::buffer::{Buffer, Gpu, group, groups_for};
use crate::index::UNLABELLED;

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
    upstream: &[F],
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
        slope = select(ABSOLUTE_POS % width == classes[row] as usize, chance - A::from_int(1), chance)
            * (scale.get::<A>() * A::cast_from(upstream[0]));
    }
    slopes[ABSOLUTE_POS] = F::cast_from(slope);
}

pub(super) fn forward(gpu: &Gpu, logits: &Buffer, classes: &Buffer, scale: f64, outputs: &[Buffer]) {
    // SAFETY: every buffer has a row for each row of the logits, and a class is below their width.
    unsafe {
        row_losses::launch_unchecked(
            &gpu.client,
            groups_for(logits.rows),
            group(),
            logits.arg(),
            classes.arg(),
            outputs[0].arg(),
            outputs[1].arg(),
            logits.rows,
            logits.width,
            InputScalar::new(scale, logits.wide()),
            [logits.element(), logits.wide()],
        )
    }
}

pub(super) fn backward(gpu: &Gpu, inputs: &[Buffer], classes: &Buffer, scale: f64, out: &Buffer) {
    let [logits, normalizers, upstream] = inputs else { unreachable!("see `Kernel`") };
    // SAFETY: as above, and the upstream gradient has one element.
    unsafe {
        loss_slopes::launch_unchecked(
            &gpu.client,
            groups_for(logits.rows * logits.width),
            group(),
            logits.arg(),
            classes.arg(),
            normalizers.arg(),
            upstream.arg(),
            out.arg(),
            logits.rows,
            logits.width,
            InputScalar::new(scale, logits.wide()),
            [logits.element(), logits.wide()],
        )
    }
}
