//! The number formats that a network can compute in.

use std::str::FromStr;

use burn::tensor::{DType, Device, Tensor};
use embergraph_error::{Error, Result};
use embergraph_kernels::{has_tf32, ops::with_tf32};
use embergraph_tensor::DynTensor;

/// What a network computes in. Its weights, their updates and all sums are f32 in each.
///
/// A saved model predicts in the same on a device that has it, and else in f32.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Precision {
    /// Full precision.
    #[default]
    F32,
    /// Matrix products round their factors to three digits, on an NVIDIA GPU's tensor cores.
    Tf32,
    /// The rows between layers and their gradients are bf16, which has half the size and two or three digits.
    Bf16,
}

impl FromStr for Precision {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::ALL.iter().copied().find(|kind| kind.name().eq_ignore_ascii_case(name));
        known.ok_or_else(|| Error::setting("the precision", name, "f32, tf32 or bf16"))
    }
}

impl Precision {
    /// Each of them.
    pub const ALL: &[Self] = &[Self::F32, Self::Tf32, Self::Bf16];

    /// What `--precision` and `parse` take.
    pub fn name(self) -> &'static str {
        ["f32", "tf32", "bf16"][self as usize]
    }

    pub(crate) fn is_full(&self) -> bool {
        *self == Self::F32
    }

    fn is_on(self, device: &Device) -> bool {
        match self {
            Self::F32 => true,
            Self::Tf32 => has_tf32(device),
            Self::Bf16 => device.supports_dtype(DType::BF16),
        }
    }

    pub(crate) fn check(self, device: &Device) -> Result<()> {
        let needed = "one that the device has: cpu has bf16, and cuda from Ampere on both tf32 and bf16";
        if self.is_on(device) { Ok(()) } else { Err(Error::setting("the precision", self.name(), needed)) }
    }

    /// Runs `forward`, and tells it whether rows are to be bf16.
    pub(crate) fn around<T>(self, device: &Device, forward: impl FnOnce(bool) -> T) -> T {
        match self {
            Self::Tf32 => with_tf32(|| forward(false)),
            _ => forward(self == Self::Bf16 && self.is_on(device)),
        }
    }
}

/// Unlike Burn's, it takes an empty tensor.
pub(crate) fn cast<const D: usize>(x: Tensor<D>, dtype: DType) -> Result<Tensor<D>> {
    DynTensor::from(x).cast(dtype)?.typed()
}

/// `x` out of bf16.
pub(crate) fn widened(x: Tensor<2>) -> Result<Tensor<2>> {
    if x.dtype() == DType::BF16 { cast(x, DType::F32) } else { Ok(x) }
}
