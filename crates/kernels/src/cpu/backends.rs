//! The kernels as Flex and ndarray run them.

#[cfg(feature = "ndarray")]
#[allow(deprecated)]
use burn::backend::{NdArray, TensorMetadata, ndarray::NdArrayTensor};
use burn::{
    backend::{Flex, flex::FlexTensor},
    tensor::{DType, TensorData},
};

#[cfg(feature = "ndarray")]
use super::host::from_ndarray;
use super::{
    host::{Host, from_flex},
    run::run,
    simd::Real,
};
use crate::kernel::{Kernel, Kernels, Output};

/// Runs the kernel in `T`.
fn results<T: Real>(kernel: &Kernel, inputs: impl Iterator<Item = Host<T>>, outputs: &[Output]) -> Vec<TensorData> {
    run(kernel, inputs.collect(), outputs)
        .into_iter()
        .zip(outputs)
        .map(|(buffer, output)| buffer.into_data(output))
        .collect()
}

impl Kernels for Flex {
    fn launch(kernel: Kernel, inputs: Vec<FlexTensor>, outputs: &[Output]) -> Vec<FlexTensor> {
        let data = match inputs[0].dtype() {
            DType::F64 => results(&kernel, inputs.into_iter().map(from_flex::<f64>), outputs),
            _ => results(&kernel, inputs.into_iter().map(from_flex::<f32>), outputs),
        };
        data.into_iter().map(FlexTensor::from_data).collect()
    }
}

#[cfg(feature = "ndarray")]
#[allow(deprecated)]
impl Kernels for NdArray {
    fn launch(kernel: Kernel, inputs: Vec<NdArrayTensor>, outputs: &[Output]) -> Vec<NdArrayTensor> {
        let data = match inputs[0].dtype() {
            DType::F64 => results(&kernel, inputs.into_iter().map(from_ndarray::<f64>), outputs),
            _ => results(&kernel, inputs.into_iter().map(from_ndarray::<f32>), outputs),
        };
        data.into_iter().map(NdArrayTensor::from_data).collect()
    }
}
