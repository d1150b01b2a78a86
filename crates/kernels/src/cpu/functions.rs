//! The usual functions of each lane. Those of f32 are spelled out in vectors, and are within a few roundings.

use std::f32::consts::{E, FRAC_1_PI, FRAC_1_SQRT_2, LN_2};

use pulp::Simd;

use super::{
    exp::of_f32 as decay,
    lanes::Floats,
    simd::{Real, Vector},
};
use crate::program::Function;

const SIDE_BY_SIDE: usize = 4;

macro_rules! functions {
    ($($name:ident: $quick:expr, $exact:expr;)*) => {
        /// Applies `function` to four vectors or eight.
        #[inline(always)]
        pub(super) fn apply<T: Real, S: Simd>(function: Function, vectors: &mut [Vector<T, S>]) {
            if size_of::<T>() == 4 {
                return match function {
                    $(Function::$name => in_fours(vectors, #[inline(always)] |x| $quick(Floats::of(x)).vectors()),)*
                    _ => unreachable!("the function is not long"),
                };
            }
            let exact: fn(f64) -> f64 = match function {
                $(Function::$name => $exact,)*
                _ => unreachable!("the function is not long"),
            };
            in_fours(vectors, |x| x.map(|vector| vector.map(|_, lane| T::of(exact(lane.widened())))));
        }
    };
}

#[cfg_attr(not(unoptimized), inline(always))]
fn in_fours<V: Copy>(vectors: &mut [V], function: impl Fn([V; SIDE_BY_SIDE]) -> [V; SIDE_BY_SIDE]) {
    let (first, second) = vectors.split_first_chunk_mut().expect("there are four vectors or eight");
    *first = function(*first);
    if let Some(second) = second.first_chunk_mut() {
        *second = function(*second);
    }
}

functions! {
    Exp: exp, f64::exp;
    Decay: decay, f64::exp;
    Log: ln, f64::ln;
    Sqrt: Floats::sqrt, f64::sqrt;
    Sin: sin, f64::sin;
    Cos: cos, f64::cos;
    Tanh: tanh, f64::tanh;
    Sigmoid: sigmoid, |x| 1.0 / (1.0 + (-x).exp());
    Softplus: softplus, |x| (-x.abs()).exp().ln_1p() + x.max(0.0);
    Erf: erf, libm::erf;
}

type Four<S> = Floats<S, SIDE_BY_SIDE>;

/// The last factor of e is taken apart, so that the result overflows where it should.
#[inline(always)]
fn exp<S: Simd>(x: Four<S>) -> Four<S> {
    let (high, capped) = (x.all(80.0), x.all(89.0).if_at_most(x, x.all(89.0), x));
    decay(x.if_at_most(high, x, capped - x.all(1.0))) * x.if_at_most(high, x.all(1.0), x.all(E))
}

/// `ln((1 + s) / (1 - s))` for `|s|` up to a third.
#[inline(always)]
fn log_ratio<S: Simd>(s: Four<S>) -> Four<S> {
    s * (s * s).polynomial([2.0 / 13.0, 2.0 / 11.0, 2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0])
}

#[inline(always)]
fn ln<S: Simd>(x: Four<S>) -> Four<S> {
    const FRACTION: u32 = (1 << 23) - 1;
    const LOWEST: u32 = FRAC_1_SQRT_2.to_bits();
    const WHOLE: f32 = (1 << 23) as f32;
    let tiny = x.all(f32::MIN_POSITIVE);
    let normal = x.if_at_most(tiny, x * x.all(WHOLE), x);
    // This splits it into a power of two and a factor within the root of two of 1.
    let shifted = normal.plus_bits(1f32.to_bits() - LOWEST);
    let biased = shifted.shifted_right(23).or(WHOLE.to_bits());
    let power = biased - x.if_at_most(tiny, x.all(WHOLE + 150.0), x.all(WHOLE + 127.0));
    let factor = shifted.and(FRACTION).plus_bits(LOWEST);
    let finite = power.mul_add(x.all(LN_2), log_ratio((factor - x.all(1.0)) / (factor + x.all(1.0))));
    let at_most_zero = x.all(0.0).if_at_most(x, x.all(f32::NEG_INFINITY), x.all(f32::NAN));
    x.if_at_most(x.all(0.0), at_most_zero, x.if_at_most(x.all(f32::MAX), finite, x))
}

#[inline(always)]
fn sigmoid<S: Simd>(x: Four<S>) -> Four<S> {
    let (decayed, one) = (decay(x.negative()), x.all(1.0));
    x.if_at_most(x.all(0.0), decayed, one) / (one + decayed)
}

#[inline(always)]
fn softplus<S: Simd>(x: Four<S>) -> Four<S> {
    let decayed = decay(x.negative());
    x.if_at_most(x.all(0.0), x.all(0.0), x) + log_ratio(decayed / (decayed + x.all(2.0)))
}

#[inline(always)]
fn tanh<S: Simd>(x: Four<S>) -> Four<S> {
    let (decayed, one) = (decay((x + x).negative()), x.all(1.0));
    let near_zero = x * (x * x).polynomial([-17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0]);
    x.abs().if_at_most(x.all(0.2), near_zero, ((one - decayed) / (one + decayed)).flipped(x))
}

/// Abramowitz and Stegun's formula 7.1.26, and near 0 the series.
#[inline(always)]
fn erf<S: Simd>(x: Four<S>) -> Four<S> {
    let (size, square, one) = (x.abs(), x * x, x.all(1.0));
    let series = square.polynomial([-1.0 / 1320.0, 1.0 / 216.0, -1.0 / 42.0, 0.1, -1.0 / 3.0, 1.0]);
    let ratio = one / size.mul_add(x.all(0.327_591_1), one);
    let rest = ratio.polynomial([1.061_405_4, -1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6, 0.0]);
    let near_zero = x * series * x.all(std::f32::consts::FRAC_2_SQRT_PI);
    size.if_at_most(x.all(0.5), near_zero, (one - rest * decay(square.negative())).flipped(x))
}

/// `sin(x + offset * π)` for an offset of 0 or a half. Large arguments go to `exact`.
#[inline(always)]
fn wave<S: Simd>(x: Four<S>, offset: f32, exact: fn(f32) -> f32) -> Four<S> {
    const ROUNDER: f32 = 12_582_912.0;
    const LARGE: f32 = 1024.0;
    // π in parts, so that the products with all but the last are exact.
    const FIRST: f32 = 3217.0 / 1024.0;
    const SECOND: f32 = -2391.0 / 268_435_456.0;
    const THIRD: f32 = (std::f64::consts::PI - FIRST as f64 - SECOND as f64) as f32;
    let rounded = x.mul_add(x.all(FRAC_1_PI), x.all(offset)) + x.all(ROUNDER);
    let (turns, mut rest) = (rounded - x.all(ROUNDER) - x.all(offset), x);
    for part in [FIRST, SECOND, THIRD] {
        rest = turns.mul_add(x.all(-part), rest);
    }
    let series = [1.0 / 6_227_020_800.0, -1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0];
    let (square, odd) = (rest * rest, rounded.shifted_left(31));
    let near = (rest * square).mul_add(square.polynomial(series), rest).flipped(odd);
    if x.abs().if_at_most(x.all(LARGE), x.all(0.0), x.all(1.0)).sum() == 0.0 {
        return near;
    }
    std::hint::cold_path();
    x.abs().if_at_most(x.all(LARGE), near, x.map(exact))
}

#[inline(always)]
fn sin<S: Simd>(x: Four<S>) -> Four<S> {
    wave(x, 0.0, f32::sin)
}

#[inline(always)]
fn cos<S: Simd>(x: Four<S>) -> Four<S> {
    wave(x, 0.5, f32::cos)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at<T: Real, S: Simd>(simd: S, function: Function, x: T) -> T {
        let (mut vectors, mut found) = ([Vector::splat(simd, x); SIDE_BY_SIDE], [x]);
        apply(function, &mut vectors);
        vectors[3].store(&mut found);
        found[0]
    }

    fn check<S: Simd>(simd: S) {
        use Function::*;
        let everywhere = (0..=u32::MAX).step_by(65_521).map(f32::from_bits);
        let special = [0.0, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 88.7, 88.73];
        for x in everywhere.chain((-9000..9000).map(|step| step as f32 / 100.0)).chain(special) {
            for function in [Exp, Log, Sqrt, Sin, Cos, Tanh, Sigmoid, Softplus, Erf] {
                let (found, expected) = (at(simd, function, x), at(simd, function, f64::from(x)) as f32);
                let floor = if matches!(function, Sin | Cos) { 1e-10 } else { 2.0 * f32::MIN_POSITIVE };
                let agrees = found == expected || found.is_nan() && expected.is_nan();
                let is_close = (found - expected).abs() <= 1e-6 * expected.abs() + floor;
                assert!(agrees || is_close, "{function:?}({x}) is {found}");
            }
        }
    }

    #[test]
    fn each_function_is_within_a_few_roundings_over_all_of_f32() {
        check(pulp::Scalar::new());
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = pulp::x86::V3::try_new() {
            check(simd);
        }
    }
}
