//! What a device can hold.

use std::ops::Range;

use burn::tensor::{DType, Device};
use embergraph_error::{Error, Result};

/// Kernels address elements with 32 bits, and round their thread counts up.
#[cfg(feature = "gpu")]
const ELEMENT_LIMIT: u64 = 1 << 31;

/// The bytes that one buffer of `dtype` can have, on a GPU.
#[cfg(feature = "gpu")]
fn buffer_limit(device: &Device, dtype: DType) -> Option<u64> {
    let device = device.clone().without_autodiff();
    let burn::backend::DispatchDevice::Cube(device) = device.as_dispatch() else { return None };
    Some(device.client().properties().memory.max_page_size.min(ELEMENT_LIMIT * dtype.size() as u64))
}

/// Checks that `device` can hold and compute with `elements` values of `dtype` in one buffer.
pub fn check_storage(device: &Device, dtype: DType, elements: usize) -> Result<()> {
    if !dtype.is_bool() && !device.supports_dtype(dtype) {
        return Err(Error::UnsupportedDtype { device: format!("{device:?}"), dtype });
    }
    let bytes = (elements as u64).saturating_mul(dtype.size() as u64);
    #[cfg(feature = "gpu")]
    let limit = buffer_limit(device, dtype).unwrap_or(isize::MAX as u64);
    #[cfg(not(feature = "gpu"))]
    let limit = isize::MAX as u64;
    if bytes > limit {
        return Err(Error::BufferLimit { device: format!("{device:?}"), bytes, limit });
    }
    Ok(())
}

/// The most axes of a tensor.
pub const RANK_LIMIT: usize = 32;

/// Checks that `device` can reshape to `rank` axes.
pub(crate) fn check_rank(_device: &Device, rank: usize) -> Result<()> {
    if !(1..=RANK_LIMIT).contains(&rank) {
        return Err(Error::Axes { what: "a tensor".into(), found: rank, expected: "from 1 to 32" });
    }
    #[cfg(feature = "ndarray")]
    #[allow(deprecated)]
    if rank > 6 && *_device == Device::ndarray() {
        return Err(Error::TooMany { what: "axes of a tensor on ndarray", count: rank, limit: 6 });
    }
    Ok(())
}

/// The numbers that an int dtype holds.
pub(crate) fn int_range(dtype: DType) -> Option<Range<i128>> {
    let span = 1i128 << (8 * dtype.size());
    if dtype.is_uint() { Some(0..span) } else { dtype.is_int().then_some(-span / 2..span / 2) }
}
