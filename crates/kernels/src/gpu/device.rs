//! What the kernels need of a GPU.

use burn::{
    backend::DispatchDevice,
    tensor::{DType, Device},
};
#[cfg(feature = "wgpu")]
use cubecl::device::WgpuDeviceKind;
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, check_storage};

use super::{buffer::GROUP, layout::pieces_of, walk};
use crate::{
    Topology,
    kernel::{Kernel, Output},
};

/// The most that a kernel needs to bind, its scalars included.
const BINDINGS: u32 = 9;

fn usable(device: cubecl::Device) -> std::result::Result<Device, String> {
    let client = device.client();
    let hardware = &client.properties().hardware;
    match (hardware.max_bindings, hardware.max_units_per_cube.min(hardware.max_cube_dim.0) as usize) {
        (found @ ..BINDINGS, _) => Err(format!("it binds {found} buffers to a kernel, and {BINDINGS} are needed")),
        (_, found @ ..GROUP) => Err(format!("it has {found} threads in a workgroup, and {GROUP} are needed")),
        _ => Ok(Device::new(DispatchDevice::Cube(device))),
    }
}

/// One of the devices that `open` gives by their numbers. Past the last, `index` starts again.
fn in_turn<E>(index: usize, open: impl Fn(usize) -> std::result::Result<cubecl::Device, E>) -> Option<cubecl::Device> {
    let found = Vec::from_iter((0..=index).map_while(|number| open(number).ok()));
    found.get(index.checked_rem(found.len())?).cloned()
}

/// A discrete GPU, or without `index` or such a GPU the default adapter, if the kernels can run on it. Or else why not.
#[cfg(feature = "wgpu")]
pub fn open_wgpu(index: Option<usize>) -> std::result::Result<Device, String> {
    let chosen =
        index.and_then(|index| in_turn(index, |number| cubecl::Device::wgpu(WgpuDeviceKind::DiscreteGpu(number))));
    let found = chosen.or_else(|| cubecl::Device::wgpu(Default::default()).ok());
    usable(found.ok_or("no Vulkan, Metal or DX12 adapter was found")?)
}

/// The name of `device`, if it is an adapter that runs on the processor.
#[cfg(feature = "wgpu")]
pub fn software_adapter(device: &Device) -> Option<String> {
    let DispatchDevice::Cube(own) = device.as_dispatch() else { return None };
    let name = |device: &cubecl::Device| device.client().properties().identity.name.clone();
    Some(name(&cubecl::Device::wgpu(WgpuDeviceKind::Cpu).ok()?)).filter(|software| *software == name(own))
}

/// An NVIDIA GPU, if the kernels can be compiled for it and run on it, or else why not.
#[cfg(feature = "cuda")]
pub fn open_cuda(index: usize) -> std::result::Result<Device, String> {
    let device = in_turn(index, cubecl::Device::cuda).ok_or("no NVIDIA driver with a GPU was found")?;
    // SAFETY: this only tries to open the library.
    if !unsafe { cudarc::nvrtc::sys::is_culib_present() } {
        return Err("the NVRTC library of the CUDA toolkit was not found".into());
    }
    if !cubecl::cuda::install::cuda_path().is_some_and(|path| path.join("include/cuda_runtime.h").exists()) {
        return Err("the headers of the CUDA toolkit were not found; set CUDA_PATH".into());
    }
    usable(device)
}

/// Checks that the device can hold the kernel's index and scratch buffers.
pub(crate) fn check_launch(device: &Device, kernel: &Kernel, inputs: &[DynTensor], outputs: &[Output]) -> Result<()> {
    let DispatchDevice::Cube(_) = device.as_dispatch() else { return Ok(()) };
    if let Kernel::SparseProduct(patterns) = kernel {
        let words = |pattern: &Topology| pattern.num_src().max(pattern.num_dst()) + 1 + 2 * pattern.num_edges();
        return patterns.iter().try_for_each(|pattern| check_storage(device, DType::U32, words(pattern)));
    }
    if let Kernel::BlockProducts(products) = kernel {
        return check_storage(device, DType::U32, products.sums.words.len());
    }
    if let Kernel::Walk(topology, pass) = kernel {
        return walk::check(device, topology, pass, inputs, outputs);
    }
    let Some(rows) = kernel.adjacency() else { return Ok(()) };
    let pieces = pieces_of(rows);
    let scratch_rows = match kernel {
        Kernel::Softmax { .. } => 4 * rows.num_rows().max(pieces.partial),
        Kernel::Attention(_) => 4 * pieces.partial,
        Kernel::AttentionGrad { .. } => pieces.partial + pieces.whole,
        _ => pieces.partial,
    };
    check_storage(device, DType::U32, pieces.records.as_flattened().len() + 2 * rows.num_edges())?;
    check_storage(device, inputs[0].accumulator(), scratch_rows * inputs[0].width())
}
