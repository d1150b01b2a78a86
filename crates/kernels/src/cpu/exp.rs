//! The exponential of each lane, for arguments up to 0.

use pulp::Simd;

use super::{
    lanes::Floats,
    simd::{Real, Vector},
};

impl<T: Real, S: Simd> Vector<T, S> {
    /// `exp` for arguments up to 0.
    #[inline(always)]
    pub fn exp_nonpositive(self) -> Self {
        match size_of::<T>() {
            4 => of_f32(Floats::of([self])).vectors()[0],
            _ => self.map(|_, value| value.exp()),
        }
    }
}

/// [`Vector::exp_nonpositive`] of one number, for loops that the compiler vectorises.
#[inline(always)]
pub(super) fn exp_nonpositive<T: Real>(x: T) -> T {
    Vector::splat(pulp::Scalar::new(), x).exp_nonpositive().sum()
}

/// `2^n` times a Taylor polynomial of the remainder. Results below the normal range are 0, and 88 is the most that it takes.
///
/// It is spelled out in vectors, because the compiler leaves a function of single lanes partly scalar.
#[inline(always)]
pub(super) fn of_f32<S: Simd, const K: usize>(x: Floats<S, K>) -> Floats<S, K> {
    // Adding this rounds to an integer, and leaves it in the low bits with the exponent's bias.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    // ln 2 in two parts, so that `n * LN_2_HIGH` is exact.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    const LOWEST: f32 = -87.25;
    let shifted = x.mul_add(x.all(std::f32::consts::LOG2_E), x.all(ROUNDER));
    let n = shifted - x.all(ROUNDER);
    let remainder = n.mul_add(x.all(-LN_2_LOW), n.mul_add(x.all(-LN_2_HIGH), x));
    let series = remainder.polynomial([1.0 / 5040.0, 1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0]);
    x.if_at_most(x.all(LOWEST), x.all(0.0), series * shifted.shifted_left(23))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check<S: Simd>(simd: S) {
        let exp = |x: f32| {
            let mut first = [0.0];
            Vector::splat(simd, x).exp_nonpositive().store(&mut first);
            first[0]
        };
        for step in 0..=870_000 {
            let x = step as f32 / -10_000.0;
            let exact = f64::from(x).exp();
            assert!((f64::from(exp(x)) - exact).abs() <= 2e-7 * exact, "exp({x})");
        }
        assert_eq!([exp(0.0), exp(-1e30), exp(f32::NEG_INFINITY)], [1.0, 0.0, 0.0]);
        assert!(exp(f32::NAN).is_nan());
    }

    #[test]
    fn exp_is_within_a_few_roundings() {
        check(pulp::Scalar::new());
        #[cfg(target_arch = "x86_64")]
        if let Some(simd) = pulp::x86::V3::try_new() {
            check(simd);
        }
    }
}
