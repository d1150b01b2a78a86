//! A vector of f32 or f64 in the widest registers that the processor has.
//!
//! Everything here is inlined: only code inside pulp's dispatch gets the wide instructions.

use std::ops::{Add, AddAssign, Div, Mul, Sub};

use bytemuck::Pod;
use pulp::Simd;

use crate::Binary;

/// The most vectors of one row that are summed in registers at once.
pub(super) const TILE: usize = 8;

/// The elements of the widest vector.
pub(super) const WIDEST: usize = 16;

/// Evaluates `$body` with the constant `$k` as the vectors to take next, of `$left` that remain in a row.
macro_rules! with_vectors {
    ($left:expr, $k:ident => $body:expr) => {
        with_vectors!($left, $k => $body; 1 => 1, 2 => 2, 3 => 3, 4 | 7 => 4, 5 => 5, 6 => 6, _ => super::simd::TILE)
    };
    ($left:expr, $k:ident => $body:expr; $($when:pat => $count:expr),*) => {
        match $left {
            $($when => {
                const $k: usize = $count;
                $body
            })*
        }
    };
}

/// Runs `work`, which must be `#[inline(always)]`, with the instructions of `simd`, from a function that is not inlined.
/// Given to pulp directly, a closure is taken for `FnMut` and called through a shim that lacks them.
#[inline(always)]
pub(super) fn vectorized<S: Simd>(simd: S, work: impl FnOnce()) {
    simd.vectorize(work)
}

/// The types that the kernels compute in.
pub(super) trait Real: num_traits::Float + burn::tensor::Element + Pod + AddAssign + Send + Sync {
    type Register<S: Simd>: Pod;

    fn of(value: f64) -> Self;
    fn widened(self) -> f64;
    /// An index carried in the bits of a float, which selects and stores leave as they are.
    fn from_index(index: usize) -> Self;
    fn to_index(self) -> usize;
    fn splat<S: Simd>(simd: S, value: Self) -> Self::Register<S>;
    fn load_partial<S: Simd>(simd: S, values: &[Self]) -> Self::Register<S>;
    fn binary<S: Simd>(simd: S, op: Binary, lhs: Self::Register<S>, rhs: Self::Register<S>) -> Self::Register<S>;
    fn multiply_add<S: Simd>(simd: S, operands: [Self::Register<S>; 3]) -> Self::Register<S>;
    fn if_at_most<S: Simd>(simd: S, operands: [Self::Register<S>; 4]) -> Self::Register<S>;
    fn if_equal<S: Simd>(simd: S, operands: [Self::Register<S>; 4]) -> Self::Register<S>;
    fn sum<S: Simd>(simd: S, register: Self::Register<S>) -> Self;
}

macro_rules! real {
    ($float:ty, $register:ident,  $splat:ident, $load:ident, $add:ident, $sub:ident,
     $mul:ident, $div:ident, $fma:ident, $at_most:ident, $equal:ident, $select:ident, $sum:ident) => {
        impl Real for $float {
            type Register<S: Simd> = S::$register;

            #[inline(always)]
            fn of(value: f64) -> Self {
                value as Self
            }
            #[inline(always)]
            fn widened(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn from_index(index: usize) -> Self {
                Self::from_bits(index as _)
            }
            #[inline(always)]
            fn to_index(self) -> usize {
                self.to_bits() as usize
            }
            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: Self) -> S::$register {
                simd.$splat(value)
            }
            #[inline(always)]
            fn load_partial<S: Simd>(simd: S, values: &[Self]) -> S::$register {
                simd.$load(values)
            }
            #[inline(always)]
            fn binary<S: Simd>(simd: S, op: Binary, lhs: S::$register, rhs: S::$register) -> S::$register {
                match op {
                    Binary::Add => simd.$add(lhs, rhs),
                    Binary::Sub => simd.$sub(lhs, rhs),
                    Binary::Mul | Binary::Dot => simd.$mul(lhs, rhs),
                    Binary::Div => simd.$div(lhs, rhs),
                }
            }
            #[inline(always)]
            fn multiply_add<S: Simd>(simd: S, [a, b, c]: [S::$register; 3]) -> S::$register {
                simd.$fma(a, b, c)
            }
            #[inline(always)]
            fn if_at_most<S: Simd>(simd: S, [a, b, then, otherwise]: [S::$register; 4]) -> S::$register {
                simd.$select(simd.$at_most(a, b), then, otherwise)
            }
            #[inline(always)]
            fn if_equal<S: Simd>(simd: S, [a, b, then, otherwise]: [S::$register; 4]) -> S::$register {
                simd.$select(simd.$equal(a, b), then, otherwise)
            }
            #[inline(always)]
            fn sum<S: Simd>(simd: S, register: S::$register) -> Self {
                simd.$sum(register)
            }
        }
    };
}

real! { f32, f32s, splat_f32s, partial_load_f32s, add_f32s, sub_f32s,
mul_f32s, div_f32s, mul_add_e_f32s, less_than_or_equal_f32s, equal_f32s, select_f32s, reduce_sum_f32s }
real! { f64, f64s, splat_f64s, partial_load_f64s, add_f64s, sub_f64s,
mul_f64s, div_f64s, mul_add_e_f64s, less_than_or_equal_f64s, equal_f64s, select_f64s, reduce_sum_f64s }

#[derive(Clone, Copy)]
pub(super) struct Vector<T: Real, S: Simd>(pub T::Register<S>, pub S);

impl<T: Real, S: Simd> Vector<T, S> {
    pub const LANES: usize = size_of::<T::Register<S>>() / size_of::<T>();

    #[inline(always)]
    pub fn splat(simd: S, value: T) -> Self {
        Self(T::splat(simd, value), simd)
    }

    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self::splat(simd, T::zero())
    }

    /// The elements from `start` on, with zeros past the end of `data`. Lanes past the end of a row
    /// hold the next row, which costs less than masking them; callers do not store those lanes.
    #[inline(always)]
    pub fn load(simd: S, data: &[T], start: usize) -> Self {
        let [vector] = Self::load_many(simd, data, start);
        vector
    }

    /// `K` consecutive vectors, each of which starts inside `data`.
    #[inline(always)]
    pub fn load_many<const K: usize>(simd: S, data: &[T], start: usize) -> [Self; K] {
        if start < data.len().saturating_sub(K * Self::LANES - 1) {
            // SAFETY: the range was checked just above.
            return unsafe { Self::load_unchecked(simd, data, start) };
        }
        std::hint::cold_path();
        let mut vectors = [Self::zero(simd); K];
        for (k, vector) in vectors.iter_mut().enumerate() {
            vector.0 = T::load_partial(simd, &data[start + k * Self::LANES..]);
        }
        vectors
    }

    /// # Safety
    /// `data` must hold `K` whole vectors from `start` on.
    #[inline(always)]
    pub unsafe fn load_unchecked<const K: usize>(simd: S, data: &[T], start: usize) -> [Self; K] {
        let mut vectors = [Self::zero(simd); K];
        for (k, vector) in vectors.iter_mut().enumerate() {
            // SAFETY: the caller vouches for the range, and a register is plain data.
            vector.0 = unsafe { data.as_ptr().add(start + k * Self::LANES).cast::<T::Register<S>>().read_unaligned() };
        }
        vectors
    }

    /// Writes as many lanes as `out` has room for.
    #[inline(always)]
    pub fn store(self, out: &mut [T]) {
        if out.len() >= Self::LANES {
            // SAFETY: there is room. Through a slice of the lanes, the register would first go to the stack.
            return unsafe { out.as_mut_ptr().cast::<T::Register<S>>().write_unaligned(self.0) };
        }
        let register = [self.0];
        let lanes: &[T] = bytemuck::cast_slice(&register);
        // In pieces of fixed lengths, because AVX2's masked store is slow on AMD's processors.
        let mut done = 0;
        for length in [8, 4, 2, 1] {
            if length < Self::LANES && out.len() & length != 0 {
                out[done..done + length].copy_from_slice(&lanes[done..done + length]);
                done += length;
            }
        }
    }

    /// Adds consecutive vectors, each of which starts inside `out`, to it.
    #[inline(always)]
    pub fn add_all<const K: usize>(vectors: [Self; K], out: &mut [T]) {
        let earlier: [_; K] = Self::load_many(vectors[0].1, out, 0);
        let mut sums = vectors;
        for k in 0..K {
            sums[k] = earlier[k] + vectors[k];
        }
        Self::store_all(sums, out);
    }

    #[inline(always)]
    pub fn store_all<const K: usize>(vectors: [Self; K], out: &mut [T]) {
        let (whole, last) = out.split_at_mut((K - 1) * Self::LANES);
        for k in 0..K - 1 {
            vectors[k].store(&mut whole[k * Self::LANES..]);
        }
        vectors[K - 1].store(last);
    }

    /// The first `count` lanes, which are at least one, and zeros in the others.
    #[inline(always)]
    pub fn first(self, count: usize) -> Self {
        let (zero, last) = (Self::zero(self.1), Self::splat(self.1, T::of((count - 1) as u32 as f64)));
        let numbers = zero.map(
            #[inline(always)]
            |lane, _| T::of(lane as f64),
        );
        numbers.if_at_most(last, self, zero)
    }

    #[inline(always)]
    pub fn apply(self, op: Binary, rhs: Self) -> Self {
        Self(T::binary(self.1, op, self.0, rhs.0), self.1)
    }

    /// `self * factor + addend`
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(T::multiply_add(self.1, [self.0, factor.0, addend.0]), self.1)
    }

    /// In each lane `then` if `self <= bound`, and `otherwise` if not or if either is NaN.
    #[inline(always)]
    pub fn if_at_most(self, bound: Self, then: Self, otherwise: Self) -> Self {
        Self(T::if_at_most(self.1, [self.0, bound.0, then.0, otherwise.0]), self.1)
    }

    #[inline(always)]
    pub fn if_equal(self, other: Self, then: Self, otherwise: Self) -> Self {
        Self(T::if_equal(self.1, [self.0, other.0, then.0, otherwise.0]), self.1)
    }

    /// A NaN may be passed over.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        other.if_at_most(self, self, other)
    }

    /// The leaky ReLU's slope in each lane.
    #[inline(always)]
    pub fn leaky_slope(self, negative_slope: T) -> Self {
        self.if_at_most(Self::zero(self.1), Self::splat(self.1, negative_slope), Self::splat(self.1, T::one()))
    }

    #[inline(always)]
    pub fn sum(self) -> T {
        T::sum(self.1, self.0)
    }

    /// Applies a branch-free function of the lane's number and value.
    #[inline(always)]
    pub fn map(self, function: impl Fn(usize, T) -> T) -> Self {
        let mut register = [self.0];
        for (lane, value) in bytemuck::cast_slice_mut(&mut register).iter_mut().enumerate() {
            *value = function(lane, *value);
        }
        Self(register[0], self.1)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<T: Real, S: Simd> $name for Vector<T, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, rhs: Self) -> Self {
                self.apply(Binary::$name, rhs)
            }
        }
    )*};
}
operators!(Add add, Sub sub, Mul mul, Div div);
