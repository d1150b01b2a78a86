//! The kernels as Flex and ndarray run them.

#[cfg(feature = "ndarray")]
#[allow(deprecated)]
use burn::backend::{NdArray, TensorMetadata, ndarray::NdArrayTensor};
use burn::{
    backend::{Flex, flex::FlexTensor},
    tensor::{Bytes, DType, TensorData},
};

#[cfg(feature = "ndarray")]
use super::host::from_ndarray;
use super::{
    host::{Host, from_flex},
    run::run,
    simd::Real,
};
use crate::{
    kernel::{Kernel, Kernels, Output},
    memory::{ahead, distance, prefetch_run, with_capacity},
};

/// Runs the kernel in `T`, and converts each result to the dtype asked for.
fn results<T: Real>(kernel: &Kernel, inputs: impl Iterator<Item = Host<T>>, outputs: &[Output]) -> Vec<TensorData> {
    let filled = run(kernel, inputs.collect(), outputs).into_iter().zip(outputs);
    filled.map(|(values, output)| TensorData::new(values, output.shape.clone()).convert_dtype(output.dtype)).collect()
}

/// Rows of a half type, without converting the whole table, which may be a mapped file.
fn gathered_as_stored(table: &FlexTensor, ids: &[u32], output: &Output) -> FlexTensor {
    let (table, width) = (table.to_contiguous(), output.shape[1..].iter().product::<usize>());
    let (halves, _) = table.bytes().as_chunks::<2>();
    let mut rows = with_capacity(ids.len() * width);
    for (position, &id) in ids.iter().enumerate() {
        prefetch_run(halves, ahead(ids, position, distance::<u16>(width)) * width, width);
        rows.extend(halves[id as usize * width..][..width].iter().map(|&half| u16::from_ne_bytes(half)));
    }
    FlexTensor::from_data(TensorData::from_bytes(Bytes::from_elems(rows), output.shape.clone(), output.dtype))
}

impl Kernels for Flex {
    fn launch(kernel: Kernel, inputs: Vec<FlexTensor>, outputs: &[Output]) -> Vec<FlexTensor> {
        if let (Kernel::Gather(ids), 2) = (&kernel, inputs[0].dtype().size()) {
            return vec![gathered_as_stored(&inputs[0], ids, &outputs[0])];
        }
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
