//! An activation with dropout, and its gradient, on slices. The compiler vectorises these loops.
//!
//! `first` is the position of a slice's first element in its tensor.

use super::{exp::exp_nonpositive, simd::Real};
use crate::{Activation, DropoutMask, Gate};

/// Replaces each value by `$function` of it and of what is beside it, and applies the mask.
macro_rules! masked {
    ($values:expr, $beside:expr, $first:expr, $mask:expr, |$value:ident, $other:pat_param| $function:expr) => {{
        let (mask, first): (DropoutMask, u32) = ($mask, $first as u32);
        let scale = T::of(mask.scale);
        if mask.drops_any() {
            for (offset, (place, $other)) in $values.iter_mut().zip($beside).enumerate() {
                let $value = *place;
                let result = $function * scale;
                *place = if mask.keeps(first.wrapping_add(offset as u32)) { result } else { T::zero() };
            }
        } else {
            for (place, $other) in $values.iter_mut().zip($beside) {
                let $value = *place;
                *place = $function * scale;
            }
        }
    }};
}

#[inline(always)]
pub(super) fn apply<T: Real>(Gate { activation, mask }: Gate, values: &mut [T], first: usize) {
    let (zero, unused) = (T::zero(), 0..values.len());
    match activation {
        Activation::Identity => masked!(values, unused, first, mask, |x, _| x),
        Activation::Relu => masked!(values, unused, first, mask, |x, _| if x < zero { zero } else { x }),
        Activation::Elu => masked!(values, unused, first, mask, |x, _| {
            let below = exp_nonpositive(x) - T::one();
            if x < zero { below } else { x }
        }),
    }
}

/// From the gradient after the gate to that before it, given what the gate was given.
#[inline(always)]
pub(super) fn gradient_from_input<T: Real>(gate: Gate, grad: &mut [T], input: &[T], first: usize) {
    match gate.activation {
        Activation::Elu => masked!(grad, input, first, gate.mask, |grad, &x| {
            let below = grad * exp_nonpositive(x);
            if x > T::zero() { grad } else { below }
        }),
        _ => gradient_from_output(gate, grad, input, first),
    }
}

/// The same, given what it gave.
#[inline(always)]
pub(super) fn gradient_from_output<T: Real>(Gate { activation, mask }: Gate, grad: &mut [T], out: &[T], first: usize) {
    let (zero, unscale) = (T::zero(), T::of(mask.scale.recip()));
    match activation {
        Activation::Identity => masked!(grad, out, first, mask, |grad, _| grad),
        Activation::Relu => masked!(grad, out, first, mask, |grad, &out| if out > zero { grad } else { zero }),
        Activation::Elu => {
            masked!(grad, out, first, mask, |grad, &out| if out > zero {
                grad
            } else {
                grad * (out * unscale + T::one())
            })
        }
    }
}
