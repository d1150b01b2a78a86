//! Several vectors of f32 that take each step of a long formula side by side.
//!
//! One vector's steps wait for each other, and the processor does not look far enough ahead to start on the next.

use std::ops::{Add, Div, Mul, Sub};

use pulp::Simd;

use super::simd::{Real, Vector};

#[derive(Clone, Copy)]
pub(super) struct Floats<S: Simd, const K: usize>(pub [S::f32s; K], pub S);

const SIGN: u32 = 1 << 31;

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx")]
#[inline]
fn together(vectors: &mut [[f32; 8]; 4]) {
    let [mut a, mut b, mut c, mut d] = pulp::cast::<_, [std::arch::x86_64::__m256; 4]>(*vectors);
    // SAFETY: there is no instruction in it.
    unsafe {
        std::arch::asm!(
            "/* {} {} {} {} */", inout(ymm_reg) a, inout(ymm_reg) b, inout(ymm_reg) c, inout(ymm_reg) d,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    *vectors = pulp::cast([a, b, c, d]);
}

/// The value of `$body` for each `$k`, where `$simd` is that of `$like`.
macro_rules! side_by_side {
    ($like:expr, |$simd:ident, $k:ident| $body:expr) => {{
        let Floats(mut registers, $simd) = $like;
        #[allow(clippy::needless_range_loop, reason = "the body indexes other arrays")]
        for $k in 0..K {
            registers[$k] = $body;
        }
        Floats(registers, $simd)
    }};
}

macro_rules! operators {
    ($($name:ident $method:ident $instruction:ident),*) => {$(
        impl<S: Simd, const K: usize> $name for Floats<S, K> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, rhs: Self) -> Self {
                side_by_side!(self, |simd, k| simd.$instruction(self.0[k], rhs.0[k]))
            }
        }
    )*};
}
operators!(Add add add_f32s, Sub sub sub_f32s, Mul mul mul_f32s, Div div div_f32s);

macro_rules! on_bits {
    ($($method:ident $instruction:ident),*) => {
        impl<S: Simd, const K: usize> Floats<S, K> {$(
            #[inline(always)]
            pub fn $method(self, bits: u32) -> Self {
                side_by_side!(self, |simd, k| {
                    simd.transmute_f32s_u32s(simd.$instruction(simd.transmute_u32s_f32s(self.0[k]), simd.splat_u32s(bits)))
                })
            }
        )*}
    };
}
on_bits!(and and_u32s, or or_u32s, plus_bits add_u32s, shifted_left wrapping_dyn_shl_u32s, shifted_right wrapping_dyn_shr_u32s);

impl<S: Simd, const K: usize> Floats<S, K> {
    /// `T` must be f32, here and in [`Self::vectors`].
    #[inline(always)]
    pub fn of<T: Real>(vectors: [Vector<T, S>; K]) -> Self {
        let simd = vectors[0].1;
        side_by_side!(Self([simd.splat_f32s(0.0); K], simd), |simd, k| bytemuck::cast(vectors[k].0))
    }

    #[inline(always)]
    pub fn vectors<T: Real>(self) -> [Vector<T, S>; K] {
        let mut vectors = [Vector::zero(self.1); K];
        for (vector, register) in vectors.iter_mut().zip(self.0) {
            vector.0 = bytemuck::cast(register);
        }
        vectors
    }

    #[inline(always)]
    pub fn all(self, value: f32) -> Self {
        Self([self.1.splat_f32s(value); K], self.1)
    }

    /// `self * factor + addend`
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        side_by_side!(self, |simd, k| simd.mul_add_e_f32s(self.0[k], factor.0[k], addend.0[k])).in_step()
    }

    /// With few registers, the compiler would otherwise finish one vector before it starts on the next.
    #[inline(always)]
    fn in_step(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if K == 4 && size_of::<S::f32s>() == 32 {
            let mut registers = self.0;
            let vectors = &mut bytemuck::cast_slice_mut(&mut registers)[0];
            // SAFETY: only AVX2 has vectors of this size.
            unsafe { together(vectors) };
            return Self(registers, self.1);
        }
        self
    }

    /// As [`Vector::if_at_most`].
    #[inline(always)]
    pub fn if_at_most(self, bound: Self, then: Self, otherwise: Self) -> Self {
        side_by_side!(self, |simd, k| f32::if_at_most(simd, [self.0[k], bound.0[k], then.0[k], otherwise.0[k]]))
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        side_by_side!(self, |simd, k| simd.sqrt_f32s(self.0[k]))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.and(!SIGN)
    }

    /// `-|self|`
    #[inline(always)]
    pub fn negative(self) -> Self {
        self.or(SIGN)
    }

    /// Negated where the highest bit of `signs` is set.
    #[inline(always)]
    pub fn flipped(self, signs: Self) -> Self {
        let signs = signs.and(SIGN);
        side_by_side!(self, |simd, k| simd.xor_f32s(self.0[k], signs.0[k]))
    }

    /// The coefficients begin with the highest.
    #[inline(always)]
    pub fn polynomial<const N: usize>(self, coefficients: [f32; N]) -> Self {
        let mut sum = self.all(coefficients[0]);
        for coefficient in &coefficients[1..] {
            sum = sum.mul_add(self, self.all(*coefficient));
        }
        sum
    }

    /// The sum of all lanes.
    #[inline(always)]
    pub fn sum(self) -> f32 {
        let mut total = self.0[0];
        for register in &self.0[1..] {
            total = self.1.add_f32s(total, *register);
        }
        self.1.reduce_sum_f32s(total)
    }

    /// One lane at a time.
    #[inline(always)]
    pub fn map(mut self, function: fn(f32) -> f32) -> Self {
        bytemuck::cast_slice_mut(&mut self.0).iter_mut().for_each(|lane| *lane = function(*lane));
        self
    }
}
