//! Routes a kernel to the backend of its tensors.
//!
//! Burn's `backend_extension` macro routes a fixed number of tensors and panics on other backends.
//! Kernels take lists and must fail with an error, so the routing is written out.

use burn::backend::{BackendTensor, DispatchTensorKind};
use embergraph_error::Result;
use embergraph_tensor::{DynTensor, Unchecked, check_storage, on_backend, unsupported};

use crate::{
    index::Adjacency,
    kernel::{Kernel, Kernels, Output},
};

pub(crate) fn has_nothing_to_read(kernel: &Kernel, inputs: &[DynTensor]) -> bool {
    inputs.iter().any(|input| input.elements() == 0) || kernel.adjacency().is_some_and(|rows| rows.num_edges() == 0)
}

/// Runs a kernel on float tensors of one device that are outside the autodiff graph.
pub(crate) fn launch_all(kernel: Kernel, inputs: Vec<DynTensor>, outputs: &[Output]) -> Result<Vec<DynTensor>> {
    let device = inputs[0].device();
    for output in outputs {
        check_storage(&device, output.dtype, output.rows().saturating_mul(output.width()))?;
    }
    if has_nothing_to_read(&kernel, &inputs) || outputs[0].shape.num_elements() == 0 {
        return Ok(outputs.iter().map(|output| inputs[0].full_in(output.dtype, &output.shape, 0.0)).collect());
    }
    #[cfg(feature = "gpu")]
    crate::gpu::check_launch(&device, &kernel, &inputs, outputs)?;

    let results: Vec<DispatchTensorKind> = on_backend!(
        &inputs[0].primitive().kind,
        |B, Variant| {
            let unwrap = |input: DynTensor| match input.into_primitive().kind {
                Variant(BackendTensor::Float(primitive)) => primitive,
                _ => unreachable!("the operands were checked to be floats on one device"),
            };
            let results = B::launch(kernel, inputs.into_iter().map(unwrap).collect(), outputs);
            results.into_iter().map(|result| Variant(BackendTensor::Float(result))).collect()
        },
        return Err(unsupported(&inputs[0].device()))
    );
    Ok(results.into_iter().map(DynTensor::of_backend).collect())
}

/// [`launch_all`] for a fixed number of outputs.
pub(crate) fn launch<const N: usize>(
    kernel: Kernel,
    inputs: Vec<DynTensor>,
    outputs: [Output; N],
) -> Result<[DynTensor; N]> {
    Ok(launch_all(kernel, inputs, &outputs)?.try_into().expect("a kernel fills each of its outputs"))
}

/// Runs a kernel with one output, in the dtype of the first input.
pub(crate) fn run(kernel: Kernel, inputs: Vec<DynTensor>, shape: &[usize]) -> Result<DynTensor> {
    let output = Output::new(shape, inputs[0].dtype());
    launch(kernel, inputs, [output]).map(|[result]| result)
}

pub(crate) fn is_on_gpu(_tensor: &DynTensor) -> bool {
    #[cfg(feature = "gpu")]
    if let burn::backend::DispatchDevice::Cube(_) = _tensor.device().without_autodiff().as_dispatch() {
        return true;
    }
    false
}

/// Whether `device` has tensor cores for TF32.
pub fn has_tf32(_device: &burn::tensor::Device) -> bool {
    #[cfg(feature = "gpu")]
    if let burn::backend::DispatchDevice::Cube(own) = _device.clone().without_autodiff().as_dispatch() {
        return crate::gpu::has_tensor_cores(&own.client(), burn::tensor::DType::F32);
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
