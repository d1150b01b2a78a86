//! Elementwise and row-wise kernels.

use cubecl::prelude::*;

use super::{
    buffer::{Buffer, GROUP, Gpu, group, groups_for, vector_size},
    math::{Mask, mask_arg},
};
use crate::{Activation, AdamStep, Gate, kernel::Finish};

/// The rows that a thread adds up in one level of a column sum, and the most where that makes it the last.
const FAN_IN: [usize; 2] = [32, 256];

/// A workgroup sums `length` rows of `across` columns.
#[cube(launch_unchecked)]
fn sum_columns<F: Float, O: Float, A: Float>(
    x: &[F],
    out: &mut [O],
    rows: usize,
    width: usize,
    length: usize,
    #[comptime] across: usize,
    #[define(F, O, A)] _types: [ElemType; 3],
) {
    let mut sums = Shared::<[A]>::new_slice(GROUP);
    let (unit, bands, down) = (UNIT_POS as usize, width.div_ceil(across), comptime!(GROUP / across));
    let (piece, column) = (CUBE_POS / bands, CUBE_POS % bands * across + unit % across);
    let end = select(column < width, min(rows, (piece + 1) * length), 0usize);
    let mut row = piece * length + unit / across;
    let mut total = A::from_int(0);
    while row < end {
        total += A::cast_from(x[row * width + column]);
        row += down;
    }
    sums[unit] = total;
    sync_cube();
    if unit < across && piece * length < end {
        for other in 1..down {
            total += sums[unit + other * across];
        }
        out[piece * width + column] = O::cast_from(total);
    }
}

/// A tree of sums whose shape depends on that of `x` alone.
pub(super) fn column_sum(gpu: &Gpu, x: &Buffer, out: &Buffer) {
    let across = x.width.next_power_of_two().clamp(4, 32);
    let [usual, most] = FAN_IN.map(|rows| rows * GROUP / across);
    let length = if x.rows <= most { most } else { usual };
    let pieces = x.rows.div_ceil(length);
    let sums = if pieces == 1 { out.clone() } else { gpu.empty(pieces, x.width, x.wide_dtype()) };
    // SAFETY: the kernel stays inside the rows and columns of `x`, and `sums` has a row for each piece.
    unsafe {
        sum_columns::launch_unchecked(
            &gpu.client,
            groups_for(pieces * x.width.div_ceil(across) * GROUP),
            group(),
            x.arg(),
            sums.arg(),
            x.rows,
            x.width,
            length,
            across,
            [x.element(), sums.element(), x.wide()],
        )
    }
    if pieces > 1 {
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
    Gate { activation, mask }: &Gate,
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
            *activation,
            forward.is_some(),
            [x.element(), x.wide()],
        )
    }
}

#[cube(launch_unchecked)]
fn add_rows<F: Float, B: Float, A: Float, N: Size>(
    x: &[Vector<F, N>],
    addend: &[Vector<F, N>],
    bias: &[Vector<B, N>],
    out: &mut [Vector<F, N>],
    count: usize,
    vectors: usize,
    #[comptime] has_addend: bool,
    #[comptime] has_bias: bool,
    #[define(F, B, A)] _types: [ElemType; 3],
) {
    if ABSOLUTE_POS >= count {
        terminate!();
    }
    let mut total = Vector::<A, N>::cast_from(x[ABSOLUTE_POS]);
    if has_addend {
        total += Vector::cast_from(addend[ABSOLUTE_POS]);
    }
    if has_bias {
        total += Vector::cast_from(bias[ABSOLUTE_POS % vectors]);
    }
    out[ABSOLUTE_POS] = Vector::cast_from(total);
}

/// `x + addend + bias`
pub(super) fn finish(gpu: &Gpu, x: &Buffer, Finish { addend, bias, .. }: Finish<&Buffer>, out: &Buffer) {
    let size = vector_size(x.width);
    // SAFETY: the bias is one row of the others, which have one shape.
    unsafe {
        add_rows::launch_unchecked(
            &gpu.client,
            groups_for(x.rows * x.width / size),
            group(),
            size,
            x.arg(),
            addend.unwrap_or(x).arg(),
            bias.unwrap_or(x).arg(),
            out.arg(),
            x.rows * x.width / size,
            x.width / size,
            addend.is_some(),
            bias.is_some(),
            [x.element(), bias.unwrap_or(x).element(), x.wide()],
        )
    }
}

/// An [`AdamStep`] on the device.
#[derive(CubeLaunch, CubeType)]
struct Rule {
    first_share: InputScalar,
    second_share: InputScalar,
    rate: InputScalar,
    epsilon: InputScalar,
    decay: InputScalar,
}

#[cube(launch_unchecked)]
fn step_adam<F: Float, A: Float>(
    weights: &[F],
    grads: &[F],
    firsts: &[F],
    seconds: &[F],
    new_weights: &mut [F],
    new_firsts: &mut [F],
    new_seconds: &mut [F],
    count: usize,
    rule: &Rule,
    #[define(F, A)] _types: [ElemType; 2],
) {
    if ABSOLUTE_POS >= count {
        terminate!();
    }
    let (weight, one) = (A::cast_from(weights[ABSOLUTE_POS]), A::from_int(1));
    let grad = weight * rule.decay.get::<A>() + A::cast_from(grads[ABSOLUTE_POS]);
    let (first_share, second_share) = (rule.first_share.get::<A>(), rule.second_share.get::<A>());
    let first = A::cast_from(firsts[ABSOLUTE_POS]) * (one - first_share) + grad * first_share;
    let second = A::cast_from(seconds[ABSOLUTE_POS]) * (one - second_share) + grad * grad * second_share;
    new_firsts[ABSOLUTE_POS] = F::cast_from(first);
    new_seconds[ABSOLUTE_POS] = F::cast_from(second);
    new_weights[ABSOLUTE_POS] =
        F::cast_from(weight - rule.rate.get::<A>() * (first / (second.sqrt() + rule.epsilon.get::<A>())));
}

pub(super) fn adam(gpu: &Gpu, step: &AdamStep, inputs: &[Buffer], outputs: &[Buffer]) {
    let (like, number) = (&inputs[0], |value: f64| InputScalar::new(value, inputs[0].wide()));
    let [first_share, second_share] = step.betas.map(|beta| number(1.0 - beta));
    // SAFETY: all seven buffers have equally many elements.
    unsafe {
        step_adam::launch_unchecked(
            &gpu.client,
            groups_for(like.rows),
            group(),
            inputs[0].arg(),
            inputs[1].arg(),
            inputs[2].arg(),
            inputs[3].arg(),
            outputs[0].arg(),
            outputs[1].arg(),
            outputs[2].arg(),
            like.rows,
            RuleLaunch::new(first_share, second_share, number(step.rate), number(step.epsilon), number(step.decay)),
            [like.element(), like.wide()],
        )
    }
}
