//! The backend extension: one trait that each Burn backend implements, and the routing to it.
//!
//! Burn's `backend_extension` macro routes a fixed number of tensors and panics on other backends.
//! Kernels take lists and must fail with an error, so the routing is written out.

use burn::{
    backend::{
        Backend, BackendTensor, DispatchAutodiffContext, DispatchTensor, DispatchTensorKind, TensorMetadata,
        tensor::FloatTensor,
    },
    tensor::{DType, Device, Shape},
};

use crate::{DynTensor, Error, Result, index::Adjacency, kernel::Kernel};

/// What a kernel is to write.
#[derive(Debug, Clone)]
pub(crate) struct Output {
    pub shape: Shape,
    pub dtype: DType,
}

impl Output {
    pub fn new(shape: &[usize], dtype: DType) -> Self {
        Self { shape: shape.to_vec().into(), dtype }
    }

    pub fn like(tensor: &DynTensor) -> Self {
        Self { shape: tensor.0.shape(), dtype: tensor.dtype() }
    }

    pub fn rows(&self) -> usize {
        self.shape[0]
    }

    pub fn width(&self) -> usize {
        self.shape[1..].iter().product()
    }
}

/// A backend that runs the kernels.
pub(crate) trait Kernels: Backend {
    fn launch(kernel: Kernel, inputs: Vec<FloatTensor<Self>>, outputs: &[Output]) -> Vec<FloatTensor<Self>>;
}

/// Evaluates `$body` with `$backend` naming the backend of `$kind`, and `$variant!` its variant of
/// `DispatchTensorKind`.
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
pub(crate) use on_backend;

pub(crate) fn unsupported(tensor: &DynTensor) -> Error {
    Error::Device {
        device: format!("{:?}", tensor.device()),
        reason: "this build has no kernels for it; see the features `ndarray`, `wgpu` and `cuda` of embergraph".into(),
    }
}

/// Checks that `device` can hold and compute with `elements` values of `dtype` in one buffer.
pub(crate) fn check_storage(device: &Device, dtype: DType, elements: usize) -> Result<()> {
    if !dtype.is_bool() && !device.supports_dtype(dtype) {
        return Err(Error::UnsupportedDtype { device: format!("{device:?}"), dtype });
    }
    let bytes = (elements as u64).saturating_mul(dtype.size() as u64);
    #[cfg(feature = "gpu")]
    let limit = crate::gpu::buffer_limit(device, dtype).unwrap_or(isize::MAX as u64);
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
        return Err(Error::setting("the number of a tensor's axes", rank, "from 1 to 32"));
    }
    #[cfg(feature = "ndarray")]
    #[allow(deprecated)]
    if rank > 6 && *_device == Device::ndarray() {
        return Err(Error::TooMany { what: "axes of a tensor on ndarray", count: rank, limit: 6 });
    }
    Ok(())
}

/// Runs a kernel on float tensors of one device that are outside the autodiff graph.
pub(crate) fn launch<const N: usize>(
    kernel: Kernel,
    inputs: Vec<DynTensor>,
    outputs: [Output; N],
) -> Result<[DynTensor; N]> {
    let device = inputs[0].device();
    for output in &outputs {
        check_storage(&device, output.dtype, output.rows().saturating_mul(output.width()))?;
    }
    let nothing_to_read = inputs.iter().any(|input| input.elements() == 0)
        || kernel.adjacency().is_some_and(|rows| rows.num_edges() == 0);
    if nothing_to_read || outputs[0].shape.num_elements() == 0 {
        return Ok(outputs.map(|output| inputs[0].full_like(&output.shape, 0.0)));
    }
    #[cfg(feature = "gpu")]
    crate::gpu::check_launch(&device, &kernel, &inputs)?;

    let results: Vec<DispatchTensorKind> = on_backend!(
        &inputs[0].0.kind,
        |B, Variant| {
            let unwrap = |input: DynTensor| match input.0.kind {
                Variant(BackendTensor::Float(primitive)) => primitive,
                _ => unreachable!("the operands were checked to be floats on one device"),
            };
            let results = B::launch(kernel, inputs.into_iter().map(unwrap).collect(), &outputs);
            results.into_iter().map(|result| Variant(BackendTensor::Float(result))).collect()
        },
        return Err(unsupported(&inputs[0]))
    );
    let mut results = results.into_iter();
    Ok(std::array::from_fn(|_| {
        let kind = results.next().expect("a kernel fills each of its outputs");
        DynTensor(DispatchTensor { kind, autodiff: DispatchAutodiffContext::Disabled })
    }))
}

/// Runs a kernel with one output, in the dtype of the first input.
pub(crate) fn run(kernel: Kernel, inputs: Vec<DynTensor>, shape: &[usize]) -> Result<DynTensor> {
    let output = Output::new(shape, inputs[0].dtype());
    launch(kernel, inputs, [output]).map(|[result]| result)
}

pub(crate) fn is_on_gpu(_tensor: &DynTensor) -> bool {
    #[cfg(feature = "gpu")]
    if let DispatchTensorKind::Cube(_) = _tensor.0.kind {
        return true;
    }
    false
}

/// Reads back the edge that each of the `winners` of a reduction over `rows` stands for. What a row
/// without edges has is unspecified.
pub(crate) fn winning_edges(rows: &Adjacency, winners: DynTensor) -> Vec<u32> {
    if rows.num_edges() == 0 || winners.elements() == 0 {
        return vec![0; winners.elements()];
    }
    #[cfg(feature = "gpu")]
    if is_on_gpu(&winners) {
        return crate::gpu::winning_edges(&winners.into_data());
    }
    crate::cpu::winning_edges(rows, &winners.into_data())
}
