//! The CPU backends' tensors as slices. Contiguous f32 and f64 inputs are not copied.

#[cfg(feature = "ndarray")]
#[allow(deprecated)]
use burn::{backend::ndarray::NdArrayTensor, tensor::DType};
use burn::{
    backend::{TensorMetadata, flex::FlexTensor},
    tensor::TensorData,
};

use super::{matrix::Matrix, simd::Real};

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

pub(super) fn from_flex<T: Real>(tensor: FlexTensor) -> Host<T> {
    Host::new(tensor, |tensor| match tensor.as_slice::<T>() {
        Some(_) => Storage::Flex(tensor),
        None => Storage::Converted(values_of(tensor.into_data())),
    })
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
pub(super) fn from_ndarray<T: Real>(tensor: NdArrayTensor) -> Host<T> {
    Host::new(tensor, |tensor| match ndarray_slice::<T>(&tensor) {
        Some(_) => Storage::NdArray(tensor),
        None => Storage::Converted(match tensor {
            NdArrayTensor::F32(values) => values.view().iter().map(|&value| T::of(value.into())).collect(),
            NdArrayTensor::F64(values) => values.view().iter().map(|&value| T::of(value)).collect(),
            _ => unreachable!("ndarray's floats are f32 and f64"),
        }),
    })
}
