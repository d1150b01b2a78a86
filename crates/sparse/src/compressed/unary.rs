//! The functions that keep 0 at 0, and so keep a pattern.

use std::f64::consts::{FRAC_2_SQRT_PI, PI};

use burn::tensor::{Tensor, TensorData, activation::relu};
use embergraph_error::Result;
use embergraph_kernels::ops;
use embergraph_tensor::Unchecked;

use crate::CompressedTensor;

/// A function with `f(0) = 0`, for [`CompressedTensor::apply`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Unary {
    /// `|x|`
    Abs,
    /// The inverse sine.
    Asin,
    /// The inverse hyperbolic sine.
    Asinh,
    /// The inverse tangent.
    Atan,
    /// The inverse hyperbolic tangent.
    Atanh,
    /// Rounds up.
    Ceil,
    /// From degrees to radians.
    Deg2Rad,
    /// The error function.
    Erf,
    /// The inverse error function. It is computed on the host.
    ErfInv,
    /// `exp(x) - 1`, also for a tiny `x`.
    Expm1,
    /// Rounds down.
    Floor,
    /// `x - trunc(x)`
    Frac,
    /// `ln(1 + x)`
    Log1p,
    /// `-x`
    Neg,
    /// From radians to degrees.
    Rad2Deg,
    /// `max(x, 0)`
    Relu,
    /// Rounds to the nearest whole number, and a half to the even one.
    Round,
    /// -1, 0 or 1.
    Sign,
    /// The sine.
    Sin,
    /// The hyperbolic sine.
    Sinh,
    /// The square root.
    Sqrt,
    /// The tangent.
    Tan,
    /// The hyperbolic tangent.
    Tanh,
    /// Rounds towards 0.
    Trunc,
}

fn cosine_of_asin(x: Tensor<1>) -> Tensor<1> {
    ((x.clone().neg() + 1.0) * (x + 1.0)).sqrt()
}

/// By the tangent of half the angle, because a Vulkan driver's own `asin` may be off by 2e-4.
fn asin(x: Tensor<1>) -> Tensor<1> {
    (x.clone() / (cosine_of_asin(x) + 1.0)).atan() * 2.0
}

/// Near 0 it is `2t / (1 - t)` for `t = tanh(x / 2)`, in which nothing cancels.
fn expm1(x: Tensor<1>) -> Tensor<1> {
    let (near_zero, half) = (x.clone().abs().lower_scalar(0.5), (x.clone().clamp(-0.5, 0.5) * 0.5).tanh());
    (x.exp() - 1.0).mask_where(near_zero, half.clone() * 2.0 / (half.neg() + 1.0))
}

/// Burn's `erf` is too coarse near 1 to be inverted on the device.
fn erf_inv(x: Tensor<1>) -> Tensor<1> {
    let inverse = |x: f64| if x.abs() <= 1.0 { statrs::function::erf::erf_inv(x) } else { f64::NAN };
    let values = Vec::from_iter(x.to_data().iter().map(inverse));
    Tensor::from_data(TensorData::new(values, x.dims()), (&x.device(), x.dtype()))
}

impl Unary {
    fn of(self, x: Tensor<1>) -> Result<Tensor<1>> {
        Ok(match self {
            Self::Abs => x.abs(),
            Self::Asin => ops::with_slope(x, asin, |x, _| cosine_of_asin(x).recip())?,
            Self::Asinh => x.asinh(),
            Self::Atan => x.atan(),
            Self::Atanh => x.atanh(),
            Self::Ceil => x.ceil(),
            Self::Deg2Rad => x * (PI / 180.0),
            Self::Erf => x.erf(),
            Self::ErfInv => ops::with_slope(x, erf_inv, |_, y| y.square().exp() / FRAC_2_SQRT_PI)?,
            Self::Expm1 => ops::with_slope(x, expm1, |x, _| x.exp())?,
            Self::Floor => x.floor(),
            Self::Frac => x.clone() - x.trunc(),
            Self::Log1p => x.log1p(),
            Self::Neg => x.neg(),
            Self::Rad2Deg => x * (180.0 / PI),
            Self::Relu => relu(x),
            Self::Round => x.round(),
            Self::Sign => x.sign(),
            Self::Sin => x.sin(),
            Self::Sinh => x.sinh(),
            Self::Sqrt => x.sqrt(),
            Self::Tan => x.tan(),
            Self::Tanh => x.tanh(),
            Self::Trunc => x.trunc(),
        })
    }
}

impl CompressedTensor {
    /// `function` of each stored value. For any other function, see [`Self::with_values`].
    pub fn apply(&self, function: Unary) -> Result<Self> {
        let values = ops::check_float("a unary function", self.values.clone())?;
        if values.elements() == 0 {
            return Ok(self.clone());
        }
        let wide = values.accumulator();
        Self::new(self.grid.clone(), function.of(values.flat().cast(wide))?.cast(self.dtype()).into())
    }
}
