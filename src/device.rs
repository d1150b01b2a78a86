//! The devices by name, and opening one.

use std::{fmt, str::FromStr};

use burn::tensor::Device;
use embergraph_error::{Error, Result};

/// A kind of device, whether or not this build includes it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DeviceName {
    /// The processor, through Burn's Flex backend.
    Cpu,
    /// The processor, through Burn's ndarray backend. Needs the feature `ndarray`.
    Ndarray,
    /// The default Vulkan, Metal or DX12 adapter. Needs the feature `wgpu`.
    Wgpu,
    /// The first NVIDIA GPU. Needs the feature `cuda`.
    Cuda,
}

const DEVICES: [(DeviceName, &str, bool); 4] = [
    (DeviceName::Cpu, "cpu", true),
    (DeviceName::Ndarray, "ndarray", cfg!(feature = "ndarray")),
    (DeviceName::Wgpu, "wgpu", cfg!(feature = "wgpu")),
    (DeviceName::Cuda, "cuda", cfg!(feature = "cuda")),
];

impl DeviceName {
    /// The kinds that this build includes.
    pub fn compiled() -> impl Iterator<Item = Self> {
        DEVICES.into_iter().filter_map(|(name, _, compiled)| compiled.then_some(name))
    }
}

impl fmt::Display for DeviceName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(DEVICES[*self as usize].1)
    }
}

impl FromStr for DeviceName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let known = DEVICES.into_iter().find(|(_, word, _)| word.eq_ignore_ascii_case(text));
        known.map(|(name, ..)| name).ok_or_else(|| Error::setting("the device", text, "cpu, ndarray, wgpu or cuda"))
    }
}

/// Opens a device, or says why it cannot be used.
///
/// Burn's own constructors always succeed, and a missing driver then panics at the first tensor.
///
/// # Errors
/// [`Device`](embergraph_error::Error::Device) for a missing feature, driver or adapter.
pub fn open_device(name: DeviceName) -> Result<Device> {
    open(name, None)
}

/// [`open_device`] for one of several GPUs, counted from 0. Past the last, `index` starts again, so the ranks of one
/// machine can each pass their number.
///
/// # Errors
/// Those of [`open_device`].
pub fn open_device_at(name: DeviceName, index: usize) -> Result<Device> {
    open(name, Some(index))
}

/// The name of `device`, if it is a wgpu adapter that runs on the processor, far slower than [`DeviceName::Cpu`].
#[allow(unused_variables, reason = "only wgpu has such adapters")]
pub fn software_adapter(device: &Device) -> Option<String> {
    #[cfg(feature = "wgpu")]
    return embergraph_kernels::software_adapter(device);
    #[cfg(not(feature = "wgpu"))]
    None
}

#[allow(unused_variables, reason = "only GPUs are numbered")]
fn open(name: DeviceName, index: Option<usize>) -> Result<Device> {
    let opened = match name {
        DeviceName::Cpu => Ok(Device::flex()),
        #[cfg(feature = "ndarray")]
        #[allow(deprecated)]
        DeviceName::Ndarray => Ok(Device::ndarray()),
        #[cfg(feature = "wgpu")]
        DeviceName::Wgpu => embergraph_kernels::open_wgpu(index),
        #[cfg(feature = "cuda")]
        DeviceName::Cuda => embergraph_kernels::open_cuda(index.unwrap_or(0)),
        #[allow(unreachable_patterns, reason = "it is reached unless every feature is on")]
        _ => Err(format!("this build lacks it; build with `--features {name}`")),
    };
    opened.map_err(|reason| Error::Device { device: name.to_string(), reason })
}
