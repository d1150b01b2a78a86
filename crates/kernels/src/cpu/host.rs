//! The CPU backends' tensors as slices. Contiguous f32 and f64 inputs are not copied.

use burn::{
    backend::{Flex, TensorMetadata, flex::FlexTensor},
    tensor::{Bytes, DType, TensorData},
};

use super::{
    Matrix, Real,
    memory::{ahead, distance, prefetch_run, with_capacity},
};
use crate::{
    backend::{Kernels, Output},
    kernel::Kernel,
};

#[cfg(feature = "ndarray")]
#[allow(deprecated)]
use burn::backend::{NdArray, ndarray::NdArrayTensor};

#[allow(deprecated)]
enum Storage<T> {
    Flex(FlexTensor),
    #[cfg(feature = "ndarray")]
    NdArray(NdArrayTensor),
    Converted(Vec<T>),
}

/// A contiguous tensor of `T`.
pub(super) struct Host<T> {
    storage: Storage<T>,
    width: usize,
}

impl<T: Real> Host<T> {
    fn new<P: TensorMetadata>(tensor: P, store: impl FnOnce(P) -> Storage<T>) -> Self {
        Self { width: tensor.shape()[1..].iter().product(), storage: store(tensor) }
    }

    pub fn matrix(&self) -> Matrix<'_, T> {
        let data = match &self.storage {
            Storage::Flex(tensor) => tensor.as_slice(),
            #[cfg(feature = "ndarray")]
            Storage::NdArray(tensor) => ndarray_slice(tensor),
            Storage::Converted(values) => Some(&values[..]),
        };
        Matrix { data: data.expect("a host tensor is contiguous"), width: self.width }
    }

    /// The buffer itself, if nothing else holds it.
    pub fn into_vec(self) -> Result<Vec<T>, Box<Self>> {
        let bytes = size_of_val(self.matrix().data);
        match self.storage {
            Storage::Converted(values) => Ok(values),
            Storage::Flex(tensor) if tensor.is_unique() && tensor.bytes().len() == bytes => {
                Ok(values_of(tensor.into_data()))
            }
            _ => Err(self.into()),
        }
    }
}

fn values_of<T: Real>(data: TensorData) -> Vec<T> {
    data.convert::<T>().try_into_vec().expect("the data was converted to this type")
}

/// Runs the kernel in `T`, and converts each result to the dtype asked for.
fn results<T: Real>(kernel: &Kernel, inputs: impl Iterator<Item = Host<T>>, outputs: &[Output]) -> Vec<TensorData> {
    let filled = super::run(kernel, inputs.collect(), outputs).into_iter().zip(outputs);
    filled.map(|(values, output)| TensorData::new(values, output.shape.clone()).convert_dtype(output.dtype)).collect()
}

fn from_flex<T: Real>(tensor: FlexTensor) -> Host<T> {
    Host::new(tensor, |tensor| match tensor.as_slice::<T>() {
        Some(_) => Storage::Flex(tensor),
        None => Storage::Converted(values_of(tensor.into_data())),
    })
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
fn ndarray_slice<T: Real>(tensor: &NdArrayTensor) -> Option<&[T]> {
    match tensor {
        NdArrayTensor::F32(values) if T::dtype() == DType::F32 => values.view().to_slice().map(bytemuck::cast_slice),
        NdArrayTensor::F64(values) if T::dtype() == DType::F64 => values.view().to_slice().map(bytemuck::cast_slice),
        _ => None,
    }
}

#[cfg(feature = "ndarray")]
#[allow(deprecated)]
fn from_ndarray<T: Real>(tensor: NdArrayTensor) -> Host<T> {
    Host::new(tensor, |tensor| match ndarray_slice::<T>(&tensor) {
        Some(_) => Storage::NdArray(tensor),
        None => Storage::Converted(match tensor {
            NdArrayTensor::F32(values) => values.view().iter().map(|&value| T::of(value.into())).collect(),
            NdArrayTensor::F64(values) => values.view().iter().map(|&value| T::of(value)).collect(),
            _ => unreachable!("ndarray's floats are f32 and f64"),
        }),
    })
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
