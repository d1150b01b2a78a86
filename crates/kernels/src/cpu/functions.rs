//! The usual functions of each lane. Those of f32 are spelled out in vectors, and are within a few roundings.

use std::f32::consts::{E, FRAC_1_PI, FRAC_1_SQRT_2, LN_2};

use pulp::Simd;

use super::{
    exp::of_f32,
    simd::{Real, Vector},
};

type Floats<S> = Vector<f32, S>;

macro_rules! functions {
    ($($name:ident: $exact:expr;)*) => {
        impl<T: Real, S: Simd> Vector<T, S> {$(
            #[inline(always)]
            pub fn $name(self) -> Self {
                match size_of::<T>() {
                    4 => Self(bytemuck::cast($name(Vector(bytemuck::cast(self.0), self.1)).0), self.1),
                    _ => self.map(|_, x| T::of($exact(x.widened()))),
                }
            }
        )*}
    };
}

functions! {
    exp: f64::exp;
    ln: f64::ln;
    sin: f64::sin;
    cos: f64::cos;
    tanh: f64::tanh;
    sigmoid: |x: f64| 1.0 / (1.0 + (-x).exp());
    softplus: |x: f64| (-x.abs()).exp().ln_1p() + x.max(0.0);
    erf: libm::erf;
    sqrt: f64::sqrt;
    abs: f64::abs;
}

const SIGN: u32 = 1 << 31;

impl<S: Simd> Floats<S> {
    #[inline(always)]
    fn all(self, value: f32) -> Self {
        Self::splat(self.1, value)
    }

    #[inline(always)]
    fn bits(self) -> S::u32s {
        self.1.transmute_u32s_f32s(self.0)
    }

    #[inline(always)]
    fn with_bits(self, bits: S::u32s) -> Self {
        Self(self.1.transmute_f32s_u32s(bits), self.1)
    }

    /// Negated where the highest bit of `signs` is set.
    #[inline(always)]
    fn flipped(self, signs: S::u32s) -> Self {
        self.with_bits(self.1.xor_u32s(self.bits(), self.1.and_u32s(signs, self.1.splat_u32s(SIGN))))
    }

    /// `exp(-|x|)`
    #[inline(always)]
    fn decayed(self) -> Self {
        of_f32(self.with_bits(self.1.or_u32s(self.bits(), self.1.splat_u32s(SIGN))))
    }

    /// The coefficients begin with the highest.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.all(coefficients[0]);
        for coefficient in &coefficients[1..] {
            sum = sum.mul_add(self, self.all(*coefficient));
        }
        sum
    }
}

#[inline(always)]
fn abs<S: Simd>(x: Floats<S>) -> Floats<S> {
    x.flipped(x.bits())
}

#[inline(always)]
fn sqrt<S: Simd>(x: Floats<S>) -> Floats<S> {
    Vector(x.1.sqrt_f32s(x.0), x.1)
}

/// The last factor of e is taken apart, so that the result overflows where it should.
#[inline(always)]
fn exp<S: Simd>(x: Floats<S>) -> Floats<S> {
    let (high, capped) = (x.all(80.0), x.all(89.0).if_at_most(x, x.all(89.0), x));
    of_f32(x.if_at_most(high, x, capped - x.all(1.0))) * x.if_at_most(high, x.all(1.0), x.all(E))
}

/// `ln((1 + s) / (1 - s))` for `|s|` up to a third.
#[inline(always)]
fn log_ratio<S: Simd>(s: Floats<S>) -> Floats<S> {
    s * (s * s).polynomial([2.0 / 13.0, 2.0 / 11.0, 2.0 / 9.0, 2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0])
}

#[inline(always)]
fn ln<S: Simd>(x: Floats<S>) -> Floats<S> {
    const FRACTION: u32 = (1 << 23) - 1;
    const LOWEST: u32 = FRAC_1_SQRT_2.to_bits();
    const WHOLE: f32 = (1 << 23) as f32;
    let (simd, tiny) = (x.1, x.all(f32::MIN_POSITIVE));
    let normal = x.if_at_most(tiny, x * x.all(WHOLE), x);
    // This splits it into a power of two and a factor within the root of two of 1.
    let shifted = simd.add_u32s(normal.bits(), simd.splat_u32s(1f32.to_bits() - LOWEST));
    let biased = simd.or_u32s(simd.wrapping_dyn_shr_u32s(shifted, simd.splat_u32s(23)), x.all(WHOLE).bits());
    let power = x.with_bits(biased) - x.if_at_most(tiny, x.all(WHOLE + 150.0), x.all(WHOLE + 127.0));
    let factor = x.with_bits(simd.add_u32s(simd.and_u32s(shifted, simd.splat_u32s(FRACTION)), simd.splat_u32s(LOWEST)));
    let finite = power.mul_add(x.all(LN_2), log_ratio((factor - x.all(1.0)) / (factor + x.all(1.0))));
    let at_most_zero = x.all(0.0).if_at_most(x, x.all(f32::NEG_INFINITY), x.all(f32::NAN));
    x.if_at_most(x.all(0.0), at_most_zero, x.if_at_most(x.all(f32::MAX), finite, x))
}

#[inline(always)]
fn sigmoid<S: Simd>(x: Floats<S>) -> Floats<S> {
    let (decayed, one) = (x.decayed(), x.all(1.0));
    x.if_at_most(x.all(0.0), decayed, one) / (one + decayed)
}

#[inline(always)]
fn softplus<S: Simd>(x: Floats<S>) -> Floats<S> {
    let decayed = x.decayed();
    x.if_at_most(x.all(0.0), x.all(0.0), x) + log_ratio(decayed / (decayed + x.all(2.0)))
}

#[inline(always)]
fn tanh<S: Simd>(x: Floats<S>) -> Floats<S> {
    let (decayed, one) = ((x + x).decayed(), x.all(1.0));
    let near_zero = x * (x * x).polynomial([-17.0 / 315.0, 2.0 / 15.0, -1.0 / 3.0, 1.0]);
    abs(x).if_at_most(x.all(0.2), near_zero, ((one - decayed) / (one + decayed)).flipped(x.bits()))
}

/// Abramowitz and Stegun's formula 7.1.26, and near 0 the series.
#[inline(always)]
fn erf<S: Simd>(x: Floats<S>) -> Floats<S> {
    let (size, square, one) = (abs(x), x * x, x.all(1.0));
    let series = square.polynomial([-1.0 / 1320.0, 1.0 / 216.0, -1.0 / 42.0, 0.1, -1.0 / 3.0, 1.0]);
    let ratio = one / size.mul_add(x.all(0.327_591_1), one);
    let rest = ratio.polynomial([1.061_405_4, -1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6, 0.0]);
    let near_zero = x * series * x.all(std::f32::consts::FRAC_2_SQRT_PI);
    size.if_at_most(x.all(0.5), near_zero, (one - rest * square.decayed()).flipped(x.bits()))
}

/// `sin(x + offset * π)` for an offset of 0 or a half. Large arguments go to `exact`.
#[inline(always)]
fn wave<S: Simd>(x: Floats<S>, offset: f32, exact: fn(f32) -> f32) -> Floats<S> {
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
    let (square, odd) = (rest * rest, x.1.wrapping_dyn_shl_u32s(rounded.bits(), x.1.splat_u32s(31)));
    let near = (rest * square).mul_add(square.polynomial(series), rest).flipped(odd);
    if abs(x).if_at_most(x.all(LARGE), x.all(0.0), x.all(1.0)).sum() == 0.0 {
        return near;
    }
    std::hint::cold_path();
    abs(x).if_at_most(x.all(LARGE), near, x.map(|_, x| exact(x)))
}

#[inline(always)]
fn sin<S: Simd>(x: Floats<S>) -> Floats<S> {
    wave(x, 0.0, f32::sin)
}

#[inline(always)]
fn cos<S: Simd>(x: Floats<S>) -> Floats<S> {
    wave(x, 0.5, f32::cos)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<S: Simd>(simd: S) {
        type Pair<S> = (&'static str, fn(Floats<S>) -> Floats<S>, fn(Vector<f64, S>) -> Vector<f64, S>);
        macro_rules! pairs {
            ($($name:ident)*) => { [$((stringify!($name), Vector::$name, Vector::$name)),*] };
        }
        let pairs: [Pair<S>; 10] = pairs!(exp ln sin cos tanh sigmoid softplus erf sqrt abs);
        let everywhere = (0..=u32::MAX).step_by(65_521).map(f32::from_bits);
        let special = [0.0, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, 88.7, 88.73];
        for x in everywhere.chain((-9000..9000).map(|step| step as f32 / 100.0)).chain(special) {
            for (name, quick, exact) in pairs {
                let (mut found, mut expected) = ([0.0], [0.0]);
                quick(Vector::splat(simd, x)).store(&mut found);
                exact(Vector::splat(simd, x.into())).store(&mut expected);
                let (found, expected) = (found[0], expected[0] as f32);
                let floor = if matches!(name, "sin" | "cos") { 1e-10 } else { 2.0 * f32::MIN_POSITIVE };
                let agrees = found == expected || found.is_nan() && expected.is_nan();
                assert!(agrees || (found - expected).abs() <= 1e-6 * expected.abs() + floor, "{name}({x}) is {found}");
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
