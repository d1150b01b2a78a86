//! From a tensor to the backend, and to the kind of operation, that it needs.

use burn::tensor::Device;
use embergraph_error::Error;

/// Evaluates `$body` with `$backend` naming the backend of `$kind`, and `$variant!` its variant of
/// `DispatchTensorKind`. The features `ndarray` and `gpu` are those of the crate that calls it.
#[macro_export]
macro_rules! on_backend {
    ($kind:expr, |$backend:ident, $variant:ident| $body:expr, $otherwise:expr) => {{
        #[allow(deprecated, unreachable_patterns, unused_imports)]
        match $kind {
            DispatchTensorKind::Flex(_) => {
                use burn::backend::{DispatchTensorKind::Flex as $variant, Flex as $backend};
                $body
            }
            #[cfg(feature = "ndarray")]
            DispatchTensorKind::NdArray(_) => {
                use burn::backend::{DispatchTensorKind::NdArray as $variant, NdArray as $backend};
                $body
            }
            #[cfg(feature = "gpu")]
            DispatchTensorKind::Cube(_) => {
                use burn::backend::{Cube as $backend, DispatchTensorKind::Cube as $variant};
                $body
            }
            _ => $otherwise,
        }
    }};
}

/// Picks Burn's float, int or bool version of an operation.
macro_rules! by_kind {
    ($dtype:expr, [$float:ident, $int:ident, $bool:ident]($($arg:expr),*)) => {
        DynTensor(match $dtype {
            DType::Bool(_) => Dispatch::$bool($($arg),*),
            dtype if dtype.is_int() || dtype.is_uint() => Dispatch::$int($($arg),*),
            _ => Dispatch::$float($($arg),*),
        })
    };
}
pub(crate) use by_kind;

/// The error for a backend that [`on_backend`] does not list.
pub fn unsupported(device: &Device) -> Error {
    Error::Device {
        device: format!("{device:?}"),
        reason: "this build has no kernels for it; see the features `ndarray`, `wgpu` and `cuda` of embergraph".into(),
    }
}
